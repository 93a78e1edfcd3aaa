/// What all the bindings to and from one key path of one object share: the ``Revision`` of its value.
final class BoundProperty: Sendable {
  typealias ID = Subscription.ID

  private struct State {
    var revision: Revision?
    /// The path as it was last seen. If it differs now, something other than a binding has written since.
    var path: PathState?
    /// The value at `path`, if that is computed. Only a new value tells its write from one to a sibling field.
    var computedValue: Any?
    /// Whether the revision may stem from a write to something else that the path reads, such as a sibling field.
    var mayBeSideEffect: Bool = false
    var isTarget: Bool = false
    /// The bindings that read from here.
    var outgoing: [OneWayBinding.ID: Weak<OneWayBinding>] = [:]
    var incoming: [OneWayBinding.ID: Weak<OneWayBinding>] = [:]
    /// When a binding last wrote a value here that other bindings were to pass on.
    var lastCopy: StoreTime?
    /// When the writes that are on their way here were last looked for.
    var lastSearch: StoreTime?
  }

  private static let table: ObjectTable<KeyPathShape, Weak<BoundProperty>> = ObjectTable(dropping: { $0.object == nil })

  let id: ID = Subscription.nextID()
  private let state: Locked<State> = Locked(State())
  private let isPlainData: Bool
  private let endsInField: Bool

  private init(_ shape: KeyPathShape) {
    isPlainData = ValueLayout.of(type(of: shape.keyPath).valueType).isPlainData
    endsInField = !shape.hidesItsEnd && shape.lastAccessor == nil
  }

  static func shared(for keyPath: AnyKeyPath, of object: AnyObject) -> BoundProperty {
    let shape = KeyPathShape(keyPath)
    return table.update(shape, of: object) { entry in
      if let known: BoundProperty = entry?.object { return known }
      let property = BoundProperty(shape)
      entry = Weak(property)
      return property
    }
  }

  // MARK: - The bindings that meet here

  var outgoingBindings: [OneWayBinding] {
    state.withLock { $0.outgoing }.sorted { $0.key < $1.key }.compactMap(\.value.object)
  }

  func addIncoming(_ binding: OneWayBinding) {
    state.withLock { ($0.isTarget, $0.incoming[binding.id]) = (true, Weak(binding)) }
  }

  func removeIncoming(_ id: OneWayBinding.ID) {
    state.withLock { $0.incoming[id] = nil }
  }

  /// - Parameter path: The path as it is now. Writes made before the first binding reads from here are not passed on.
  func addOutgoing(_ binding: OneWayBinding, value: some Any, path: PathState) {
    update { state in
      if state.outgoing.isEmpty { remember(value, path, in: &state) }
      state.outgoing[binding.id] = Weak(binding)
    }
  }

  func removeOutgoing(_ id: OneWayBinding.ID) {
    state.withLock { $0.outgoing[id] = nil }
  }

  // MARK: - Reading

  /// The revision of the value that was just read, which is a new one if it was written from outside.
  ///
  /// Nil if nothing has written to the property since it was bound.
  @discardableResult
  func revision(of value: some Any, at path: PathState) -> (revision: Revision, mayBeSideEffect: Bool)? {
    let (isWritten, seen): (Bool?, PathState?) = wasWritten(value, at: path)
    return update { state in
      if path.wasWritten(since: state.path) {
        // If another thread has been here meanwhile, the comparison was with an outdated value.
        if isWritten != false || state.path?.wasWritten(since: seen) == true {
          state.revision = Revision(
            writtenTo: id, at: path.timeOfLastWrite(since: state.path),
            isRestored: path.wasOnlyRestored(since: state.path))
          state.mayBeSideEffect = isWritten != true
        }
        remember(value, path, in: &state)
      }
      return state.revision.map { ($0, state.mayBeSideEffect) }
    }
  }

  /// Whether the property has been assigned, or has a new value, since it was last seen. Nil if there is no telling.
  private func wasWritten<Value>(_ value: Value, at path: PathState) -> (answer: Bool?, since: PathState?) {
    let (seen, former): (PathState?, Any?) = state.withLock { ($0.path, $0.computedValue) }
    guard path.wasWritten(since: seen) else { return (false, seen) }
    if path.isStored { return (!path.hasSameEnd(as: seen), seen) }
    return (former.flatMap { $0 as? Value }.flatMap { valuesDiffer($0, value) }, seen)
  }

  // MARK: - Writing

