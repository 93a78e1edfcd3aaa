#if Macros
  import SwiftSyntax
  import SwiftSyntaxBuilder
  import SwiftSyntaxMacros

  /// Keeps the keys of a class's synthesised `Codable` form.
  ///
  /// Swift codes stored properties, so it would give a routed property the key of its storage, `_name`.
  struct CodableForm {
    let members: MemberBlockItemListSyntax
    let isEncodable: Bool
    let isDecodable: Bool

    /// Nil if the class needs none, or has its own, which this then checks.
    func codingKeys(in context: some MacroExpansionContext) -> DeclSyntax? {
      let routed: [Property] = members.properties.filter(\.isRouted)
      guard !routed.isEmpty, isEncodable || isDecodable else { return nil }
      let own: DeclSyntax? = members.declarations.first {
        $0.asProtocol((any NamedDeclSyntax).self)?.name.text == "CodingKeys"
      }
      if let own {
        if isSynthesised, let keys = own.as(EnumDeclSyntax.self) { check(keys, for: routed, in: context) }
        return nil
      }

      let cases: String = members.code { property in
        guard property.isStored, !property.has("lazy") else { return nil }
        guard property.isRouted else { return "case \(property.identifier)" }
        // The second line is for an `encode(to:)` or an `init(from:)` that is written by hand.
        return """
          case \(property.storageName) = "\(property.name)"
          static var \(property.identifier): Self { .\(property.storageName) }
          """
      }
      // The compiler shows the comment if an extension declares the name again.
      return """
        private enum CodingKeys: Swift.String, Swift.CodingKey {  // To use your own, declare them in the class's body.
        \(raw: cases)
        }
        """
    }

    private var isSynthesised: Bool {
      func takes(_ signature: FunctionSignatureSyntax?, _ label: String) -> Bool {
        signature?.parameterClause.parameters.map(\.firstName.text) == [label]
      }
      let decodesByHand: Bool = members.declarations.contains {
        takes($0.as(InitializerDeclSyntax.self)?.signature, "from")
      }
      let encodesByHand: Bool = members.declarations.compactMap { $0.as(FunctionDeclSyntax.self) }.contains {
        $0.name.text == "encode" && takes($0.signature, "to")
      }
      return isDecodable && !decodesByHand || isEncodable && !encodesByHand
    }

    private func check(_ keys: EnumDeclSyntax, for routed: [Property], in context: some MacroExpansionContext) {
      let cases: [EnumCaseElementSyntax] = keys.memberBlock.members.declarations.flatMap {
        $0.as(EnumCaseDeclSyntax.self)?.elements ?? []
      }
      for key in cases {
        let name: String = key.name.text.withoutBackticks
        let hasString: Bool = key.rawValue?.value.is(StringLiteralExprSyntax.self) == true
        for property in routed where name == property.name || name == "_" + property.name && !hasString {
          context.diagnose(.codingKey(key, of: keys, for: property))
        }
      }
    }
  }
#endif
