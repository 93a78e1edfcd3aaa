/// How far the checking of a dependent's inputs has got, and what it has found. See ``Refresh``.
struct InputScan {
  /// Once formulas nest this deep, every former input is refreshed in advance, although it may no longer be needed. The
  /// alternative is to overflow the stack: in a debug build a level takes about 6 KB, and more under Address Sanitizer,
  /// of the 512 KB that a thread has on Apple's systems.
  private static var deepNesting: Int { 24 }

  /// Nil once there is nothing more to check.
  private(set) var nextInput: Edge?
  /// `dirty` if an input has changed, and `check` if one was stale again as soon as it had been refreshed.
  private var finding: Dependent.State
  /// Those of the inputs so far or, from when one has changed, of that one.
  private var inputTraits: Node.Traits = []

  @inline(__always)
  init(from firstInput: Edge?, isDirty: Bool) {
    (nextInput, finding) = (firstInput, isDirty ? .dirty : .clean)
  }

  var mustRun: Bool { finding == .dirty }
  var hasFoundOpenChange: Bool { mustRun && inputTraits.contains(.open) }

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
    if !hasChanged, !mustRun, !input.state.isClean { finding = .check }
    pass(input, hasChanged: hasChanged, in: context)
  }

  /// For a cached input that is dying, or is part of a cycle. Only a run can show whether the dependent still reads it.
  @inline(__always)
  mutating func passUnavailableInput(_ input: Dependent, in context: GraphContext) {
    pass(input, hasChanged: true, in: context)
    inputTraits = []
  }

  @inline(__always)
  private mutating func pass(_ input: Node, hasChanged: Bool, in context: GraphContext) {
    if hasChanged {
      (finding, inputTraits) = (.dirty, input.traits)
      nextInput = context.refreshDepth < Self.deepNesting ? nil : nextInput.unsafelyUnwrapped.nextInput
    } else {
      inputTraits.inherit(from: input.traits)
      nextInput = nextInput.unsafelyUnwrapped.nextInput
    }
  }

  /// Leaves the question open. The scan may not have reached every input, so the former traits stay.
  @inline(__always)
  mutating func suspend(keeping formerTraits: Node.Traits) {
    (finding, inputTraits) = (.check, inputTraits.union(formerTraits))
  }

  /// What a dependent is left with if it is not to run. The caller must hold the graph lock.
  @inline(__always)
  func outcomeWithoutRun(of dependent: Dependent) -> (state: Dependent.State, inputTraits: Node.Traits) {
    let mark: Dependent.State = dependent.markDuringRun.load(ordering: .relaxed)
    return (mark == .clean ? finding : mark, inputTraits)
  }
}
