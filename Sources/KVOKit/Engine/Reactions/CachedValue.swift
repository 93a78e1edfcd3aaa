import Synchronization

/// The node of a `@Computed` property: a ``CachedNode`` with its value.
@usableFromInline
class CachedValue<Value>: CachedNode, @unchecked Sendable {
  /// Is handed the kind, since a closure that captured the node for it would retain the node in every run.
  @usableFromInline typealias Test = (ValueKind, _ old: Value, _ new: Value) -> Bool

  /// Nil until the formula has first returned. Only whoever is running the node changes it.
  @usableFromInline @exclusivity(unchecked) final var value: Value?
  /// That of `versionBeforeChange`. Should the result return to it, observers hear nothing, just as if nobody had read it
  /// in between.
  @usableFromInline @exclusivity(unchecked) final var valueBeforeChange: Value?

  /// Gives what the formula would give now.
  @inlinable @inline(__always)
  final func read(in owner: AnyObject) -> (value: Value, version: Version) {
    guard _fastPath(state == .clean) else { return refreshAndRead(in: owner) }
    if ReadMode.isWatched { Recording.withCurrent { $0.noteRead(of: self, in: owner) } }
    return (value.unsafelyUnwrapped, rawVersion.load(ordering: .relaxed))
  }

  @inlinable @inline(never)
  final func refreshAndRead(in owner: AnyObject) -> (value: Value, version: Version) {
    var (result, resultVersion): (Value?, Version) = (nil, .initial)
    let isInCycle: Bool = refresh(in: owner) {
      discard(exchange(&result, with: value))
      resultVersion = version
    }
    if _slowPath(isInCycle) { reportCycle(hasValue: result != nil) }
    return (result.unsafelyUnwrapped, resultVersion)
  }

  /// Stores a result of the formula. One that is no change is stored too, since `==` may compare only a part of it.
  @inlinable @inline(__always)
  final func replaceValue(with newValue: Value, from recording: Recording, areSame: Test) {
    let isUnfinished: Bool = recording.traits.contains(.open) || recording.isInBatch
    if _slowPath(isUnfinished || versionBeforeChange != nil) {
      return replaceValueNearChange(with: newValue, isUnfinished: isUnfinished, areSame: areSame)
    }
    let isSame: Bool = if let value { areSame(valueKind, value, newValue) } else { false }
    discard(exchange(&value, with: newValue))
    if !isSame { takeNewVersion() }
  }

  @inlinable @inline(never)
  final func replaceValueNearChange(with newValue: Value, isUnfinished: Bool, areSame: Test) {
    guard let former: Value = exchange(&value, with: newValue) else { return takeNewVersion() }
    let formerVersion: Version = version
    if !areSame(valueKind, former, newValue) {
      if let versionBeforeChange, let valueBeforeChange, areSame(valueKind, valueBeforeChange, newValue) {
        rawVersion.store(versionBeforeChange, ordering: .relaxed)
      } else {
        takeNewVersion()
      }
      if versionBeforeChange == nil, !dependentNeeds.isEmpty {
        (valueBeforeChange, versionBeforeChange) = (former, formerVersion)
      }
    }
    if isUnfinished, versionBeforeChange != nil { joinBatch(on: .current) } else { forgetValueBeforeChange() }
    discard(former)
  }

  @usableFromInline
  final override func forgetValueBeforeChange() {
    versionBeforeChange = nil
    discard(valueBeforeChange.take())
  }

  @inlinable @inline(__always)
  final func discard(_ former: consuming Value?) {
    guard !_isPOD(Value.self), mayHoldObjects, let former else { return }
    Scheduler.withCurrent { $0.releaseLater(value: former) }
  }
}

extension CachedNode {
  /// A `deinit` or a thread that writes an input during or after every run would otherwise keep a read from returning.
  private static var maximumRefreshes: Int { 100 }

  /// Brings the value up to date, and counts that as a read. Returns true if it could not, because of a cycle.
  ///
  /// - Parameter takeValue: May run under the graph lock, and must only copy the value. It may be called again.
  @usableFromInline
  final func refresh(in owner: AnyObject, takeValue: () -> Void) -> Bool {
    var refreshesLeft: Int = Self.maximumRefreshes
    while true {
      let (version, traits, found): (Version, Traits, State) = Scheduler.withCurrent { scheduler in
        Refresh.value(of: self, in: owner, on: scheduler) { isInCycle in
          takeValue()
          return (self.version, self.traits.union(.cached), isInCycle ? .running : state)
        }
      }
      // What the update let go of has died by now, and that may have changed an input.
      refreshesLeft &-= 1
      if _slowPath(state.isStale) {
        if found.isClean, refreshesLeft > 0, !traits.contains(.shared) { continue }
        // Another thread may have written between two of the formula's reads. The engine checks its own readings.
        let mayBeTorn: Bool = found.isStale && traits.contains(.mayTear) && !traits.contains(.open)
        if mayBeTorn, refreshesLeft > 0, !ReadMode.current.contains(.calledByEngine) { continue }
        Recording.withCurrent { $0.noteStaleRead() }
      }
      recordRead(at: version, traits: traits, in: owner)
      if _slowPath(found == .running) { withGraphLock { hasBeenInCycle = true } }
      return found == .running
    }
  }

  @usableFromInline
  final func reportCycle(hasValue: Bool) {
    let innermost: Unmanaged<CachedNode>? = Scheduler.withCurrent { $0.withGraph { $0.runningFormula } }
    let running: [CachedNode] =
      innermost.map { Array(sequence(first: $0.takeUnretainedValue()) { $0.neededBy?.takeUnretainedValue() }) } ?? []
    // If this node is not among them, the rest of the cycle is on another thread.
    let cycle: [CachedNode] = [self] + running.prefix { $0 !== self }.reversed()
    let names: [String] = cycle.prefix(20).map(\.description) + (cycle.count > 20 ? ["…"] : [])
    let message: String = "\(self) depends on itself: \((names + [description]).joined(separator: " → "))."
    guard hasValue else { fatalError("\(site): \(message) It has no earlier value to give. Break the cycle.") }
    Diagnostics.report(.dependencyCycle, at: site, "\(message) The inner read gave its last value. Break the cycle.")
  }
}
