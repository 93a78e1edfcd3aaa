/// What all the bindings to and from one key path of one object share: the ``Revision`` of its value.
final class BoundProperty: Sendable {
  typealias ID = Subscription.ID

  private struct State {
    var revision: Revision?
    /// The path as it was at that revision. If it differs now, something other than a binding has written since.
    var path: PathState?
    /// The value at that revision, kept only if the path is computed and a binding writes to it.
    var computedValue: (any Equatable)?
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

  static func shared(for keyPath: AnyKeyPath, of object: AnyObject) -> BoundProperty {
    table.update(KeyPathShape(keyPath), of: object) { entry in
      if let known: BoundProperty = entry?.object { return known }
      let property = BoundProperty()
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
      if state.outgoing.isEmpty { Self.remember(value, path, in: &state) }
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
  func revision(of value: some Any, at path: PathState) -> (revision: Revision, mayBeSideEffect: Bool)? {
    let isCertain: Bool = isCertainlyWritten(value, at: path)
    return update { state in
      if path.wasWritten(since: state.path) {
        state.revision = Revision(
          writtenTo: id, at: path.timeOfLastWrite(since: state.path),
          isRestored: path.wasOnlyRestored(since: state.path))
        state.mayBeSideEffect = !isCertain
        Self.remember(value, path, in: &state)
      }
      return state.revision.map { ($0, state.mayBeSideEffect) }
    }
  }

  /// Whether a store to what the path reads was a write of this value. For a computed path only a new value shows that.
  private func isCertainlyWritten(_ value: some Any, at path: PathState) -> Bool {
    path.isStored || state.withLock { $0.computedValue }?.differs(from: value) == true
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
      if state.withLock({ path.wasWritten(since: $0.path) }), isCertainlyWritten(value, at: path) {
        update { state in
          // A real write beats a mere side effect, even if it came first.
          let time: StoreTime = mayBeSideEffect ? path.readTime : path.timeOfLastWrite(since: state.path)
          let isRestored: Bool = path.wasOnlyRestored(since: state.path)
          (state.revision, state.mayBeSideEffect) = (Revision(writtenTo: id, at: time, isRestored: isRestored), false)
          Self.remember(value, path, in: &state)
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
      let differs: Bool? = (value as? any Equatable)?.differs(from: stored)
      let isSilent: Bool = !after.wasWritten(since: before)
      // Nothing tells whether the setter took the value, so the property keeps the revision that it has.
      if isSilent, differs == nil { return false }

      let correction: Revision? = differs ?? after.wasRewritten(since: before) ? revision.corrected(by: id) : nil
      update { state in
        (state.revision, state.mayBeSideEffect) = (correction ?? revision, mayBeSideEffect)
        state.lastCopy = after.readTime
        Self.remember(stored, after, in: &state)
      }
      return isSilent
    }
  }

  // MARK: - Writes that are on their way

  /// Whether a binding has passed an older value through here while the write of this revision was waiting.
  func wasCopiedToInVain(before revision: Revision) -> Bool {
    state.withLock { $0.lastCopy?.isAfter(revision.time) == true && revision.time.isAfter($0.revision?.time) }
  }

  /// The bindings that write here, unless a search has asked for them since `time`, or other threads may be using them.
  func incomingBindings(unlessSearchedSince time: StoreTime, now: StoreTime) -> [OneWayBinding] {
    let incoming: [OneWayBinding.ID: Weak<OneWayBinding>] = state.withLock { state in
      guard state.path?.isConfined == true, state.lastSearch?.isAfter(time) != true else { return [:] }
      state.lastSearch = now
      return state.incoming
    }
    return incoming.sorted { $0.key < $1.key }.compactMap(\.value.object)
  }

  /// When the outside write was made that the value at `path` stems from, whether or not a binding has seen it yet.
  func timeOfWrite(at path: PathState) -> StoreTime? {
    state.withLock { path.wasWritten(since: $0.path) ? path.timeOfLastWrite(since: $0.path) : $0.revision?.time }
  }

  // MARK: - The state

  private var hasOutgoing: Bool { state.withLock { !$0.outgoing.isEmpty } }

  /// Like `withLock`, but releases the value that was remembered outside the lock, since its `deinit` is the user's.
  private func update<Result>(_ body: (inout State) -> Result) -> Result {
    let (formerValue, result): ((any Equatable)?, Result) = state.withLock { ($0.computedValue, body(&$0)) }
    extendLifetime(formerValue)
    return result
  }

  private static func remember(_ value: some Any, _ path: PathState, in state: inout State) {
    state.path = path
    state.computedValue = state.isTarget && !path.isStored ? value as? any Equatable : nil
  }
}

extension Equatable {
  /// Like `!=`, except that a NaN does not differ from a NaN.
  fileprivate func differs(from other: Any) -> Bool {
    guard let other = other as? Self else { return true }
    return self != other && (self == self || other == other)
  }
}
