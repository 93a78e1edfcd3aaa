/// The source of a computed property that is announced by hand.
///
/// Such a property has no wrapper to keep it, so it is found by object and key path in a table, and lives only while
/// something is linked to it or a change of it is open. Reading it is the only way to its value: all its observers are
/// derived.
final class KeyedSource: Source, @unchecked Sendable {
  private final class Entry {
    let keyPath: KeyPathShape
    let source: Weak<KeyedSource>

    init(_ keyPath: KeyPathShape, _ source: KeyedSource) {
      self.keyPath = keyPath
      self.source = Weak(source)
    }

    /// An entry whose source still lives is dropped only when its object has died.
    deinit {
      source.object?.observers.close()
      source.object?.selfWhileOpen = nil
    }
  }

  private static let table: ObjectTable<Entry> = ObjectTable()

  private var selfWhileOpen: KeyedSource?

  static func all(of owner: AnyObject) -> [KeyedSource] {
    table.entries(of: owner).compactMap(\.source.object)
  }

  static func existing(for keyPath: KeyPathShape, of owner: AnyObject) -> KeyedSource? {
    find(keyPath, in: table.entries(of: owner))
  }

  static func make(for keyPath: KeyPathShape, of owner: AnyObject) -> KeyedSource {
    existing(for: keyPath, of: owner)
      ?? table.update(owner) { entries in
        if let source: KeyedSource = find(keyPath, in: entries) { return source }
        let source: KeyedSource = KeyedSource(.keyed).identified(as: Identity(computed: keyPath, of: owner))
        entries = entries.filter { $0.source.object != nil } + [Entry(keyPath, source)]
        return source
      }
  }

  private static func find(_ keyPath: KeyPathShape, in entries: [Entry]) -> KeyedSource? {
    entries.lazy.filter { $0.keyPath.isEquivalent(to: keyPath) }.compactMap(\.source.object).first
  }

  override func beginAnnouncement(_ announcement: Announcement, of owner: AnyObject, on scheduler: Scheduler) {
    selfWhileOpen = self
    super.beginAnnouncement(announcement, of: owner, on: scheduler)
  }

  override func endAnnouncement(
    of owner: AnyObject, on scheduler: Scheduler, steps: (Announcement) -> ErasedSteps?
  ) -> Bool {
    if announcements.count == 1 { selfWhileOpen = nil }
    return super.endAnnouncement(of: owner, on: scheduler, steps: steps)
  }
}
