#if Macros
  import SwiftSyntax

  extension SyntaxProtocol {
    /// Whether the code looks as if it writes to the named variable. Syntax cannot tell which methods are `mutating`, so this
    /// takes those to be that are called for their effect alone.
    func appearsToMutate(_ name: String) -> Bool {
      tokens(viewMode: .sourceAccurate).contains { token in
        guard token.text == name, let reference = token.parent?.as(DeclReferenceExprSyntax.self) else { return false }
        guard reference.keyPathInParent == \MemberAccessExprSyntax.declName else { return Syntax(reference).isMutated }
        return reference.parent?.firstToken(viewMode: .sourceAccurate)?.text == "self"
          && reference.parent?.isMutated == true
      }
    }
  }

  extension Syntax {
    fileprivate var isMutated: Bool {
      guard let parent: Syntax else { return false }
      switch parent.as(SyntaxEnum.self) {
      case .inOutExpr:
        return true
      case .memberAccessExpr(let access):
        return access.declName.baseName.text != "forEach" && parent.isMutated
      case .subscriptCallExpr, .functionCallExpr, .optionalChainingExpr, .forceUnwrapExpr, .tryExpr:
        return parent.isMutated
      case .codeBlockItem:
        return !self.is(DeclReferenceExprSyntax.self)
      case .exprList(let terms):
        let operation: String = terms.dropFirst().first?.trimmedDescription ?? ""
        let assigns: Bool =
          operation.hasSuffix("=") && !["==", "!=", "<=", ">=", "===", "!==", "~="].contains(operation)
        return assigns && (terms.first?.id == id || terms.first?.is(DiscardAssignmentExprSyntax.self) == true)
      default:
        return false
      }
    }
  }
#endif
