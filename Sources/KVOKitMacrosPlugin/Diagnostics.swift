#if Macros
  import SwiftDiagnostics
  import SwiftSyntax
  import SwiftSyntaxBuilder
  import SwiftSyntaxMacros

  /// The mistakes that the macros report.
  extension Diagnostic {
    static func notAClass(_ declaration: some DeclGroupSyntax, at attribute: AttributeSyntax) -> Diagnostic {
      let start: String = "@KeyValueObservable works only on a class"
      if let keyword: TokenSyntax = declaration.as(StructDeclSyntax.self)?.structKeyword {
        return error(
          "\(start), since a struct has no identity to observe. Make it a class, or keep it in a property of one",
          at: attribute, fix: "Make it a class", replacing: keyword, with: "final class")
      }
      if let keyword: TokenSyntax = declaration.as(ActorDeclSyntax.self)?.actorKeyword {
        return error(
          "\(start), since no key path can reach an actor's state. Use a @MainActor class, or @ObservedAtomic properties",
          at: attribute, fix: "Make it a class", replacing: keyword, with: "final class")
      }
      return Diagnostic(
        node: attribute, message: MacroExpansionErrorMessage("\(start). Put it on the class's declaration"))
    }

    static func unobservable(_ property: Property, modifier: String) -> Diagnostic {
      let remedy: String =
        modifier == "lazy"
        ? "Give it its value in an initialiser, derive it with @Computed" : "Make it weak or a constant"
      return markUnobserved(
        property, "the \(modifier) property '\(property.name)' cannot be observed. \(remedy), or mark it @Unobserved")
    }

    /// The compiler takes neither a wrapper nor an accessor macro on such a declaration, and no macro can split it.
    static func severalVariables(_ declaration: VariableDeclSyntax) -> Diagnostic {
      let start: String = declaration.with(\.bindings, []).trimmedDescription
      let lines: [String] = Property.all(in: declaration).map { "\(start) \($0.identifier)\($0.typeAndValue)" }
      let indentation = Trivia(pieces: declaration.leadingTrivia.reversed().prefix(while: \.isSpaceOrTab).reversed())
      return error(
        "Swift cannot observe variables that share a declaration. Declare each by itself, or mark them @Unobserved",
        at: declaration.bindingSpecifier, fix: "Declare each by itself", replacing: declaration,
        with: lines.joined(separator: "\n\(indentation)"))
    }

    static func tuple(_ property: Property) -> Diagnostic {
      markUnobserved(
        property,
        "the variables of a tuple pattern cannot be observed. Declare each by itself, or mark them @Unobserved")
    }

    static func observersUnder(_ wrapper: AttributeSyntax, of property: Property) -> Diagnostic {
      let message: String = """
        under \(wrapper.trimmed), the willSet and didSet of '\(property.name)' are not part of its write, and assigning \
        to it there runs them again
        """
      let isWeak: Bool = wrapper.attributeName.unqualifiedName == "ObservedWeak"
      let fix: FixIt = replace(wrapper, with: isWeak ? "weak" : "", "Leave the property to @KeyValueObservable")
      return Diagnostic(node: wrapper, message: MacroExpansionWarningMessage(message), fixIt: fix)
    }

    static func codingKey(_ key: EnumCaseElementSyntax, of keys: EnumDeclSyntax, for property: Property) -> Diagnostic {
      let string: String =
        key.rawValue?.value.as(StringLiteralExprSyntax.self)?.trimmedDescription ?? "\"\(property.name)\""
      let wanted: String = "\(property.storageName) = \(string)"
      let message: String = "'\(property.name)' is stored as '\(property.storageName)', so write 'case \(wanted)'"
      guard keys.inheritedNames.first == "String" else {
        return Diagnostic(
          node: key, message: MacroExpansionErrorMessage("\(message), and give CodingKeys the raw type String"))
      }
      return error(
        message, at: key, fix: "Name the storage", replacing: key, with: wanted + (key.trailingComma?.text ?? ""))
    }

    static func notKeyValueCoding(_ owner: ClassDeclSyntax) -> Diagnostic {
      let message: String =
        "'keys: true' needs '\(owner.name.text)' to inherit from KVObject or to list KeyValueCoding. Both are in KVOKitClassic"
      let fix: String = "Conform to KeyValueCoding"
      if let last: InheritedTypeSyntax = owner.inheritanceClause?.inheritedTypes.last {
        return error(message, at: owner.name, fix: fix, replacing: last, with: "\(last.trimmed), KeyValueCoding")
      }
      let last: TokenSyntax = owner.genericParameterClause?.rightAngle ?? owner.name
      return error(message, at: owner.name, fix: fix, replacing: last, with: "\(last.text): KeyValueCoding")
    }

    static func secondKeyTable(_ table: VariableDeclSyntax) -> Diagnostic {
      let message: String = "'keys: true' writes the table 'keys'. Remove either this table or that argument"
      return Diagnostic(node: table, message: MacroExpansionErrorMessage(message))
    }

    private static func markUnobserved(_ property: Property, _ message: String) -> Diagnostic {
      let declaration: VariableDeclSyntax = property.declaration
      let first: TokenSyntax = declaration.modifiers.first?.name ?? declaration.bindingSpecifier
      return error(message, at: first, fix: "Mark it @Unobserved", replacing: first, with: "@Unobserved \(first.text)")
    }

    private static func error(
      _ message: String, at node: some SyntaxProtocol, fix: String, replacing old: some SyntaxProtocol,
      with text: String
    ) -> Diagnostic {
      Diagnostic(node: node, message: MacroExpansionErrorMessage(message), fixIt: replace(old, with: text, fix))
    }

    private static func replace(_ old: some SyntaxProtocol, with text: String, _ message: String) -> FixIt {
      let new: TokenSyntax = .unknown(
        text, leadingTrivia: old.leadingTrivia, trailingTrivia: text.isEmpty ? [] : old.trailingTrivia)
      return FixIt(
        message: MacroExpansionFixItMessage(message), changes: [.replace(oldNode: Syntax(old), newNode: Syntax(new))])
    }
  }
#endif