  /// Whether a binding may write a value of this revision here.
  ///
  /// An outside write whose notification is still waiting counts too, or an older value would overwrite it.
  func accepts<Root: AnyObject, Value>(
    _ revision: Revision, mayBeSideEffect: Bool, for keyPath: KeyPath<Root, Value>, of root: Root
  ) -> Bool {
    guard revision.author != id else { return false }
    // Undo has given both sides the values that they had, which converting one of them need not give.
    if revision.isRestored, PathState.read(keyPath, of: root).state.isRestored { return false }
    if hasOutgoing {
      let (value, path): (Value, PathState) = PathState.read(keyPath, of: root)
      if wasWritten(value, at: path).answer == true {
        update { state in
          // A real write beats a mere side effect, even if it came first.
          let time: StoreTime = mayBeSideEffect ? path.readTime : path.timeOfLastWrite(since: state.path)
          let isRestored: Bool = path.wasOnlyRestored(since: state.path)
          (state.revision, state.mayBeSideEffect) = (Revision(writtenTo: id, at: time, isRestored: isRestored), false)
          remember(value, path, in: &state)
        }
      }
    }
    return state.withLock { revision.isNewer(than: $0.revision) }
  }

  /// Writes a value for a binding.
  ///
  /// - Returns: Whether the caller must run the outgoing bindings, because the setter stored nothing to notify them.
  func write<Root: AnyObject, Value>(
    _ value: Value, as revision: Revision, mayBeSideEffect: Bool, to keyPath: ReferenceWritableKeyPath<Root, Value>,
    of root: Root
  ) -> Bool {
    guard hasOutgoing else {
      state.withLock { $0.revision = revision }
      assigningInOneStep(to: keyPath, of: root) { root[keyPath: keyPath] = value }
      return false
    }
    // The batch keeps observers back until the setter and its `didSet` are done and the revision has been noted.
    return withBatchedChanges { assigningInOneStep(to: keyPath, of: root, writeAndNote) }

    func writeAndNote() -> Bool {
      let before: PathState = PathState.read(keyPath, of: root).state
      root[keyPath: keyPath] = value
      let (stored, after): (Value, PathState) = PathState.read(keyPath, of: root)
      let differs: Bool? = valuesDiffer(value, stored) ?? (value is any Equatable ? false : nil)
      let isSilent: Bool = !after.wasWritten(since: before)
      // Nothing tells whether the setter took the value, so the property keeps the revision that it has.
      if isSilent, differs == nil { return false }

      let correction: Revision? = differs ?? after.wasRewritten(since: before) ? revision.corrected(by: id) : nil
      update { state in
        (state.revision, state.mayBeSideEffect) = (correction ?? revision, mayBeSideEffect)
        state.lastCopy = after.readTime
        remember(stored, after, in: &state)
      }
      return isSilent
    }
  }

  // MARK: - Writes that are on their way

  /// Whether a binding has passed an older value through here while the write of this revision was waiting.
  func wasCopiedToInVain(before revision: Revision) -> Bool {
    state.withLock { $0.lastCopy?.isAfter(revision.time) == true && revision.time.isAfter($0.revision?.time) }
  }

  /// Whether any thread may read the property.
  var isShared: Bool { state.withLock { $0.path?.isShared == true } }

  /// The bindings that write here and whose sources this thread may read, unless a search has asked for them since `time`.
  func incomingBindings(unlessSearchedSince time: StoreTime, now: StoreTime) -> [OneWayBinding] {
    let (incoming, isConfined): ([OneWayBinding.ID: Weak<OneWayBinding>], Bool) = state.withLock { state in
      guard state.lastSearch?.isAfter(time) != true else { return ([:], false) }
      state.lastSearch = now
      return (state.incoming, state.path?.isConfined == true)
    }
    return incoming.sorted { $0.key < $1.key }.compactMap(\.value.object).filter { isConfined || $0.source.isShared }
  }

  /// When the outside write was made that the value at `path` stems from, whether or not a binding has seen it yet.
  func timeOfWrite(of value: some Any, at path: PathState) -> StoreTime? {
    let (isWritten, seen): (Bool?, PathState?) = wasWritten(value, at: path)
    return isWritten == false ? state.withLock { $0.revision?.time } : path.timeOfLastWrite(since: seen)
  }

  // MARK: - The state

  private var hasOutgoing: Bool { state.withLock { !$0.outgoing.isEmpty } }

  /// Like `withLock`, but releases what was remembered outside the lock, since its `deinit` is the user's.
  private func update<Result>(_ body: (inout State) -> Result) -> Result {
    let (former, result): ((Any?, PathState?), Result) = state.withLock { (($0.computedValue, $0.path), body(&$0)) }
    extendLifetime(former)
    return result
  }

  private func remember(_ value: some Any, _ path: PathState, in state: inout State) {
    state.path = path
    // What a getter makes may refer to the bound object, and keeping it would retain that. So objects are kept only
    // where there is a write from the other side to protect, and a comparison is likely to tell something.
    let mayKeep: Bool = isPlainData || (state.isTarget && (endsInField || value is any Equatable))
    state.computedValue = mayKeep && !path.isStored ? .some(value) : .none
  }
}
