#if Macros
  import SwiftSyntax

  /// One instance property of a class, as far as its declaration tells.
  struct Property {
    /// What `@KeyValueObservable` does with a property.
    enum Treatment {
      /// Nothing: it is constant, computed or `@Unobserved`, or has a wrapper of its own.
      case untouched
      /// It gets `@Observed`.
      case wrapped
      /// A wrapper would not do, since it is `weak` or has observers. So it becomes a computed property,
      /// and the wrapper is stored beside it.
      case routed
      /// It adds observers to an inherited property.
      case overriding
      /// It is stored in a way that cannot be observed.
      case refused(modifier: String)
      /// It is declared together with other variables.
      case sharingDeclaration
    }

    let declaration: VariableDeclSyntax
    /// As it is written, with any backticks.
    let identifier: String
    let type: TypeSyntax?
    let initialValue: ExprSyntax?
    private let accessorBlock: AccessorBlockSyntax?

    /// The instance properties that a member of a class declares.
    static func all(in member: some DeclSyntaxProtocol) -> [Property] {
      guard let declaration: VariableDeclSyntax = member.as(VariableDeclSyntax.self),
        !declaration.modifiers.contains(where: { ["static", "class"].contains($0.name.text) })
      else { return [] }
      let bindings = Array(declaration.bindings)
      return bindings.indices.flatMap { index in
        let binding: PatternBindingSyntax = bindings[index]
        // In `var x, y: Int`, both have the type.
        let typed: PatternBindingSyntax? = bindings[index...].first {
          $0.typeAnnotation != nil || $0.initializer != nil
        }
        return binding.pattern.boundIdentifiers.map {
          Property(
            declaration: declaration, identifier: $0.text, type: typed?.typeAnnotation?.type.trimmed,
            initialValue: binding.initializer?.value.trimmed, accessorBlock: binding.accessorBlock)
        }
      }
    }

    // MARK: - Names

    var name: String { identifier.withoutBackticks }
    /// The name that a wrapper's storage has, by which KVOKit finds the property in the class's layout.
    var storageName: String { identifier.prefixed("_") }
    /// The name of the companion that reads and writes the property without running its observers.
    var directName: String { identifier.prefixed("__") }

    // MARK: - What was written

    /// As in `: Int = 0`.
    var typeAndValue: String { (type.map { ": \($0)" } ?? "") + (initialValue.map { " = \($0)" } ?? "") }
    var isConstant: Bool { declaration.bindingSpecifier.text == "let" }
    var isInTuple: Bool { declaration.bindings.contains { $0.pattern.is(TuplePatternSyntax.self) } }
    var willSet: AccessorDeclSyntax? { accessors.first { $0.accessorSpecifier.text == "willSet" } }
    var didSet: AccessorDeclSyntax? { accessors.first { $0.accessorSpecifier.text == "didSet" } }
    var hasObservers: Bool { self.willSet != nil || self.didSet != nil }
    var isStored: Bool { (accessorBlock == nil || hasObservers) && !has("override") }
    var hasEffects: Bool { accessors.contains { $0.effectSpecifiers != nil } }
    var isPrivate: Bool {
      declaration.modifiers.contains { ["private", "fileprivate"].contains($0.name.text) && $0.detail == nil }
    }
    var hasRestrictedSetter: Bool { declaration.modifiers.contains { $0.detail?.detail.text == "set" } }

    func has(_ modifier: String) -> Bool {
      declaration.modifiers.contains { $0.name.text == modifier }
    }

    func attribute(named names: String...) -> AttributeSyntax? {
      attributes.first { names.contains($0.attributeName.unqualifiedName) }
    }

    /// The attribute, or nothing.
    var globalActor: String { attributes.first(where: \.isGlobalActor)?.trimmedDescription ?? "" }

    var treatment: Treatment {
      if isConstant || attributes.contains(where: \.takesOverStorage) { return .untouched }
      guard isStored else { return hasObservers ? .overriding : .untouched }
      if let modifier: String = ["lazy", "unowned"].first(where: has) { return .refused(modifier: modifier) }
      if isInTuple || declaration.bindings.count > 1 { return .sharingDeclaration }
      return hasObservers || has("weak") ? .routed : .wrapped
    }

    var isRouted: Bool { if case .routed = treatment { true } else { false } }

    private var attributes: [AttributeSyntax] { declaration.attributes.compactMap { $0.as(AttributeSyntax.self) } }

    private var accessors: [AccessorDeclSyntax] {
      accessorBlock?.accessors.as(AccessorDeclListSyntax.self).map(Array.init) ?? []
    }
  }

  extension AttributeSyntax {
    /// A macro cannot look a name up, so it goes by Swift's conventions for names.
    fileprivate var isGlobalActor: Bool { attributeName.unqualifiedName.hasSuffix("Actor") }

    /// Whether this is a property wrapper or a macro, `@Unobserved` included, and not one of the compiler's attributes.
    fileprivate var takesOverStorage: Bool {
      let name: String = attributeName.unqualifiedName
      return name.first?.isUppercase == true && !isGlobalActor && !["IBOutlet", "IBInspectable"].contains(name)
    }
  }
#endif
