import Foundation
import KVOKitArchiving
import Testing

private class Item: Archivable, Hashable {
  struct Slot: Codable {
    var weight: Int
    var item: Item?
  }

  struct Bookmark: Codable {
    weak var item: Item?
  }

  let id: UUID
  let style = Style()
  let origins: [Bookmark]
  @Observed var text = ""
  @Observed var note: String?
  @Observed var children: [Item] = []
  @Observed var numbers: [Int] = []
  @Observed var members: Set<Item> = []
  @Observed var byKey: [Int: Item] = [:]
  @Observed var slots: [Slot] = []
  @Observed var bookmarks: [Bookmark] = []
  @Observed var isHovered = false
  @ObservedWeak var friend: Item?
  @ObservedAtomic var log: [Int] = []
  @ObservedManually var manual: [Item] = []
  @Arranged(\Item.children, where: { _, child in child.numbers.count % 2 == 0 }) var even: [Item]

  required init() { (id, origins) = (UUID(), []) }
  init(madeFrom origin: Item) { (id, origins) = (UUID(), [Bookmark(item: origin)]) }

  static func == (lhs: Item, rhs: Item) -> Bool { lhs.id == rhs.id }
  func hash(into hasher: inout Hasher) { hasher.combine(id) }

  var held: [Item] { children + members + byKey.values + slots.compactMap(\.item) + manual }

  var reachable: [Item] {
    var (found, seen) = ([self], Set([ObjectIdentifier(self)]))
    var position = 0
    while position < found.count {
      found += found[position].held.filter { seen.insert(ObjectIdentifier($0)).inserted }
      position += 1
    }
    return found
  }

  /// All that a replica should have, worked out without an archiver. An object that was doubled would have two lines.
  var summary: [String] {
    let all = reachable
    func name(_ item: Item?) -> String { all.first { $0 === item }.map { String($0.id.uuidString.prefix(8)) } ?? "-" }
    return all.map { item in
      """
      \(name(item)) \(type(of: item)) \(Array(item.text.utf8)) \(item.note ?? "-") \(item.children.map(name)) \(item.numbers) \
      \(item.members.map(name).sorted()) \(item.byKey.map { "\($0):\(name($1))" }.sorted()) \
      \(item.slots.map { "\($0.weight):\(name($0.item))" }) \(item.bookmarks.map { name($0.item) }) \(name(item.friend)) \
      \(item.origins.map { name($0.item) }) \(item.log) \(item.manual.map(name)) \(item.even.map(name)) \(item.style.width) \(item.members.allSatisfy(item.members.contains))
      """
    }.sorted()
  }

  func dismantle() {
    (children, members, byKey, slots, manual) = ([], [], [:], [], [])
  }
}

private final class Special: Item {}

private final class Editor {
  var random: SeededGenerator
  let root = Item()
  /// Those that have left too, since they are edited meanwhile and may come back.
  var items: [Item]

  init(seed: UInt64) {
    (random, items) = (SeededGenerator(state: seed), [root])
  }

  func anyItem() -> Item {
    guard items.count < 10, random.below(3) == 0 else { return items[random.below(items.count)] }
    items.append(random.below(3) == 0 ? Special() : Item(madeFrom: items[random.below(items.count)]))
    return items[items.count - 1]
  }

