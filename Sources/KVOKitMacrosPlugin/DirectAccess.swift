#if Macros
  import SwiftSyntax
  import SwiftSyntaxBuilder
  import SwiftSyntaxMacros

  /// Swift runs no observer for a write that an initialiser or a `deinit` makes to a property of its own class.
  struct DirectAccessMacro: BodyMacro {
    /// Empty unless the member uses a property that has observers.
    static func attributes(for member: some DeclSyntaxProtocol, among properties: [Property]) -> [AttributeSyntax] {
      let names: [String] = properties.filter { property in
        property.isRouted && property.hasObservers && rewriter(for: [property.identifier]).changes(member)
      }.map { "\"\($0.identifier)\"" }
      return names.isEmpty ? [] : ["@_DirectAccess(\(raw: names.joined(separator: ", ")))"]
    }

    static func expansion(
      of node: AttributeSyntax, providingBodyFor declaration: some DeclSyntaxProtocol & WithOptionalCodeBlockSyntax,
      in context: some MacroExpansionContext
    ) -> [CodeBlockItemSyntax] {
      let names: [String] = node.argumentList.compactMap {
        $0.expression.as(StringLiteralExprSyntax.self)?.representedLiteralValue
      }
      return Array(rewriter(for: names).rewrittenBody(of: declaration))
    }

    static var formatMode: FormatMode { .disabled }

    private static func rewriter(for identifiers: [String]) -> DirectAccessRewriter {
      let pairs: [(String, String)] = identifiers.map { ($0.withoutBackticks, "self.\($0.prefixed("__"))") }
      return DirectAccessRewriter(replacements: Dictionary(pairs) { first, _ in first })
    }
  }

  /// Replaces `name` and `self.name` wherever Swift would reach a plain property's storage without running its observers.
  ///
  /// That is in the body of an observer, an initialiser or a `deinit`, but not in the closures and functions inside it.
  final class DirectAccessRewriter: SyntaxRewriter {
    /// An expression for each property's name.
    private let replacements: [String: String]
    private var closureDepth: Int = 0

    init(replacements: [String: String]) {
      self.replacements = replacements
      super.init(viewMode: .sourceAccurate)
    }

    func rewrittenBody(of declaration: some WithOptionalCodeBlockSyntax) -> CodeBlockItemListSyntax {
      declaration.body.map { visit($0.statements) } ?? []
    }

    func changes(_ member: some DeclSyntaxProtocol) -> Bool {
      guard let declaration = member.asProtocol((any WithOptionalCodeBlockSyntax).self) else { return false }
      return rewrittenBody(of: declaration).description != declaration.body?.statements.description
    }

    override func visit(_ node: DeclReferenceExprSyntax) -> ExprSyntax {
      let isMemberName: Bool =
        node.keyPathInParent == \MemberAccessExprSyntax.declName
        || node.keyPathInParent == \KeyPathPropertyComponentSyntax.declName
      guard !isMemberName, let direct: String = replacement(for: node, as: node),
        !node.hasLocalVariable(named: node.baseName.text.withoutBackticks)
      else { return ExprSyntax(node) }
      // In what is now the property's setter, the compiler would take a bare name for an accidental recursion.
      return node.replaced(by: closureDepth == 0 ? direct : "self.\(node.baseName.text)")
    }

    override func visit(_ node: MemberAccessExprSyntax) -> ExprSyntax {
      guard node.base?.trimmedDescription == "self" else { return super.visit(node) }
      guard closureDepth == 0, let direct: String = replacement(for: node.declName, as: node) else {
        return ExprSyntax(node)
      }
      return node.replaced(by: direct)
    }

    override func visit(_ node: ClosureExprSyntax) -> ExprSyntax {
      closureDepth += 1
      defer { closureDepth -= 1 }
      return super.visit(node)
    }

    override func visit(_ node: FunctionDeclSyntax) -> DeclSyntax { DeclSyntax(node) }
    override func visit(_ node: AccessorBlockSyntax) -> AccessorBlockSyntax { node }
    override func visit(_ node: MemberBlockSyntax) -> MemberBlockSyntax { node }

    private func replacement(for reference: DeclReferenceExprSyntax, as whole: some ExprSyntaxProtocol) -> String? {
      // What is called may be a method of the same name. If it is the property, the call only reads it.
      guard reference.argumentNames == nil, whole.keyPathInParent != \FunctionCallExprSyntax.calledExpression else {
        return nil
      }
      return replacements[reference.baseName.text.withoutBackticks]
    }
  }

  extension ExprSyntaxProtocol {
    fileprivate func replaced(by text: String) -> ExprSyntax {
      ExprSyntax("\(raw: text)").with(\.leadingTrivia, leadingTrivia).with(\.trailingTrivia, trailingTrivia)
    }
  }
#endif
