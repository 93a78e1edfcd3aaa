/// A live view of an observed set, whose edits tell observers which members came and went.
///
/// Each method notifies once. For an ``ObservedAtomic`` property each edit is atomic, so the members are hashed and
/// compared under its lock. The proxy retains its object.
public struct SetProxy<Root: AnyObject, Element: Hashable>: Sequence {
  private let access: CollectionAccess<Root, Set<Element>>

  package init(_ root: Root, _ keyPath: ReferenceWritableKeyPath<Root, Set<Element>>) {
    access = CollectionAccess(root, keyPath)
  }

  /// The current number of members.
  public var count: Int { access.value.count }
  /// Whether the set has no members.
  public var isEmpty: Bool { access.value.isEmpty }

  /// Whether `member` is in the set.
  ///
  /// - Complexity: O(1)
  public func contains(_ member: Element) -> Bool {
    access.value.contains(member)
  }

  /// Iterates over the members as they are now, whatever is edited meanwhile.
  public func makeIterator() -> Set<Element>.Iterator {
    access.value.makeIterator()
  }

  /// Adds a member unless an equal one is there. Returns what `Set.insert(_:)` does.
  @discardableResult
  public func insert(_ member: Element) -> (inserted: Bool, memberAfterInsert: Element) {
    var existing: Element?
    access.edit { set in
      existing = set.firstIndex(of: member).map { set[$0] }
      return set.edit(.union, using: [member])
    }
    return (existing == nil, existing ?? member)
  }

  /// Removes a member, and returns it if it was there.
  @discardableResult
  public func remove(_ member: Element) -> Element? {
    mutate(.minus, using: [member])?.first
  }

  /// Adds members. Observers hear an insertion of those that were absent.
  public func formUnion(_ others: some Sequence<Element>) {
    mutate(.union, using: Set(others))
  }

  /// Removes members. Observers hear a removal of those that were there.
  public func subtract(_ others: some Sequence<Element>) {
    mutate(.minus, using: Set(others))
  }

  /// Keeps only the members that are also among `others`. Observers hear a removal of the rest.
  public func formIntersection(_ others: some Sequence<Element>) {
    mutate(.intersect, using: Set(others))
  }

  /// Makes the set equal to `others`. Observers hear a replacement of the members that go by those that come.
  public func replace(with others: some Sequence<Element>) {
    mutate(.set, using: Set(others))
  }

  /// Removes every member.
  public func removeAll() {
    mutate(.intersect, using: [])
  }

  /// Returns the members that went.
  @discardableResult
  private func mutate(_ mutation: SetMutation, using others: Set<Element>) -> Set<Element>? {
    var removed: Set<Element>?
    access.edit { set in
      let edit: Edit<Set<Element>> = set.edit(mutation, using: others)
      removed = edit.oldValue
      return edit
    }
    return removed
  }
}

// Unchecked for the same reason as `ArrayProxy`.
extension SetProxy: @unchecked Sendable where Root: SharedObservable, Element: Sendable {}

extension KeyValueObservable {
  /// Returns a live view of a set property, whose edits reach observers as insertions, removals and replacements.
  ///
  /// If the path does not end in an ``Observed`` or ``ObservedAtomic`` property, each edit is a plain assignment.
  public func mutableSetValue<Element>(
    for keyPath: ReferenceWritableKeyPath<Self, Set<Element>>
  ) -> SetProxy<Self, Element> {
    SetProxy(self, keyPath)
  }
}
