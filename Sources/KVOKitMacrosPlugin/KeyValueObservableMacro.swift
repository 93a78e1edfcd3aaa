#if Macros
  import SwiftSyntax
  import SwiftSyntaxBuilder
  import SwiftSyntaxMacros

  /// `@KeyValueObservable`. Most properties just get `@Observed`, and the rest the macros in `StorageMacros.swift`.
  struct KeyValueObservableMacro {}

  extension KeyValueObservableMacro: MemberAttributeMacro {
    static func expansion(
      of node: AttributeSyntax, attachedTo declaration: some DeclGroupSyntax,
      providingAttributesFor member: some DeclSyntaxProtocol, in context: some MacroExpansionContext
    ) -> [AttributeSyntax] {
      guard declaration.is(ClassDeclSyntax.self) else { return [] }
      if member.is(InitializerDeclSyntax.self) || member.is(DeinitializerDeclSyntax.self) {
        return DirectAccessMacro.attributes(for: member, among: declaration.memberBlock.members.properties)
      }
      // The variables of one declaration are all treated alike.
      guard let property: Property = Property.all(in: member).first else { return [] }
      switch property.treatment {
      case .untouched:
        if property.hasObservers, let wrapper: AttributeSyntax = property.attribute(named: "Observed", "ObservedWeak") {
          context.diagnose(.observersUnder(wrapper, of: property))
        }
        return []
      case .refused(let modifier):
        context.diagnose(.unobservable(property, modifier: modifier))
        return []
      case .sharingDeclaration:
        // This runs once for each variable, so the member macro reports it.
        return []
      case .wrapped:
        return ["@KVOKit.Observed"]
      case .routed, .overriding:
        // One attribute with two roles, since Swift 6.2 crashes if a member gets two.
        return [property.hasObservers ? "@_ObservedWithObservers" : "@_ObservedWeakly"]
      }
    }
  }

  extension KeyValueObservableMacro: MemberMacro {
    /// - Parameter missing: Those of the protocols in the macro's declaration to which the class does not conform, whether
    ///   directly, in an extension, or through its superclass or another protocol.
    static func expansion(
      of node: AttributeSyntax, providingMembersOf declaration: some DeclGroupSyntax,
      conformingTo missing: [TypeSyntax],
      in context: some MacroExpansionContext
    ) throws -> [DeclSyntax] {
      guard let owner: ClassDeclSyntax = declaration.as(ClassDeclSyntax.self) else { return [] }
      for member in owner.memberBlock.members.declarations {
        guard let first: Property = Property.all(in: member).first, case .sharingDeclaration = first.treatment else {
          continue
        }
        context.diagnose(first.isInTuple ? .tuple(first) : .severalVariables(first.declaration))
      }
      let missing = Set(missing.map(\.unqualifiedName))
      let codableForm = CodableForm(
        members: owner.memberBlock.members, isEncodable: !missing.contains("Encodable"),
        isDecodable: !missing.contains("Decodable"))
      var members: [DeclSyntax?] = missing.contains("_CodedByKVOKit") ? [codableForm.codingKeys(in: context)] : []
      if let keys: ExprSyntax = node.argument("keys") {
        guard let literal: TokenSyntax = keys.as(BooleanLiteralExprSyntax.self)?.literal else {
          throw MacroExpansionErrorMessage("'keys' must be written as true or false")
        }

        if literal.tokenKind == .keyword(.true) { members.append(StringKeys(owner: owner).declaration(in: context)) }
      }
      return members.compactMap { $0 }
    }
  }

  extension KeyValueObservableMacro: ExtensionMacro {
    static func expansion(
      of node: AttributeSyntax, attachedTo declaration: some DeclGroupSyntax,
      providingExtensionsOf type: some TypeSyntaxProtocol, conformingTo missing: [TypeSyntax],
      in context: some MacroExpansionContext
    ) throws -> [ExtensionDeclSyntax] {
      guard declaration.is(ClassDeclSyntax.self) else {
        context.diagnose(.notAClass(declaration, at: node))
        return []
      }
      guard !missing.isEmpty else { return [] }
      // This conformance displaces one that another protocol implies, and with it the associated type that that would fix.
      let tracking: String =
        declaration.inheritedNames.contains("ObservationTrackable")
        ? "public typealias _Tracking = KVOKitObservation._ObservationTracking" : ""
      return [
        try ExtensionDeclSyntax("extension \(type.trimmed): nonisolated KVOKit.KeyValueObservable { \(raw: tracking) }")
      ]
    }
  }

  /// `@Unobserved`, which is only a mark for `@KeyValueObservable` to see.
  struct UnobservedMacro: PeerMacro {
    static func expansion(
      of node: AttributeSyntax, providingPeersOf declaration: some DeclSyntaxProtocol,
      in context: some MacroExpansionContext
    ) throws -> [DeclSyntax] {
      guard declaration.is(VariableDeclSyntax.self) else {
        throw MacroExpansionErrorMessage("@Unobserved works only on a property")
      }
      return []
    }
  }
#endif
