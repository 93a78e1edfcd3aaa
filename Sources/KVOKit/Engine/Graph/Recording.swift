import CKVOKit
import Synchronization

/// Notes which nodes one run of a getter, a formula or an effect reads. This is how all dependencies are found.
///
/// A dependent nearly always reads what it read last time, so the recording follows along its present edges for as long
/// as they match. Only the reads after that are collected, for ``Dependent/endRun(after:on:)``.
@usableFromInline
final class Recording {
  struct Read: BitwiseCopyable {
    /// Retained until the recording is over.
    let node: Unmanaged<Node>
    let version: Version
  }

  /// What sets a run apart from the usual one. They share a byte so that one test rules them all out.
  private struct Irregularities: Flags {
    let rawValue: UInt8

    static var keepsLast: Irregularities { Irregularities(rawValue: 1) }
    static var endsInRepeat: Irregularities { Irregularities(rawValue: 2) }
    static var hasNewReads: Irregularities { Irregularities(rawValue: 4) }
    static var hasWritten: Irregularities { Irregularities(rawValue: 8) }
    static var hasWeakTargets: Irregularities { Irregularities(rawValue: 16) }
    static var hasOwnWrites: Irregularities { Irregularities(rawValue: 32) }
    static var hasStaleRead: Irregularities { Irregularities(rawValue: 64) }
  }

  /// The reads that matched no edge, each node once, in order.
  @exclusivity(unchecked) private(set) var newReads: ReusableBuffer<Read> = ReusableBuffer()
  /// The first of the edges that no read has matched.
  @exclusivity(unchecked) private(set) var firstUnmatched: Edge?
  @exclusivity(unchecked) private(set) var lastMatch: Edge?
  /// Counts repeats too.
  @exclusivity(unchecked) private(set) var readCount: Int = 0
  @usableFromInline @exclusivity(unchecked) private(set) var traits: Node.Traits = []
  @exclusivity(unchecked) private var irregularities: Irregularities = []
  /// The nodes that the getters wrote to.
  @exclusivity(unchecked) private(set) var written: Set<ObjectIdentifier>?
  /// The objects that a formula has reached through weak references.
  @exclusivity(unchecked) private(set) var weakTargets: [WordKey: WeakHandle] = [:]
  /// Only for a formula's recording. Asking the scheduler in each run would be 5% of an update.
  @usableFromInline @exclusivity(unchecked) var isInBatch: Bool = false
  /// Is set while the body of an effect runs.
  @exclusivity(unchecked) var effect: (node: Unmanaged<Dependent>, firstSlotWord: UInt)?
  @exclusivity(unchecked) private(set) var ownWrites: OwnWrites?
  /// Kept only on request, since retaining each owner would slow every read.
  @exclusivity(unchecked) private(set) var last: (node: Node, owner: AnyObject)?
  /// Differs for every run. Each recording counts within a range of its own.
  @exclusivity(unchecked) private var stamp: UInt64 = Recording.newStampRange()

  /// Whether the edges are not what they should be.
  var hasDiverged: Bool { firstUnmatched != nil || !newReads.isEmpty }
  /// Whether the run has read along all of the edges, and has read and written nothing else.
  var hasOnlyFollowedEdges: Bool {
    firstUnmatched == nil && irregularities.isDisjoint(with: [.hasNewReads, .hasWritten, .hasStaleRead])
  }
  /// Whether a cached value was out of date as soon as it had been read.
  var hasStaleRead: Bool { irregularities.contains(.hasStaleRead) }
  /// Whether the node that was read last had been read before.
  var endsInRepeat: Bool { irregularities.contains(.endsInRepeat) }

  /// The nodes that a recording with no edges to follow has read.
  var nodes: [Node] { newReads.elements.map { $0.node.takeUnretainedValue() } }

  /// Uses the recording that this thread's reads go to, if there is one.
  @inlinable @inline(__always)
  static func withCurrent<Result>(_ body: (Recording) -> Result) -> Result? {
    guard ReadMode.current.contains(.recording) else { return nil }
    return Unmanaged<Recording>.fromOpaque(kvo_recording().unsafelyUnwrapped).borrow(body)
  }

  /// For a node that is not shared.
  @usableFromInline @inline(never)
  func noteRead(of node: Node, in owner: AnyObject) {
    assert(!node.traits.contains(.shared))
    traits.formUnion(node.traits)
    noteRead(of: node, at: node.version, in: owner)
  }

  @inline(__always)
  func noteRead(of node: Node, at version: Version, traits nodeTraits: Node.Traits, in owner: AnyObject?) {
    traits.inherit(from: nodeTraits)
    noteRead(of: node, at: version, in: owner)
  }

  @inline(__always)
  private func noteRead(of node: Node, at version: Version, in owner: AnyObject?) {
    readCount &+= 1
    let stamp: UInt64 = stamp
    guard irregularities.rawValue == 0, node.readStamp.load(ordering: .relaxed) != stamp,
      matchNextEdge(to: node, at: version)
    else { return noteIrregularRead(of: node, at: version, in: owner) }
    node.readStamp.store(stamp, ordering: .relaxed)
  }

  @inline(__always)
  private func matchNextEdge(to node: Node, at version: Version) -> Bool {
    guard let edge: Edge = firstUnmatched, edge.hasSource(node) else { return false }
    edge.version = version
    (lastMatch, firstUnmatched) = (edge, edge.nextInput)
    return true
  }

