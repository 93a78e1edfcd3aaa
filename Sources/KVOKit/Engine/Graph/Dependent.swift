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
    /// Clean, but another thread may change that at any moment, so a cached value must be read under the graph lock.
    case cleanButShared
    /// A cached input may have changed.
    case check
    /// An input has changed.
    case dirty
    /// A thread is checking or running it.
    case running

    @inlinable @inline(__always) var isClean: Bool { rawValue <= State.cleanButShared.rawValue }
    @inline(__always) var isStale: Bool { self == .check || self == .dirty }

    /// The default checks that the byte is one of the cases, which is several instructions on every load.
    @inlinable @inline(__always)
    static func decodeAtomicRepresentation(_ representation: consuming UInt8.AtomicRepresentation) -> State {
      unsafeBitCast(UInt8.decodeAtomicRepresentation(representation), to: State.self)
    }
  }

  /// What a dependent wants from a write, so that the write does no work that nobody asked for.
  @usableFromInline
  struct Needs: OptionSet, Sendable {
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
    /// To be given the edits of a collection.
    @inlinable static var edits: Needs { Needs(rawValue: 8) }
    /// To report old values. After an edit of an atomic collection, it must then be given the whole result.
    @inlinable static var oldValues: Needs { Needs(rawValue: 16) }
    /// To hear every store with its values, in the order stored. A write calls any such dependent a journal, be it
    /// that of a change set or something that follows a collection.
    @inlinable static var stores: Needs { Needs(rawValue: 32) }
  }

  /// How a run turned out.
  enum Outcome {
    case current
    /// An input changed during the run, and the mark that it left will bring on another.
    case overtaken
    /// The same, but the change came before the edge was there, so it left no mark.
    case missed(Unmanaged<Node>)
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
  /// The id of the scheduler that is running it.
  let runner: Atomic<UInt> = Atomic(0)
  /// In the order of reading. Only whoever runs the dependent changes the list, and does so under the graph lock.
  @exclusivity(unchecked) private(set) final var firstInput: Edge?
  /// Is set only during a search, under the graph lock.
  @exclusivity(unchecked) final var isVisited: Bool = false
  @exclusivity(unchecked) private var writesToInputs: Bool = false

  init(
    _ role: Role, needs: Needs, order: Subscription.ID = 0, home: UInt = 0, descriptor: PropertyDescriptor? = nil
  ) {
    (self.needs, self.order) = (needs, order)
    super.init(role, home: home, descriptor: descriptor)
  }

  deinit { removeInputs() }

  @inlinable final var state: State {
    @inline(__always) get { rawState.load(ordering: .acquiring) }
    @inline(__always) set { rawState.store(newValue, ordering: .releasing) }
  }

  /// Called for a reaction, outside the graph lock, when one of its inputs has died.
  func inputDidDie() {}

  // MARK: - Running

  @inline(__always)
  final func beginRun(on scheduler: Scheduler) {
    assert(state != .running)
    markDuringRun.store(.clean, ordering: .relaxed)
    runner.store(scheduler.id, ordering: .relaxed)
    hasListedReactions = false
    state = .running
  }

  /// Whether a run has read just what the last one did, all of it settled and none of it shared. No edge then changes, and
  /// no other thread can be marking the dependent, so the run may end as `clean` without the graph lock.
  @inline(__always)
  final func wasRoutine(_ recording: Recording) -> Bool {
    (traits.rawValue | recording.traits.rawValue) & (Traits.shared.rawValue | Traits.open.rawValue) == 0
      && recording.hasOnlyFollowedEdges && !writesToInputs
      && markDuringRun.load(ordering: .relaxed) == .clean
  }

  /// Prepares for `relink`, which cannot join two pieces of the graph while it holds the lock of one.
  @inline(__always)
  final func joinLocks(for recording: Recording) {
    for read in recording.newReads.elements { read.node.borrow { GraphLock.join(self, $0) } }
  }

  /// Makes the edges match what a run has read. The caller must hold the graph lock.
  @inline(__always)
  final func relink(to recording: Recording, in context: GraphContext) -> Outcome {
    if recording.hasDiverged { replaceUnmatchedEdges(from: recording, in: context) }
    let writes: Bool = recording.written != nil
    if _slowPath(writes || writesToInputs) { noteOwnWrites(recording.written ?? []) }
    writesToInputs = writes

    let isMarked: Bool = markDuringRun.load(ordering: .relaxed) != .clean
    guard isMarked || recording.hasDiverged || recording.traits.contains(.shared),
      let changed: Unmanaged<Node> = firstChangedInput()
    else { return .current }
    return isMarked ? .overtaken : .missed(changed)
  }

  /// The traits that the inputs have once `relink` is done. The caller must hold the graph lock.
  @inline(__always)
  final func inputTraits(after recording: Recording) -> Traits {
    var traits: Traits = recording.traits
    guard _slowPath(traits.contains(.open)) else { return traits }
    // The run itself may have opened that change, and closed it again.
    traits.remove(.open)
    forEachInput { traits.formUnion($1.traits.intersection(.open)) }
    return traits
  }

  private func replaceUnmatchedEdges(from recording: Recording, in context: GraphContext) {
    var (last, spare): (Edge?, Edge?) = (recording.lastMatch, recording.firstUnmatched)
    func append(_ edge: Edge?) {
      if let last { last.nextInput = edge } else { firstInput = edge }
      last = edge
    }
    for read in recording.newReads.elements {
      // An edge that is left over is pointed at the new input, so replacing a link of a path allocates nothing.
      let edge: Edge = spare ?? Edge(to: self)
      spare = edge.nextInput
      context.releaseLater(edge.disconnect())
      read.node.borrow(edge.connect)
      edge.version = read.version
      append(edge)
    }
    append(nil)
    free(edgesFrom: spare, in: context)
  }

  /// A getter that writes to what it reads would otherwise be out of date for ever.
  private func noteOwnWrites(_ written: Set<ObjectIdentifier>) {
    forEachInput { edge, input in
      edge.isWrittenByDependent = written.contains(ObjectIdentifier(input))
      if edge.isWrittenByDependent { edge.version = input.version }
    }
  }

  private func firstChangedInput() -> Unmanaged<Node>? {
    var changed: Unmanaged<Node>?
    forEachInput { edge, input in
      if changed == nil, input.version != edge.version || isStale(input) { changed = .passUnretained(input) }
    }
    return changed
  }

  /// A cached input that this same thread is running is part of a cycle, and running again would not help.
  private func isStale(_ input: Node) -> Bool {
    guard input.role == .cached else { return false }
    let cached: Dependent = unsafeDowncast(input, to: Dependent.self)
    guard cached.state == .running else { return !cached.state.isClean }
    return cached.runner.load(ordering: .relaxed) != runner.load(ordering: .relaxed)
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
    withCleanUp { context in free(edgesFrom: firstInput.take(), in: context) }
  }

  private func free(edgesFrom first: Edge?, in context: GraphContext) {
    var next: Edge? = first
    while let edge: Edge = next {
      next = edge.nextInput
      context.releaseLater(edge.disconnect())
      edge.free()
    }
  }

  private func withCleanUp(_ body: (GraphContext) -> Void) {
    Scheduler.withCurrent { scheduler in
      scheduler.withGraph { context in
        let mark: Int = context.garbageMark
        withGraphLock { body(context) }
        context.releaseGarbage(since: mark)
      }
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
    withCleanUp { context in free(edgesFrom: edge, in: context) }
    Unmanaged.passUnretained(self).release()
  }
}
