/// How a collection has changed since its follower last read it.
@usableFromInline
enum CollectionUpdate<Element> {
  /// An element of a set or a dictionary, with what tells it from the others there.
  @usableFromInline typealias Entry = (key: AnyHashable, element: Element)

  case elements([Element])
  case edits([Edit<[Element]>])
  /// The same two for a collection that has no order.
  case entries([Entry])
  case entryEdits([Edit<[Entry]>])
}

/// Turns successive reads of a path to a collection into edits, wherever the writes were edits.
///
/// It need not understand the path. If the value that was read has the very storage of the property that was read last,
/// then it is that property's collection or a view of it, such as `values`. If the same was true the time before, the
/// property's edits in between are the path's.
///
/// It is for one thread at a time.
@usableFromInline
final class CollectionFollower<Source: Collection> {
  @usableFromInline typealias Update = CollectionUpdate<Source.Element>

  enum Contents {
    /// An array, a set, a dictionary or a view of one, which may have edits.
    case stored(Source)
    case gathered([Source.Element])
  }

  private let feed: EditFeed = EditFeed()
  /// The property whose collection the last read gave, if there was one.
  private(set) var terminal: ObjectIdentifier?
  private let unordered: (any UnorderedCollection.Type)? = Source.self as? any UnorderedCollection.Type

  @usableFromInline
  init() {}

  deinit { feed.stop() }

  /// Must be called under the same recording as the read of the path, because going through a lazy collection, or one that
  /// is a class, may read observable properties too.
  func contents(of source: Source) -> Contents {
    unordered != nil || Source.self == [Source.Element].self ? .stored(source) : .gathered(Array(source))
  }

  /// - Parameter recording: That of the read which gave `contents`. It must have kept its last node.
  func update(to contents: Contents, from recording: Recording) -> Update {
    switch contents {
    case .stored(let source): return update(to: source, viewing: recording.last?.node)
    case .gathered(let elements): return .elements(elements)
    }
  }

  /// Catches up with the `terminal`, without reading the path. Nil while another thread is working its value out.
  func update(following node: Node) -> Update? {
    func view<Stored>(of _: Stored.Type) -> Source? {
      (node.collection() as (value: Stored, version: Version)?).map { unsafeBitCast($0.value, to: Source.self) }
    }
    func view<View: UnorderedCollection>(as _: View.Type) -> Source? { view(of: View.Stored.self) }
    let source: Source? = if let unordered { view(as: unordered) } else { view(of: [Source.Element].self) }
    return source.map { update(to: $0, viewing: node) }
  }

  /// Returns true, and leaves the rest to a later update, if the `terminal` is an array that still starts with these elements.
  func skip(_ node: Node, ifItStartsWith elements: [Source.Element]) -> Bool {
    guard let present: (value: [Source.Element], version: Version) = node.collection(),
      elements.sameEnds(as: present.value).start == elements.count
    else { return false }
    forget()
    return true
  }

  /// Makes the next update give the whole collection.
  func forget() {
    _ = edits(of: nil, upTo: nil, count: 0) as [Edit<Source>]?
  }

  private func update(to source: Source, viewing node: Node?) -> Update {
    if let unordered { return update(to: source, viewing: node, as: unordered) }
    let stored: (value: [Source.Element], version: Version)? = node?.collection(sharingStorageWith: source)
    let edits: [Edit<[Source.Element]>]? = edits(of: node, upTo: stored?.version, count: source.count)
    return edits.map(Update.edits) ?? .elements(Array(source))
  }

  private func update<View: UnorderedCollection>(to source: Source, viewing node: Node?, as _: View.Type) -> Update {
    let stored: (value: View.Stored, version: Version)? = node?.collection(sharingStorageWith: source)
    func entries(of collection: View.Stored) -> [Update.Entry] { View.entries(of: collection) as! [Update.Entry] }
    if let edits: [Edit<View.Stored>] = edits(of: node, upTo: stored?.version, count: source.count) {
      let entryEdits: [Edit<[Update.Entry]>] = edits.map { View.visiblePart(of: $0).map(entries) }
      // A key that does not equal itself, as NaN does not, cannot say which entry has left.
      let namesLeavers: Bool = entryEdits.allSatisfy { $0.oldValue?.allSatisfy { $0.key == $0.key } ?? true }
      if namesLeavers { return .entryEdits(entryEdits) }
    }
    // A view is frozen as the one reference that its dictionary is, and has no other way to give both keys and values.
    return .entries(entries(of: unsafeBitCast(source, to: View.Stored.self)))
  }

