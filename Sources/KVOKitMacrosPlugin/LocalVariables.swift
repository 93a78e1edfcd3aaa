#if Macros
  import SwiftSyntax

  extension SyntaxProtocol {
    /// Whether a parameter or a local variable of this name is in scope here.
    func hasLocalVariable(named name: String) -> Bool {
      for node: Syntax in sequence(first: Syntax(self), next: \.parent) {
        if node.is(MemberBlockItemSyntax.self) { break }
        if node.variablesFromParent.contains(where: { $0.text.withoutBackticks == name }) { return true }
      }
      return false
    }
  }

  extension Syntax {
    /// The variables that this node's parent puts in scope for it.
    fileprivate var variablesFromParent: [TokenSyntax] {
      guard let parent: Syntax else { return [] }
      let isBody: Bool =
        self.is(CodeBlockSyntax.self) || self.is(CodeBlockItemListSyntax.self) || self.is(WhereClauseSyntax.self)
      switch parent.as(SyntaxEnum.self) {
      case .codeBlockItemList, .conditionElementList, .patternBindingList:
        return parent.children(viewMode: .sourceAccurate).prefix { $0.id != id }.flatMap(\.declaredVariables)
      case .ifExpr(let statement) where statement.body.id == id:
        return Syntax(statement.conditions).declaredVariables
      case .whileStmt(let statement) where isBody:
        return Syntax(statement.conditions).declaredVariables
      case .forStmt(let statement) where isBody:
        return statement.pattern.boundIdentifiers
      case .switchCase(let branch) where isBody:
        return branch.label.boundIdentifiers
      case .switchCaseItem(let item) where isBody:
        return item.pattern.boundIdentifiers
      case .catchClause(let clause) where isBody:
        return clause.catchItems.isEmpty ? ["error"] : clause.catchItems.boundIdentifiers
      case .catchItem(let item) where isBody:
        return item.pattern?.boundIdentifiers ?? []
      case .closureExpr(let closure) where isBody:
        return closure.signature?.variables ?? []
      case .initializerDecl(let initialiser):
        return initialiser.signature.parameterClause.parameters.map { $0.secondName ?? $0.firstName }
      case .accessorDecl(let observer):
        return observer.parameters.map { [$0.name] } ?? []
      default:
        return []
      }
    }

    /// The variables that a statement or a condition declares for those after it.
    private var declaredVariables: [TokenSyntax] {
      switch self.as(SyntaxEnum.self) {
      case .patternBinding(let binding): binding.pattern.boundIdentifiers
      case .optionalBindingCondition(let condition): condition.pattern.boundIdentifiers
      case .matchingPatternCondition(let condition): condition.pattern.boundIdentifiers
      case .codeBlockItem, .codeBlockItemList, .variableDecl, .patternBindingList, .guardStmt, .conditionElementList,
        .conditionElement, .ifConfigDecl, .ifConfigClauseList, .ifConfigClause:
        children(viewMode: .sourceAccurate).flatMap(\.declaredVariables)
      default: []
      }
    }
  }

  extension ClosureSignatureSyntax {
    fileprivate var variables: [TokenSyntax] {
      let shorthand: [TokenSyntax]? = parameterClause?.as(ClosureShorthandParameterListSyntax.self)?.map(\.name)
      let typed: [TokenSyntax]? = parameterClause?.as(ClosureParameterClauseSyntax.self)?.parameters.map {
        $0.secondName ?? $0.firstName
      }
      return (capture?.items.map(\.name) ?? []) + (shorthand ?? typed ?? [])
    }
  }
#endif
