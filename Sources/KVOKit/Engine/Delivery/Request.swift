/// What an observer asks for, and where.
@usableFromInline
package struct Request: Sendable {
  /// What moves to the observer's actor when another thread writes to an atomic property.
  @usableFromInline
  enum Move: Sendable {
    case everyCall
    /// For a handler that reads the current value itself, and so needs only one call for all the changes that wait.
    case latestCall
    /// For a handler that is safe on any thread. Only a path that has to be read again moves.
    case pathOnly
  }

  /// The group and the isolation in one word, which for most observers needs no allocation. Every subscription keeps its
  /// request, and Swift copies a struct of more than four words through calls into the runtime.
  @usableFromInline
  enum Scope: Sendable {
    case none, mainActor
    indirect case other(group: Subscription.ID, isolation: Isolation?)
  }

  @usableFromInline var scope: Scope
  @usableFromInline package let site: CallSite
  @usableFromInline package var interest: Interest
  @usableFromInline var move: Move

  @inlinable
  package init(_ interest: Interest, _ fileID: String, _ line: Int) {
    (scope, site, self.interest, move) = (.none, CallSite(fileID, line), interest, .everyCall)
  }

  @inlinable
  package init(_ interest: Interest, on actor: (any Actor)?, _ fileID: String, _ line: Int) {
    self.init(interest, fileID, line)
    if let actor { scope = actor === MainActor.shared ? .mainActor : .other(group: 0, isolation: Isolation(actor)) }
  }

  /// Shared by the subscriptions that make up one observation, so that inspection counts them once. Otherwise zero.
  var group: Subscription.ID {
    get { if case .other(let group, _) = scope { group } else { 0 } }
    set { scope = .other(group: newValue, isolation: isolation) }
  }

  /// The actor that the handler, and the getters of its path, belong to.
  var isolation: Isolation? {
    get {
      switch scope {
      case .none: nil
      case .mainActor: .mainActor
      case .other(_, let isolation): isolation
      }
    }
    set { scope = .other(group: group, isolation: newValue) }
  }
}
