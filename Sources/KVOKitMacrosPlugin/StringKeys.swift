#if Macros
  import SwiftSyntax
  import SwiftSyntaxBuilder
  import SwiftSyntaxMacros

  /// Writes the table `keys` of a `KeyValueCoding` class.
  struct StringKeys {
    /// Protocols that a class is likely to list first. A macro cannot otherwise tell a protocol from a superclass.
    private static let knownProtocols: Set<String> = [
      "KeyValueObservable", "SharedObservable", "ObservationTrackable", "Codable", "Decodable", "Encodable",
      "Identifiable", "Equatable", "Hashable", "Sendable",
    ]

    let owner: ClassDeclSyntax

    func declaration(in context: some MacroExpansionContext) -> DeclSyntax? {
      let inherited: [String] = owner.inheritedNames
      let overrides: Bool = !inherited.contains("KeyValueCoding")
      guard let first: String = inherited.first, !overrides || !Self.knownProtocols.contains(first) else {
        context.diagnose(.notKeyValueCoding(owner))
        return nil
      }
      if let table: VariableDeclSyntax = handWrittenTable {
        context.diagnose(.secondKeyTable(table))
        return nil
      }

      let access: String = owner.modifiers.map(\.name.text).first(where: ["open", "public", "package"].contains) ?? ""
      return """
        \(raw: access) \(raw: overrides ? "override" : "") class var keys: [KVOKitClassic.KVCKey] {
        var keys: [KVOKitClassic.KVCKey] = []
        keys += \(raw: overrides ? "super.keys" : "[]")
        \(raw: owner.memberBlock.members.code(for: entry))
        return keys
        }
        """
    }

    private var handWrittenTable: VariableDeclSyntax? {
      owner.memberBlock.members.declarations.compactMap { $0.as(VariableDeclSyntax.self) }.first {
        Property.all(in: $0).isEmpty && $0.bindings.first?.pattern.trimmedDescription == "keys"
      }
    }

    /// An override is the superclass's to list. No key path can name a getter that throws or is `async`.
    private func entry(for property: Property) -> String? {
      guard !property.isPrivate, !property.has("override"), !property.hasEffects,
        property.attribute(named: "available") == nil
      else { return nil }
      // Inside the class, a key path would be writable even if the setter is private.
      let label: String = property.hasRestrictedSetter ? "readOnly" : "_listing"
      return
        #"keys.append(KVOKitClassic.KVCKey("\#(property.name)", \#(label): \\#(owner.name.text).\#(property.identifier)))"#
    }
  }
#endif
