import Synchronization

/// Something that reads nodes, and goes out of date when they change: a cached value, or a reaction.
///
/// Its life is a cycle. It runs, and a ``Recording`` turns what it reads into edges. It is then `clean`. A write marks
/// the direct dependents of its property `dirty`, and everything beyond a cached value `check` (`Node+Marking.swift`).
/// Nothing runs until it is needed: a reaction when the write is delivered, a cached value when it is read. A `check`
/// dependent then first brings its cached inputs up to date, and runs only if one of them has changed (`Refresh.swift`).
@usableFromInline
class Dependent: Node, @unchecked Sendable {
  @usableFromInline
  enum State: UInt8, AtomicRepresentable {
    case clean
    /// Clean, but another thread's write or the death of a weak target may change that at any moment. So a cached value
    /// must be read through a ``Refresh``.
    case provisionallyClean
    /// A cached input may have changed.
    case check
    /// An input has changed.
    case dirty
    /// A thread is checking or running it.
    case running

    @inlinable @inline(__always) var isClean: Bool { rawValue <= State.provisionallyClean.rawValue }
    @inline(__always) var isStale: Bool { self == .check || self == .dirty }

    /// The default checks that the byte is one of the cases, which is several instructions on every load.
    @inlinable @inline(__always)
    static func decodeAtomicRepresentation(_ representation: consuming UInt8.AtomicRepresentation) -> State {
      unsafeBitCast(UInt8.decodeAtomicRepresentation(representation), to: State.self)
    }
  }

  /// What a dependent wants from a write, so that the write does no work that nobody asked for.
  @usableFromInline
  struct Needs: Flags, Sendable {
    @usableFromInline let rawValue: UInt8

    @inlinable
    init(rawValue: UInt8) {
      self.rawValue = rawValue
    }

    /// To be marked and, if it is a reaction, run.
    @inlinable static var marks: Needs { Needs(rawValue: 1) }
    /// To send a prior notification, which runs a handler.
    @inlinable static var prior: Needs { Needs(rawValue: 2) }
    /// To be told before the store, when no handler may run.
    @inlinable static var warning: Needs { Needs(rawValue: 4) }
    /// To be given the edits of a collection. Only an ``EditFeed`` has this.
    @inlinable static var edits: Needs { Needs(rawValue: 8) }
    /// To report old values.
    @inlinable static var oldValues: Needs { Needs(rawValue: 16) }
    /// To hear every store with its values, in the order stored, as a journal does.
    @inlinable static var stores: Needs { Needs(rawValue: 32) }
  }

  let needs: Needs
  /// Reactions that one write reaches run in this order.
  let order: Subscription.ID
  @usableFromInline let rawState: Atomic<State> = Atomic(.dirty)
  /// The marks that have arrived while the state was `running`.
  let markDuringRun: Atomic<State> = Atomic(.clean)
  /// For a cached value: whether every reaction beyond it is due to run already, so that marking can stop here. The
  /// graph lock guards this.
  @exclusivity(unchecked) final var hasListedReactions: Bool = false
  /// During a run that a check has led to: whether the check reached the last input, and found none before it open.
  @exclusivity(unchecked) final var hasFoundNoInputOpen: Bool = false
  /// Is set only during a search, under the graph lock.
  @exclusivity(unchecked) final var isVisited: Bool = false
  @exclusivity(unchecked) final var writesToInputs: Bool = false
  /// The id of the scheduler that is running it.
  let runner: Atomic<UInt> = Atomic(0)
  /// In the order of reading. Only whoever runs the dependent changes the list, and does so under the graph lock.
  @exclusivity(unchecked) final var firstInput: Edge?
  /// Where the last search for an open input ended, and the next begins. The graph lock guards it.
  @exclusivity(unchecked) final var lastOpenInput: Edge?

  init(
    _ role: Role, needs: Needs, order: Subscription.ID = 0, slotAddress: UInt = 0,
    descriptor: PropertyDescriptor? = nil,
    isOwnedByEdges: Bool = false
  ) {
    (self.needs, self.order) = (needs, order)
    super.init(role, slotAddress: slotAddress, descriptor: descriptor, isOwnedByEdges: isOwnedByEdges)
  }

