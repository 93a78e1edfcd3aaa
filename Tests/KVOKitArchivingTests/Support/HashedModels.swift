import KVOKitArchiving

final class Word: Archivable, Hashable {
  @Observed var text = ""
  @Observed var forms: Set<Word> = []

  static func == (one: Word, other: Word) -> Bool { one.text == other.text }
  func hash(into hasher: inout Hasher) { hasher.combine(text) }
}

/// It is hashed by a value and by a set of objects, both its own and through a link.
final class Tag: Archivable, Hashable {
  let word = Word()
  @Observed var name = ""
  @Observed var synonyms: Set<Word> = []

  init() {}
  init(_ name: String) { self.name = name }

  var summary: String { "\(name)/\(word.text)/\(word.forms.map(\.text).sorted())/\(synonyms.map(\.text).sorted())" }

  static func == (one: Tag, other: Tag) -> Bool { one.summary == other.summary }
  func hash(into hasher: inout Hasher) { hasher.combine(summary) }
}

final class Catalog: Archivable {
  struct Shelf: Codable { var tags: Set<Tag> = [] }
  struct Label: Codable, Hashable { var tag: Tag }

  @Observed var list: [Tag] = []
  @Observed var set: Set<Tag> = []
  @Observed var counts: [Tag: Int] = [:]
  @Observed var shelves = [Shelf()]
  @Observed var optional: Set<Tag>?
  @Observed var groups: [String: Set<Tag>] = [:]
  @Observed var labels: Set<Label> = []
  @Observed var annexes: [Catalog] = []

  var places: [[Tag]] {
    [
      Array(set), Array(counts.keys), Array(shelves[0].tags), Array(optional ?? []), Array(groups["a"] ?? []),
      labels.map(\.tag),
    ]
  }

  /// It lists only what a look-up finds.
  var summary: [[String]] {
    func found(in set: Set<Tag>?) -> [String] {
      set.map { set in Array(set).filter(set.contains).map(\.summary) } ?? []
    }
    let lists: [[String]] = [
      found(in: set), found(in: shelves[0].tags), found(in: optional), found(in: groups["a"]),
      counts.keys.map { "\($0.summary):\(counts[$0] ?? -1)" }, Array(labels).filter(labels.contains).map(\.tag.summary),
    ]
    return lists.map { $0.sorted() } + [places.map { "\($0.count)" }] + annexes.flatMap(\.summary)
  }
}
