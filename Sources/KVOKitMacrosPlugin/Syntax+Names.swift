#if Macros
  import SwiftSyntax

  extension String {
    var withoutBackticks: String { filter { $0 != "`" } }

    /// Puts a prefix on an identifier, inside any backticks.
    func prefixed(_ prefix: String) -> String {
      hasPrefix("`") ? "`\(prefix)\(dropFirst())" : prefix + self
    }
  }

  extension TypeSyntax {
    /// The type's name, without its module, attributes and generic arguments.
    var unqualifiedName: String {
      if let attributed = self.as(AttributedTypeSyntax.self) { return attributed.baseType.unqualifiedName }
      return (self.as(IdentifierTypeSyntax.self)?.name ?? self.as(MemberTypeSyntax.self)?.name)?.text ?? ""
    }
  }

  extension DeclGroupSyntax {
    /// The superclass or raw type, if there is one, and then the protocols.
    var inheritedNames: [String] { inheritanceClause?.inheritedTypes.map(\.type.unqualifiedName) ?? [] }
  }

  extension SyntaxProtocol {
    /// The variables that a pattern declares.
    var boundIdentifiers: [TokenSyntax] {
      tokens(viewMode: .sourceAccurate).filter {
        $0.parent?.is(IdentifierPatternSyntax.self) == true && $0.tokenKind != .wildcard
      }
    }
  }

  extension AttributeSyntax {
    var argumentList: [LabeledExprSyntax] { arguments?.as(LabeledExprListSyntax.self).map(Array.init) ?? [] }

    func argument(_ label: String) -> ExprSyntax? {
      argumentList.first { $0.label?.text == label }?.expression
    }
  }

  extension MemberBlockItemListSyntax {
    /// The declarations, with those in every branch of an `#if`.
    var declarations: [DeclSyntax] {
      flatMap { member -> [DeclSyntax] in
        guard let conditional = member.decl.as(IfConfigDeclSyntax.self) else { return [member.decl] }
        return conditional.clauses.flatMap { $0.members?.declarations ?? [] }
      }
    }

    var properties: [Property] { declarations.flatMap(Property.all) }

    /// Writes code for each property, under the same `#if` conditions as the property.
    func code(for line: (Property) -> String?) -> String {
      flatMap { member -> [String] in
        guard let conditional = member.decl.as(IfConfigDeclSyntax.self) else {
          return Property.all(in: member.decl).compactMap(line)
        }
        return conditional.clauses.flatMap {
          ["\($0.poundKeyword.text) \($0.condition?.trimmedDescription ?? "")", $0.members?.code(for: line) ?? ""]
        } + ["#endif"]
      }.joined(separator: "\n")
    }
  }

  extension IfConfigClauseSyntax {
    fileprivate var members: MemberBlockItemListSyntax? { elements?.as(MemberBlockItemListSyntax.self) }
  }
#endif