  func edit() {
    let (item, other, number) = (random.below(3) == 0 ? root : anyItem(), anyItem(), random.below(4))
    let (children, numbers) = (item.mutableArrayValue(for: \.children), item.mutableArrayValue(for: \.numbers))
    switch random.below(26) {
    case 0: item.children.append(other)
    case 1: children.insert(other, at: random.below(children.count + 1))
    case 2, 3: if !children.isEmpty { children.remove(at: random.below(children.count)) }
    case 4: item.children = item.children.shuffled(using: &random).dropLast(number / 2)
    case 5: if !children.isEmpty { children[random.below(children.count)] = other }
    case 6: if children.count > 1 { children.swapAt(0, random.below(children.count)) }
    case 7: numbers.insert(contentsOf: [number, 9], at: random.below(numbers.count + 1))
    case 8: item.numbers = item.numbers.filter { $0 != number }.map { $0 == 9 ? number : $0 }
    case 9: item.members.formSymmetricDifference([other])
    case 10: item.mutableSetValue(for: \.members).insert(other)
    case 11: item.mutableSetValue(for: \.members).remove(other)
    case 12: item.byKey[number] = random.below(2) == 0 ? nil : other
    case 13: item.mutableDictionaryValue(for: \.byKey)[number] = random.below(2) == 0 ? nil : other
    case 14: item.slots = item.slots.suffix(number) + [Item.Slot(weight: number, item: other)]
    case 15: if !item.slots.isEmpty { item.slots[0].item = nil }
    case 16: item.bookmarks = item.bookmarks.suffix(number) + [Item.Bookmark(item: other)]
    case 17: item.friend = number == 0 ? nil : other
    case 18: item.log = item.log.suffix(number) + [number]
    case 19:
      item.willChangeValue(for: \.manual)
      item.manual = item.manual.suffix(number / 2) + (number % 2 == 0 ? [] : [other])
      item.didChangeValue(for: \.manual)
    case 20:
      let place = item.text.index(item.text.startIndex, offsetBy: random.below(item.text.count + 1))
      item.text.replaceSubrange(
        place..<(number == 0 ? item.text.endIndex : place), with: ["é", "èèèèèèèèèèèèèè", "\u{301}👩‍👩‍👧"][random.below(3)])
    case 21: item.note = number == 0 ? nil : (item.note ?? "a note that is long enough for an edit") + "!"
    case 22: item.style.width = number
    case 23: item.isHovered.toggle()
    case 24: item.children = []
    default: withBatchedChanges { for _ in 0..<number * 2 { edit() } }
    }
  }
}

/// Gives tags other hash values, each while it is out of every set, as a valid program must.
private final class Renamer {
  var random: SeededGenerator
  let root = Catalog()
  let tags = (0..<12).map { Tag("\($0)") }
  var catalogs: [Catalog]

  init(seed: UInt64) {
    (random, catalogs) = (SeededGenerator(state: seed), [root])
    root.list = Array(tags.prefix(6))
  }

  func put(_ tag: Tag, in catalog: Catalog, at place: Int) {
    let usesProxy = random.below(2) == 0
    switch place {
    case 0: if usesProxy { catalog.mutableSetValue(for: \.set).insert(tag) } else { catalog.set.insert(tag) }
    case 1:
      let number = random.below(3)
      if usesProxy { catalog.mutableDictionaryValue(for: \.counts)[tag] = number } else { catalog.counts[tag] = number }
    case 2: catalog.shelves[0].tags.insert(tag)
    case 3: catalog.optional = (catalog.optional ?? []).union([tag])
    case 4: catalog.groups["a", default: []].insert(tag)
    default: catalog.labels.insert(Catalog.Label(tag: tag))
    }
  }

  /// Returns whether it was there.
  func take(_ tag: Tag, from catalog: Catalog, at place: Int) -> Bool {
    guard catalog.places[place].contains(where: { $0 === tag }) else { return false }
    let usesProxy = random.below(2) == 0
    switch place {
    case 0: if usesProxy { catalog.mutableSetValue(for: \.set).remove(tag) } else { catalog.set.remove(tag) }
    case 1: if usesProxy { catalog.mutableDictionaryValue(for: \.counts)[tag] = nil } else { catalog.counts[tag] = nil }
    case 2: catalog.shelves[0].tags.remove(tag)
    case 3: catalog.optional?.remove(tag)
    case 4: catalog.groups["a"]?.remove(tag)
    default: catalog.labels.remove(Catalog.Label(tag: tag))
    }
    return true
  }

