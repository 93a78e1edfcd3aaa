/// A dependent that a thread has claimed, and how far the checking of its inputs has got. See ``Refresh``.
struct RefreshFrame: BitwiseCopyable {
  /// Once formulas nest this deep, every former input is refreshed in advance, although it may no longer be needed. The
  /// alternative is to overflow the stack: in a debug build a level takes about 7 KB, and twice that under Address Sanitizer,
  /// of the 512 KB that a thread has on Apple's systems.
  private static var deepNesting: Int { 24 }

  let dependent: Unmanaged<Dependent>
  /// An object that stays alive meanwhile: that of a cached value, or the root of a reaction if it has one.
  let owner: Unmanaged<AnyObject>?
  /// Nil once there is nothing more to check.
  private(set) var nextInput: Edge?
  private(set) var mustRun: Bool
  /// Whether an input was stale again as soon as it had been refreshed.
  private var hasStaleInput: Bool = false
  private var inputTraits: Node.Traits = []

  /// Claims a dependent for this thread, under the graph lock.
  @inline(__always)
  init(claiming dependent: Dependent, owner: Unmanaged<AnyObject>?, on scheduler: Scheduler) {
    (self.dependent, self.owner, mustRun) = (.passUnretained(dependent), owner, dependent.state == .dirty)
    let hasNothingToCheck: Bool =
      mustRun && dependent.kind == .cached && !unsafeDowncast(dependent, to: CachedNode.self).hasCachedInputs
    nextInput = hasNothingToCheck ? nil : dependent.firstInput
    dependent.beginRun(on: scheduler)
  }

  // MARK: - Moving on from `nextInput`

  @inline(__always)
  mutating func passDeadInput() {
    nextInput = nextInput.unsafelyUnwrapped.nextInput
  }

  /// Such an input counts only if it has marked the dependent, since its version also moves for stores that are silent.
  @inline(__always)
  mutating func passStoredInput(_ input: Node, in context: GraphContext) {
    pass(input, hasChanged: mustRun && input.version != nextInput.unsafelyUnwrapped.version, in: context)
  }

  /// The input must be as current as it can be.
  @inline(__always)
  mutating func passCachedInput(_ input: Dependent, in context: GraphContext) {
    let hasChanged: Bool = input.version != nextInput.unsafelyUnwrapped.version
    if !hasChanged, !input.state.isClean { hasStaleInput = true }
    pass(input, hasChanged: hasChanged, in: context)
  }

  /// For a cached input that is dying, or is part of a cycle. Only a run can show whether the dependent still reads it.
  @inline(__always)
  mutating func passUnavailableInput(_ input: Dependent, in context: GraphContext) {
    pass(input, hasChanged: true, in: context)
  }

  @inline(__always)
  private mutating func pass(_ input: Node, hasChanged: Bool, in context: GraphContext) {
    if hasChanged {
      mustRun = true
      nextInput = context.refreshDepth < Self.deepNesting ? nil : nextInput.unsafelyUnwrapped.nextInput
    } else {
      inputTraits.inherit(from: input.traits)
      nextInput = nextInput.unsafelyUnwrapped.nextInput
    }
  }

  /// For a dependent whose inputs turned out not to have changed. The caller must hold the graph lock.
  @inline(__always)
  func endWithoutRun() {
    dependent.borrow { dependent in
      let mark: Dependent.State = dependent.markDuringRun.load(ordering: .relaxed)
      let state: Dependent.State = mark == .clean && hasStaleInput ? .check : mark
      if dependent.kind == .cached {
        unsafeDowncast(dependent, to: CachedNode.self).endRun(as: state, inputTraits: inputTraits)
      } else {
        (dependent.traits, dependent.state) = (inputTraits, state)
      }
    }
  }
}
