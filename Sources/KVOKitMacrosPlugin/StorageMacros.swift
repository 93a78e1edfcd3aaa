#if Macros
  import SwiftSyntax
  import SwiftSyntaxBuilder
  import SwiftSyntaxMacros

  // These macros do for a property what the compiler does for one that has a wrapper. In outline,
  //
  //     var level = 0 { didSet { level = min(level, 10) } }
  //
  // becomes three properties:
  //
  //     var _level = Observed(wrappedValue: 0)                           // StorageMacro
  //     var __level { get and set through the subscript of Observed }    // StorageMacro and AccessorsMacro
  //     var level {                                                      // BatchedSetterMacro
  //       get { __level }
  //       set { withBatchedChanges { withoutTracking { __level = newValue; __level = min(__level, 10) } } }
  //     }
  //
  // A property without observers has no need of the second, and gets its accessors itself.

  /// The peer role of the two macros below.
  protocol StorageMacro: PeerMacro {}

  extension StorageMacro {
    static func expansion(
      of node: AttributeSyntax, providingPeersOf declaration: some DeclSyntaxProtocol,
      in context: some MacroExpansionContext
    ) throws -> [DeclSyntax] {
      let property: Property = try Property(declaration)
      guard property.isStored else { return [] }
      // Without `final`, a key path to the storage would not be a stored one, and writes through it would be lost.
      let storage: DeclSyntax =
        """
        @Unobserved \(raw: property.globalActor)
        private final var \(raw: property.storageName)\(raw: storageTypeAndValue(of: property))
        """
      guard property.hasObservers else { return [storage] }

      var typeAndValue: String = property.typeAndValue
      if property.has("weak"), property.type == nil, let initial: ExprSyntax = property.initialValue {
        typeAndValue = " = KVOKit.ObservedWeak(wrappedValue: \(initial))._value"
      }
      let direct: DeclSyntax = """
        @Unobserved @_ObservedAccessors(storage: \(literal: property.storageName), isWeak: \(literal: property.has("weak")))
        \(raw: property.globalActor) private final var \(raw: property.directName)\(raw: typeAndValue)
        """
      return [storage, direct]
    }

    /// The initial value here only gives the storage its type. Swift evaluates that of the property with the `init`
    /// accessor in its place.
    private static func storageTypeAndValue(of property: Property) -> String {
      let wrapper: String = wrapperName(isWeak: property.has("weak"))
      guard var type: TypeSyntax = property.type else {
        return " = \(wrapper)(wrappedValue: \(property.initialValue ?? "nil"))"
      }
      if let unwrapped = type.as(ImplicitlyUnwrappedOptionalTypeSyntax.self) { type = "\(unwrapped.wrappedType)?" }
      if property.has("weak") { return " = \(wrapper)(wrappedValue: nil as \(type))" }
      return ": \(wrapper)<\(type)>"
    }
  }

  struct AccessorsMacro: AccessorMacro, StorageMacro {
    static func expansion(
      of node: AttributeSyntax, providingAccessorsOf declaration: some DeclSyntaxProtocol,
      in context: some MacroExpansionContext
    ) throws -> [AccessorDeclSyntax] {
      // A property's own declaration tells both. Its companion is given them as arguments.
      let declared: Property = try Property(declaration)
      let isWeak: Bool = declared.has("weak") || node.argument("isWeak")?.trimmedDescription == "true"
      let storage: String =
        node.argument("storage")?.as(StringLiteralExprSyntax.self)?.representedLiteralValue ?? declared.storageName
      let property: String = storage.replacing("_", with: "", maxReplacements: 1)
      let wrapper: String = wrapperName(isWeak: isWeak)
      let value: String = "\(wrapper)[_enclosingInstance: self, wrapped: \\.\(property), storage: \\.\(storage)]"
      return [
        """
        @storageRestrictions(initializes: \(raw: storage))
        init { \(raw: storage) = \(raw: wrapper)(wrappedValue: newValue) }
        """,
        "get { \(raw: value) }", "set { \(raw: value) = newValue }", "_modify { yield &\(raw: value) }",
      ]
    }
  }

  /// The compiler drops the `willSet` and `didSet` of a property to which a macro has given a setter.
  struct BatchedSetterMacro: AccessorMacro, StorageMacro {
    static func expansion(
      of node: AttributeSyntax, providingAccessorsOf declaration: some DeclSyntaxProtocol,
      in context: some MacroExpansionContext
    ) throws -> [AccessorDeclSyntax] {
      let property: Property = try Property(declaration)
      let direct: String = property.isStored ? "self.\(property.directName)" : "super.\(property.identifier)"
      let rewriter = DirectAccessRewriter(replacements: [property.name: direct])
      let (new, old): (TokenSyntax, TokenSyntax) = (context.makeUniqueName("new"), context.makeUniqueName("old"))

      /// A closure, so that a `return` leaves only the observer.
      func call(_ observer: AccessorDeclSyntax, passing argument: (value: TokenSyntax, name: String)?) -> String {
        let body: CodeBlockItemListSyntax = rewriter.rewrittenBody(of: observer)
        return "_ = { (\(argument?.name ?? "")) -> Swift.Void in \(body)\n}(\(argument?.value.text ?? ""))"
      }

      var steps: [String] = ["\(direct) = \(new)"]
      if let willSet: AccessorDeclSyntax = property.willSet {
        steps.insert(call(willSet, passing: (new, willSet.parameters?.name.text ?? "newValue")), at: 0)
      }
      if let didSet: AccessorDeclSyntax = property.didSet {
        let name: String = didSet.parameters?.name.text ?? "oldValue"
        // As in Swift, only a `didSet` that uses the old value pays for it: reading it makes a proxy copy its collection.
        let usesOldValue: Bool = didSet.tokens(viewMode: .sourceAccurate).contains { $0.text == name }
        if usesOldValue { steps.insert("let \(old) = \(direct)", at: 0) }
        if property.isStored, !property.has("weak"), didSet.appearsToMutate(property.identifier) {
          steps.insert("KVOKit.Observed._abandonEdit(in: self, storage: \\.\(property.storageName))", at: 0)
        }
        steps.append(call(didSet, passing: usesOldValue ? (old, name) : nil))
      }
      return [
        "get { \(raw: direct) }",
        """
        set(\(new)) {
        KVOKit.withBatchedChanges { KVOKit.withoutTracking { () -> Swift.Void in
        \(raw: steps.joined(separator: "\n"))
        } }
        }
        """,
      ]
    }

    /// Indenting the user's code anew could change its multi-line strings.
    static var formatMode: FormatMode { .disabled }
  }

  extension Property {
    fileprivate init(_ declaration: some DeclSyntaxProtocol) throws {
      guard let property: Property = Self.all(in: declaration).first else {
        throw MacroExpansionErrorMessage("this macro is only for @KeyValueObservable to attach")
      }
      self = property
    }
  }

  private func wrapperName(isWeak: Bool) -> String {
    isWeak ? "KVOKit.ObservedWeak" : "KVOKit.Observed"
  }
#endif