  func edit() {
    let (tag, catalog) = (tags[random.below(tags.count)], catalogs[random.below(catalogs.count)])
    switch random.below(10) {
    case 0..<5: put(tag, in: catalog, at: random.below(8) % 6)
    case 5: _ = take(tag, from: catalog, at: random.below(6))
    case 6 where catalogs.count < 3:
      catalogs.append(make { $0.set = [tag] })
      root.annexes.append(catalogs[catalogs.count - 1])
    default:
      let places = catalogs.flatMap { catalog in
        (0..<6).filter { take(tag, from: catalog, at: $0) }.map { (catalog, $0) }
      }
      // There are few names, so a tag often becomes equal to another.
      switch random.below(5) {
      case 0: tag.name = "\(random.below(4))"
      case 1: tag.word.text = "\(random.below(2))"
      case 2: tag.word.forms = random.below(2) == 0 ? [] : [make { $0.text = "\(random.below(2))" }]
      case 3: tag.word.mutableSetValue(for: \.forms).insert(make { $0.text = "\(random.below(3))" })
      default: tag.synonyms = random.below(2) == 0 ? [] : [make { $0.text = "\(random.below(2))" }]
      }
      for (catalog, place) in places where random.below(4) > 0 { put(tag, in: catalog, at: place) }
    }
  }
}

struct RandomReplicaTests {
  @Test(arguments: seeds(200))
  func aReplicaFindsMembersWhoseHashValuesChange(seed: UInt64) throws {
    let renamer = Renamer(seed: seed)
    let link = try Link(renamer.root)
    for step in 0..<40 {
      if renamer.random.below(4) == 0 {
        renamer.edit()
      } else {
        withBatchedChanges { for _ in 0...renamer.random.below(5) { renamer.edit() } }
      }
      try link.sync()
      try #require(link.copy.summary == renamer.root.summary, "step \(step)")
    }
    #expect(try Archiver().unarchive(Catalog.self, from: link.feed.archive()).summary == renamer.root.summary)
  }

  @Test(arguments: seeds(100))
  func aReplicaFollowsARandomEditor(seed: UInt64) throws {
    struct Abandoned: Error {}
    let (editor, archiver) = (Editor(seed: seed), Archiver(subclasses: [Special.self]))
    let history = UndoHistory(of: editor.root)
    // An earlier handler leaves the objects further on than the change set that the feed is told of.
    var echoes = 0
    let echo = try archiver.patches(of: editor.root) { _ in
      guard echoes > 0 else { return }
      echoes -= 1
      editor.edit()
    }
    let link = try Link(editor.root, archiver, ignoring: [\Item.isHovered])
    var late: Replica<Item>?

    func sync() throws {
      for patch in try link.sync() { try late?.apply(patch) }
    }

    for step in 0..<50 {
      switch editor.random.below(14) {
      case 0, 1: history.undo()
      case 2: history.redo()
      case 3: withBatchedChanges { for _ in 0..<5 { editor.edit() } }
      case 4:
        try? history.perform("Abandoned") {
          editor.edit()
          throw Abandoned()
        }
      case 5:
        echoes = 2
        editor.edit()
      case 6 where late == nil:
        try withBatchedChanges {
          editor.edit()
          let start = try link.feed.archive()
          try sync()
          late = try archiver.replica(of: Item.self, from: start)
          editor.edit()
        }
      default: editor.edit()
      }
      guard step == 49 || editor.random.below(3) > 0 else { continue }
      try sync()
      let expected = editor.root.summary
      try #require(link.copy.summary == expected, "step \(step)")
      try #require(late?.root.summary ?? expected == expected, "step \(step)")
      checkInvariants(editor.items + link.copy.reachable)
    }

    let loaded = try archiver.unarchive(Item.self, from: archiver.archive(editor.root))
    #expect(loaded.summary == editor.root.summary)
    #expect(try link.feed.archive().text.ranges(of: "$id").count == 2 * editor.root.reachable.count)
    echo.invalidate()
    for item in editor.items + link.copy.reachable + loaded.reachable + (late?.root.reachable ?? []) {
      item.dismantle()
    }
  }
}
