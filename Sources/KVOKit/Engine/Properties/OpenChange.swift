/// A change of one property that lasts longer than a store: a will/did bracket, a mutation in place, a proxy's edit, or
/// the property's part in a batch.
///
/// Changes that overlap make one, which is delivered when the last of them closes. Until then the node has the trait
/// `open`, and paths over it wait. This class owns all the state of that; ``StoredChange`` adds the values.
///
/// A property keeps the object for its next change. It is as thread-safe as the property itself.
@usableFromInline
class OpenChange {
  @usableFromInline
  enum Opening {
    case write
    /// A change that is known to be an edit, so that most observers need no old value.
    case edit
    /// A change that is announced by hand, and may turn out to be an edit.
    case announcement
    /// A change within one that is already open.
    case nested
    /// An edit that is only a part of the change, as one in a batch is.
    case mergedEdit

    /// Whether the change is sure to have stored nothing yet.
    var isFirst: Bool { self != .nested && self != .mergedEdit }
  }

  @usableFromInline
  enum State {
    case closed
    /// The change is just the one that opened it, so if that is an edit it can be delivered as one.
    case single
    /// More has happened, so it will be delivered as a setting.
    case merged
    /// The same, and it stays open until the thread's batch ends.
    case batched
  }

  /// A will/did bracket that is open.
  struct Bracket {
    let site: CallSite
    let edit: AnnouncedEdit?
    /// The property's version when the bracket was opened.
    let version: Version
  }

  @usableFromInline @exclusivity(unchecked) private(set) final var state: State = .closed
  /// How many of the overlapping changes are still open.
  @exclusivity(unchecked) private var depth: Int = 0
  /// That of its latest write in the batch.
  @exclusivity(unchecked) private var provenance: Provenance = Provenance()
  @exclusivity(unchecked) private(set) final var brackets: [Bracket] = []
  @usableFromInline @exclusivity(unchecked) final var staged: StagedEdit = StagedEdit()

  @usableFromInline
  init() {}

  @usableFromInline final var isInBracket: Bool { !brackets.isEmpty }

  /// Whether a direct observer will be told of this change when it closes.
  @usableFromInline
  func isHeard(by observer: Subscription.ID) -> Bool { false }

  /// Takes the staged edit back in the property's storage.
  @usableFromInline
  func undoStagedEdit(of property: Property) {}

  /// Opens one more of the overlapping changes, which the caller must close.
  ///
  /// - Returns: What observers should take it for, and whether it has just joined a batch. In that case the caller must
  ///   also see to it that `leaveBatch` is called at the end of the batch.
  @usableFromInline
  final func open(_ opening: Opening, of property: Property, on scheduler: Scheduler) -> (Opening, joinsBatch: Bool) {
    assert((state == .closed) == (depth == 0))
    let seen: Opening = state == .closed ? opening : .nested
    // The writes inside an announced edit are what carry it out. Anything else inside a change adds to it.
    if state == .closed { state = .single } else if opening != .write { merge() }
    let joinsBatch: Bool = scheduler.openBatches > 0 && state != .batched
    if joinsBatch { state = .batched }
    if state == .batched { provenance = scheduler.provenanceOfWrite }
    depth += joinsBatch ? 2 : 1
    property.traits.insert(.open)
    return (opening == .edit && state != .single ? .mergedEdit : seen, joinsBatch)
  }

  @usableFromInline
  final func merge() {
    assert(state != .closed)
    if state == .single { state = .merged }
  }

  /// - Parameter end: Must close the change once more.
  @usableFromInline
  final func leaveBatch(then end: (Scheduler) -> Void) {
    assert(state == .batched)
    state = .merged
    Scheduler.withCurrent { scheduler in
      scheduler.answering(exchange(&provenance, with: Provenance())) { end(scheduler) }
    }
  }

  /// Closes one of the overlapping changes. If it was the last, this returns the state that the change ended in.
  @usableFromInline
  final func close(of property: Property) -> State? {
    assert(depth > 0)
    depth -= 1
    guard depth == 0 else { return nil }
    assert(brackets.isEmpty && state != .batched)
    property.traits.remove(.open)
    return exchange(&state, with: .closed)
  }

  // MARK: - Brackets

  /// The caller has just opened the change.
  final func pushBracket(at site: CallSite, edit: AnnouncedEdit?, of property: Property, on scheduler: Scheduler) {
    brackets.append(Bracket(site: site, edit: edit, version: property.version))
    property.markDependents(after: .announcement, on: scheduler)
  }

  /// Takes off the innermost bracket, after which the caller must close the change. Nil means that there is none.
  ///
  /// - Returns: The edit that the whole change has turned out to be, if it is one.
  final func popBracket(of property: Property, on scheduler: Scheduler, complete: (AnnouncedEdit) -> Edit<Any>?)
    -> Edit<Any>??
  {
    guard let bracket: Bracket = brackets.popLast() else { return nil }
    if property.version == bracket.version {
      // Nothing was stored, so what has changed lies outside the property, where cached values cannot have seen it.
      property.advanceVersion(on: scheduler)
      property.markDependents(after: .silentStore, on: scheduler)
    }
    guard state == .single, depth == 1, let edit: Edit<Any> = bracket.edit.flatMap(complete) else { return .some(nil) }
    if property.hasFeeds { property.tellFeeds(BoxedEdit(edit), since: bracket.version, isAnnounced: true) }
    return edit
  }
}

/// A collection edit as the opening of a bracket describes it.
package struct AnnouncedEdit {
  /// What is known before the edit.
  let preview: Edit<Any>
  /// The whole edit, given the collection after it; nil if the collection is not as described.
  let complete: (Any) -> Edit<Any>?
}

extension Property {
  /// Nil if the property has never had one.
  @inlinable final var openChange: OpenChange? { unretainedChange?.takeUnretainedValue() }

  /// It lives as long as the property.
  @inlinable @inline(__always)
  final var unretainedChange: Unmanaged<OpenChange>? {
    lazyRareFields.unretained?.assuming(RareFields.self).borrow { $0.change.unretained }
  }

  @usableFromInline
  final func keep(_ change: OpenChange) {
    _ = unsafeDowncast(rareFields, to: RareFields.self).change.storeIfNil(change)
  }
}
