/// The source of a computed property that is announced by hand.
///
/// Such a property has no wrapper to keep it, so it is found by object and key path in a table, and lives only while
/// something is linked to it or a change of it is open. Reading it is the only way to its value: all its observers are
/// derived.
final class KeyedSource: Source, @unchecked Sendable {
  private final class Entry {
    let source: Weak<KeyedSource>

    init(_ source: KeyedSource) {
      self.source = Weak(source)
    }

    /// An entry whose source still lives is dropped only when its object has died.
    deinit {
      source.object?.observers.close()
      source.object?.selfWhileOpen = nil
    }
  }

  private static let table: ObjectTable<KeyPathShape, Entry> = ObjectTable(dropping: { $0.source.object == nil })

  private var selfWhileOpen: KeyedSource?

  static func all(of owner: AnyObject) -> [KeyedSource] {
    table.entries(of: owner).compactMap(\.source.object)
  }

  static func existing(for keyPath: KeyPathShape, of owner: AnyObject) -> KeyedSource? {
    table.entry(for: keyPath, of: owner)?.source.object
  }

  static func make(for keyPath: KeyPathShape, of owner: AnyObject) -> KeyedSource {
    existing(for: keyPath, of: owner)
      ?? table.update(keyPath, of: owner) { entry in
        if let source: KeyedSource = entry?.source.object { return source }
        let source: KeyedSource = KeyedSource(.keyed).identified(as: Identity(computed: keyPath, of: owner))
        entry = Entry(source)
        return source
      }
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