  deinit { removeInputs() }

  @inlinable final var state: State {
    @inline(__always) get { rawState.load(ordering: .acquiring) }
    @inline(__always) set { rawState.store(newValue, ordering: .releasing) }
  }

  /// Called for a reaction, outside the graph lock, when one of its inputs has died.
  func inputDidDie() {}

  /// The last step of every check, and of every run but a routine one. The caller must hold the graph lock.
  func settle(as newState: State, inputTraits: Traits) {
    if _slowPath(traits.union(inputTraits).contains(.weak)), role != .reaction { updateWeakInputs() }
    (traits, state) = (inputTraits, newState)
  }

  // MARK: - Inputs

  /// Visits the inputs that are still there. The caller must hold the graph lock.
  @inline(__always)
  final func forEachInput(_ body: (Edge, Node) -> Void) {
    var next: Edge? = firstInput
    while let edge: Edge = next {
      edge.source?.borrow { body(edge, $0) }
      next = edge.nextInput
    }
  }

  /// The living inputs that pass a test, which runs under the graph lock.
  final func inputs(where isIncluded: (Edge, Node) -> Bool) -> [Node] {
    var found: [Node] = []
    withGraphLock {
      forEachInput { edge, input in
        if isIncluded(edge, input), let input: Node = Unmanaged.passUnretained(input).ifAlive() { found.append(input) }
      }
    }
    return found
  }

  final func removeInputs() {
    guard firstInput != nil else { return }
    Scheduler.withCurrent { scheduler in
      withGraphLock {
        weakInputs = nil
        free(edgesFrom: firstInput.take(), on: scheduler)
      }
      if scheduler.hasGarbage { scheduler.flush() }
    }
  }

  /// Adds an input as if the last run had ended by reading it. The caller must have the graph lock of both.
  final func appendInput(_ node: Node) {
    let edge = Edge(to: self)
    edge.connect(to: node)
    edge.version = node.version
    var last: Edge? = firstInput
    while let next: Edge = last?.nextInput { last = next }
    if let last { last.nextInput = edge } else { firstInput = edge }
  }

  /// Adds the inputs of a dependent that is going away. The caller must hold the graph lock.
  final func takeInputs(of other: Dependent) {
    if let inputs: WeakInputs = other.weakInputs.take() {
      if weakInputs == nil { weakInputs = WeakInputs() }
      rareFields.weakInputs?.targets += inputs.targets
      rareFields.weakInputs?.edges += inputs.edges
    }
    other.lastOpenInput = nil
    while let edge: Edge = other.firstInput {
      other.firstInput = exchange(&edge.nextInput, with: firstInput)
      firstInput = edge
      edge.hand(to: self)
    }
  }

  final func free(edgesFrom first: Edge?, on scheduler: Scheduler) {
    lastOpenInput = nil
    var next: Edge? = first
    while let edge: Edge = next {
      next = edge.nextInput
      scheduler.releaseLater(edge.disconnect())
      edge.free()
    }
  }

  // MARK: - Pinned edges

  /// Depends on a node without reading it. The edge is not among the inputs, and lasts until it is given to `unpin`.
  /// Until then it keeps the dependent alive, as a ``DependentList`` needs.
  ///
  /// - Parameter others: Pinned edges that `unpin` is then to take out with this one.
  final func pin(to node: Node, along others: Edge? = nil) -> Edge {
    GraphLock.join(self, node)
    if others == nil { _ = Unmanaged.passRetained(self) }
    let edge = Edge(to: self)
    edge.nextInput = others
    withGraphLock { edge.connect(to: node) }
    return edge
  }

  final func unpin(_ edge: Edge) {
    Scheduler.withCurrent { scheduler in withGraphLock { free(edgesFrom: edge, on: scheduler) } }
    Unmanaged.passUnretained(self).release()
  }
}