  @inline(never)
  private func noteIrregularRead(of node: Node, at version: Version, in owner: AnyObject?) {
    if node.readStamp.load(ordering: .relaxed) == stamp {
      irregularities.formUnion(.endsInRepeat)
    } else {
      node.readStamp.store(stamp, ordering: .relaxed)
      irregularities.subtract(.endsInRepeat)
      if !newReads.isEmpty || !matchNextEdge(to: node, at: version) {
        newReads.append(Read(node: .passRetained(node), version: version))
        irregularities.formUnion(.hasNewReads)
      }
    }
    if irregularities.contains(.keepsLast), let owner { keepLast(node, in: owner) }
  }

  private func keepLast(_ node: Node, in owner: AnyObject) {
    // An object may read its own properties in its `deinit`, and must not be kept then.
    guard !isDying(owner), let former = exchange(&last, with: (node, owner)), former.owner !== owner else { return }
    Scheduler.withCurrent { $0.releaseLater(object: former.owner) }
  }

  func noteWeakTarget(_ target: AnyObject) {
    guard ReadMode.current.contains(.formula) else { return }
    if weakTargets[WordKey(target)] == nil { weakTargets[WordKey(target)] = WeakHandle(target) }
    traits.insert(.weak)
    irregularities.formUnion(.hasWeakTargets)
  }

  func makeOwnWrites() -> OwnWrites {
    if ownWrites == nil { ownWrites = OwnWrites() }
    irregularities.formUnion(.hasOwnWrites)
    return ownWrites.unsafelyUnwrapped
  }

  func noteStaleRead() {
    irregularities.formUnion(.hasStaleRead)
  }

  func noteWrite(to node: Node) {
    if written == nil { written = [] }
    written?.insert(ObjectIdentifier(node))
    irregularities.formUnion(.hasWritten)
  }

  /// Sends this thread's reads here until `body` returns.
  @inline(__always)
  func whileCurrent<Result>(mode: ReadMode, _ body: () -> Result) -> Result {
    let outer: UnsafeMutableRawPointer? = kvo_recording()
    kvo_set_recording(Unmanaged.passUnretained(self).toOpaque())
    let result: Result = ReadMode.using(mode.union(.recording), body)
    kvo_set_recording(outer)
    return result
  }

  @inline(__always)
  func start(following firstInput: Edge?, keepingLast: Bool = false) {
    (firstUnmatched, lastMatch, readCount) = (firstInput, nil, 0)
    (traits, irregularities) = ([], keepingLast ? .keepsLast : [])
    stamp &+= 1
    if _slowPath(UInt32(truncatingIfNeeded: stamp) == 0) { stamp = Self.newStampRange() }
  }

  @inline(__always)
  func finish(on scheduler: Scheduler) {
    if _slowPath(irregularities.rawValue != 0) { letGo(on: scheduler) }
  }

  @inline(never)
  private func letGo(on scheduler: Scheduler) {
    while !newReads.isEmpty { scheduler.releaseLater(newReads.removeLast().node.assuming(AnyObject.self)) }
    if let last: (node: Node, owner: AnyObject) = last.take() { scheduler.releaseLater(object: last.owner) }
    if let ownWrites: OwnWrites = ownWrites.take() { scheduler.releaseLater(object: ownWrites) }
    written = nil
    if irregularities.contains(.hasWeakTargets) { weakTargets = [:] }
  }

  private static let stampRanges: Atomic<UInt64> = Atomic(0)

  @inline(never) @_semantics("cold")
  private static func newStampRange() -> UInt64 {
    stampRanges.add(1, ordering: .relaxed).newValue << 32
  }
}

extension GraphContext {
  @inline(__always)
  func withSpareRecording<Result>(_ body: (Recording) -> Result) -> Result {
    if _slowPath(recordingsInUse == recordings.count) { addRecording() }
    recordingsInUse &+= 1
    let result: Result = recordings[recordingsInUse &- 1].borrow(body)
    recordingsInUse &-= 1
    return result
  }

  @inline(never) @_semantics("cold")
  private func addRecording() {
    recordings.append(.passRetained(Recording()))
  }
}

extension Scheduler {
  /// Runs `read`, and lets `use` see what it touched.
  @inline(__always)
  func record<Value, Result>(
    following firstInput: Edge?, mode: ReadMode, keepingLast: Bool, _ read: () -> Value,
    then use: (Value, Recording) -> Result
  ) -> Result {
    withGraph { context in
      context.withSpareRecording { recording in
        recording.start(following: firstInput, keepingLast: keepingLast)
        let result: Result = use(recording.whileCurrent(mode: mode, read), recording)
        recording.finish(on: self)
        return result
      }
    }
  }

  /// The same for a path that has no dependent yet. Writes by its getters wait until the end.
  @inline(__always)
  func record<Value, Result>(keepingLast: Bool = false, _ read: () -> Value, then use: (Value, Recording) -> Result)
    -> Result
  {
    holdingDeliveries { record(following: nil, mode: .calledByEngine, keepingLast: keepingLast, read, then: use) }
  }
}

/// Reads a path for its value alone. Writes by its getters wait until then.
@inline(__always)
func peek<Value>(_ read: () -> Value) -> Value {
  Scheduler.withCurrent { $0.holdingDeliveries { ReadMode.using(.calledByEngine, read) } }
}

extension Node {
  /// Called by a getter while reads are being watched.
  @inline(__always)
  final func recordRead(at version: Version, traits: Traits, in owner: AnyObject?) {
    Recording.withCurrent { $0.noteRead(of: self, at: version, traits: traits, in: owner) }
  }

  /// Called by a setter that may be running inside a getter.
  @usableFromInline
  final func recordWrite() {
    let mode: ReadMode = .current
    // `withoutTracking` hides a getter's reads, but not its writes.
    guard mode.contains(.calledByEngine), !mode.isDisjoint(with: [.recording, .formula]) else { return }
    kvo_recording().map { Unmanaged<Recording>.fromOpaque($0) }?.borrow { $0.noteWrite(to: self) }
  }
}
