import CKVOKit
import Synchronization

/// Why getters on this thread must report their reads. While it is empty, a getter only loads its value.
@usableFromInline
struct ReadWatchers: OptionSet {
  @usableFromInline let rawValue: UInt8

  @inlinable
  init(rawValue: UInt8) {
    self.rawValue = rawValue
  }

  static var recorder: ReadWatchers { ReadWatchers(rawValue: 1) }
  /// See ``StagedEdit``.
  static var stagedEdit: ReadWatchers { ReadWatchers(rawValue: 2) }

  @inlinable
  static var current: ReadWatchers {
    get { ReadWatchers(rawValue: kvo_read_watchers()) }
    set { kvo_set_read_watchers(newValue.rawValue) }
  }
}

/// Notes which observable properties one read of a path touches. This is how all dependencies are found.
///
/// A recorder belongs to one thread, which reuses it, so that reading a path again allocates nothing.
package final class Recorder {
  /// Holds nothing that Swift counts, so that looking through touches retains nothing.
  struct Touch: BitwiseCopyable {
    /// Retained until the recorder is reset.
    fileprivate let reference: Unmanaged<Source>
    /// That of the source's observers.
    let property: ObjectIdentifier
    let version: UInt

    var source: Source { reference.takeUnretainedValue() }
  }

  /// Each property once, in the order of first reading.
  var touches: UnsafeBufferPointer<Touch> { scratchpad.elements }
  @exclusivity(unchecked) private var scratchpad: ReusableBuffer<Touch> = ReusableBuffer()
  /// The properties that the getters wrote to.
  @exclusivity(unchecked) private(set) var written: [PropertyObservers] = []
  /// Counts repeats too, so that a path given as a string can tell whether each of its steps is observable.
  @exclusivity(unchecked) package private(set) var readCount: Int = 0
  /// The last step of a path that is not one key path, if its value is the value of that step.
  @exclusivity(unchecked) package var ending: KeyPathShape?

  /// Kept only on request, since retaining each owner would slow every read.
  @exclusivity(unchecked) private(set) var last: (source: Source, owner: AnyObject)?
  @exclusivity(unchecked) fileprivate var keepsLast: Bool = false
  @exclusivity(unchecked) private var lastWasRepeat: Bool = false
  /// Left on each property that is touched, which finds repeats without a set.
  @exclusivity(unchecked) private var stamp: UInt64 = Subscription.nextID() << 40

  /// Whether the list of touches is all that there is to know about the read.
  var isPlain: Bool { written.isEmpty && !lastWasRepeat && ending == nil }

  /// The recorder of the read that this thread is in, if any.
  package static var current: Recorder? { Scheduler.current.reading.recorder?.takeUnretainedValue() }

  @inline(__always)
  fileprivate func record(_ source: Source, of owner: AnyObject, version: UInt) {
    readCount &+= 1
    if keepsLast { last = (source, owner) }
    lastWasRepeat = source.stamp.load(ordering: .relaxed) == stamp
    if lastWasRepeat { return }
    source.stamp.store(stamp, ordering: .relaxed)
    scratchpad.append(
      Touch(reference: .passRetained(source), property: ObjectIdentifier(source.observers), version: version))
  }

  fileprivate func recordWrite(to property: PropertyObservers) {
    if !wasWritten(property) { written.append(property) }
  }

  func wasWritten(_ property: PropertyObservers) -> Bool {
    !written.isEmpty && written.contains { $0 === property }
  }

  /// The property whose value is the value of `path`, if there is one.
  func terminal(of path: KeyPathShape) -> Source? {
    // A property that was read twice also steered the path, so its edits are not simply the path's edits.
    if let source: Source = touches.last?.source, !lastWasRepeat, source.isEnd(of: path) { return source }
    return touches.first { $0.source.isKeyed && $0.source.isEnd(of: path) }?.source
  }

  /// The property that `path` is, if it is one stored property and nothing more.
  func onlyProperty(of path: KeyPathShape?, from root: AnyObject) -> Source? {
    guard let path, path.isSingleStep, touches.count == 1, !lastWasRepeat else { return nil }
    let isThePath: Bool = touches[0].reference._withUnsafeGuaranteedRef { source in
      !source.isKeyed && source.ownerAddress == ObjectIdentifier(root) && source.isEnd(of: path)
    }
    return isThePath ? touches[0].source : nil
  }

  fileprivate func reset() {
    for touch in touches { touch.reference.release() }
    scratchpad.removeAll()
    if !written.isEmpty { written = [] }
    if ending != nil || keepsLast { (ending, last) = (nil, nil) }
    readCount = 0
    stamp &+= 1
  }
}

struct ReadingState {
  fileprivate var recorder: Unmanaged<Recorder>?
  fileprivate var isReading: Bool = false
  /// One for each level of nesting that there has ever been. Like their scheduler, they are never freed.
  fileprivate var recorders: ContiguousArray<Unmanaged<Recorder>> = []
  fileprivate var recordersInUse: Int = 0
}

extension Scheduler {
  /// Whether a getter is running for the library, recorded or not.
  var isReading: Bool { reading.isReading }

  @inline(__always)
  func record(_ source: Source, of owner: AnyObject, version: UInt) {
    reading.recorder?._withUnsafeGuaranteedRef { $0.record(source, of: owner, version: version) }
  }

  @usableFromInline
  func recordWrite(to property: PropertyObservers) {
    reading.recorder?._withUnsafeGuaranteedRef { $0.recordWrite(to: property) }
  }

  /// Reads a path, then lets `use` see what it touched. Writes by getters wait; the caller must `settle()`.
  @inline(__always)
  func record<Value, Result>(_ read: () -> Value, keepingLast: Bool = false, then use: (Value, Recorder) -> Result)
    -> Result
  {
    if reading.recordersInUse == reading.recorders.count { reading.recorders.append(.passRetained(Recorder())) }
    let unretained: Unmanaged<Recorder> = reading.recorders[reading.recordersInUse]
    reading.recordersInUse += 1
    holds += 1
    return unretained._withUnsafeGuaranteedRef { recorder in
      recorder.keepsLast = keepingLast
      defer {
        recorder.reset()
        reading.recordersInUse -= 1
        holds -= 1
      }
      return use(withRecorder(unretained, isReading: true, read), recorder)
    }
  }

  /// Reads a path for its value alone. Writes by getters wait; the caller must `settle()`.
  @inline(__always)
  func peek<Value>(_ read: () -> Value) -> Value {
    holdingChanges { withRecorder(nil, isReading: true, read) }
  }

  /// Runs a handler that cannot wait for the read around it to end, so that its reads do not count as that path's.
  @inline(__always)
  func unrecorded(_ body: () -> Void) {
    withRecorder(nil, isReading: false, body)
  }

  @inline(__always)
  private func withRecorder<Value>(_ recorder: Unmanaged<Recorder>?, isReading: Bool, _ body: () -> Value) -> Value {
    let outerRecorder: Unmanaged<Recorder>? = exchange(&reading.recorder, with: recorder)
    let wasReading: Bool = exchange(&reading.isReading, with: isReading)
    let outerWatchers: ReadWatchers = .current
    ReadWatchers.current = recorder == nil ? outerWatchers.subtracting(.recorder) : outerWatchers.union(.recorder)
    defer {
      (reading.recorder, reading.isReading) = (outerRecorder, wasReading)
      ReadWatchers.current = outerWatchers
    }
    return body()
  }
}