  /// Nil if the edits are not known. The feed then starts over, if there is a version to start from.
  private func edits<Stored>(of node: Node?, upTo version: Version?, count: Int) -> [Edit<Stored>]? {
    let node: Node? = version == nil ? nil : node
    terminal = node.map(ObjectIdentifier.init)
    if let node, let version, let edits: [BoxedEdit] = feed.takeEdits(of: node, upTo: version) {
      if !edits.isEmpty { Scheduler.withCurrent { $0.releaseLater(value: edits) } }
      return edits.map { $0.edit.typed() }
    }
    // Beyond this many edits, going through the whole collection is no more work.
    feed.restart(on: node, at: version ?? .initial, capacity: count + 1_000)
    return nil
  }
}

extension Node {
  /// The node's value, if it announces its edits. Its object must be alive.
  fileprivate func collection<Stored>() -> (value: Stored, version: Version)? {
    var found: (value: Stored, version: Version)?
    if let property = self as? StoredProperty<Stored>, property.kind == .observed {
      found = (property.value, version)
    } else if let property = self as? AtomicProperty<Stored> {
      property.excludingWrites { found = (property.value, version) }
    } else if traits.contains(.editable), let cache = self as? CachedValue<Stored> {
      found = withGraphLock { cache.state == .running ? nil : cache.value.map { ($0, version) } }
    }
    return found
  }

  /// The same, if `view` is a reference to the same storage.
  fileprivate func collection<Stored, View>(sharingStorageWith view: View) -> (value: Stored, version: Version)? {
    guard let found: (value: Stored, version: Version) = collection(),
      MemoryLayout<View>.size == MemoryLayout<UInt>.size
    else { return nil }
    return unsafeBitCast(found.value, to: UInt.self) == unsafeBitCast(view, to: UInt.self) ? found : nil
  }
}

/// A set, a dictionary or a view of one.
private protocol UnorderedCollection: Collection {
  /// What a property holds, and its edits describe.
  associatedtype Stored

  static func entries(of stored: Stored) -> [CollectionUpdate<Element>.Entry]
  /// Leaves out of an edit what makes no difference to the view.
  static func visiblePart(of edit: Edit<Stored>) -> Edit<Stored>
}

extension UnorderedCollection {
  fileprivate static func visiblePart(of edit: Edit<Stored>) -> Edit<Stored> { edit }
}

extension Set: UnorderedCollection {
  fileprivate static func entries(of set: Set) -> [CollectionUpdate<Element>.Entry] { set.map { ($0, $0) } }
}

extension Dictionary: UnorderedCollection {
  fileprivate static func entries(of all: Self) -> [CollectionUpdate<Element>.Entry] { all.map { ($0.key, $0) } }
}

extension Dictionary.Keys: UnorderedCollection {
  fileprivate static func entries(of all: [Key: Value]) -> [CollectionUpdate<Key>.Entry] { all.keys.map { ($0, $0) } }

  fileprivate static func visiblePart(of edit: Edit<[Key: Value]>) -> Edit<[Key: Value]> {
    guard let old: [Key: Value] = edit.oldValue, let new: [Key: Value] = edit.newValue else { return edit }
    return Edit(
      edit.kind, old: old.filter { new.index(forKey: $0.key) == nil },
      new: new.filter { old.index(forKey: $0.key) == nil })
  }
}

extension Dictionary.Values: UnorderedCollection {
  fileprivate static func entries(of all: [Key: Value]) -> [CollectionUpdate<Value>.Entry] { all.map { ($0, $1) } }
}
