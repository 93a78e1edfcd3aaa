import Foundation
import KVOKitArchiving
import Testing

struct BadInputTests {
  private func load(objects: String) -> ArchiveError? {
    let text = #"{"format":1,"version":1,"objects":[\#(objects)]}"#
    return failure { try Archiver.drawings.unarchive(Drawing.self, from: Data(text)) }
  }

  @Test func anErrorSaysWhereAndWhy() {
    let root = #"{"$class":"Drawing","$id":0"#
    #expect(
      load(objects: root + #","shapes":[4]}"#)?.description == "Drawing.shapes of object 0: There is no object 4.")
    #expect(
      load(objects: root + #","shapes":[0]}"#)?.description
        == "Drawing.shapes of object 0: Object 0 is of class Drawing, not Shape.")
    let wrong = load(objects: root + #","layers":[{"title":1}]}"#)
    #expect(wrong?.kind == .wrongType && wrong?.description.hasSuffix("(at .objects[0].layers[0].title)") == true)
    #expect(load(objects: root + "}," + root + "}")?.description == "Two objects have the number 0.")
    #expect(load(objects: "")?.description == "There is no object 0.")
    #expect(load(objects: root + ",!}")?.description.contains("63") == true)
  }

  @Test(arguments: [
    ("", ArchiveError.Kind.damaged), ("[]", .damaged), ("{}", .damaged), (#"{"format":2}"#, .newerFormat),
  ])
  func whatIsNoArchiveIsRefused(text: String, kind: ArchiveError.Kind) {
    #expect(failure { try Archiver().unarchive(Style.self, from: Data(text)) }?.kind == kind)
  }

  @Test func whatIsPastALimitIsRefused() async throws {
    let size = 1 << 30 + 1
    let huge = Data(bytesNoCopy: try #require(calloc(size, 1)), count: size, deallocator: .free)
    #expect(failure { try Archiver().unarchive(Style.self, from: huge) }?.kind == .tooLarge)

    struct Tree: Codable {
      var branches: [Tree] = []
      init(depth: Int) { for _ in 0..<depth { branches = [self] } }
    }
    let kinds = try await onSmallStack {
      [
        failure { try Archiver().unarchive(Style.self, from: Data(String(repeating: "[", count: 100_000))) }?.kind,
        failure { try Archiver().archive(Box(Tree(depth: 62))) }?.kind,
        failure { try Archiver().unarchive(Box<Tree>.self, from: Archiver().archive(Box(Tree(depth: 61)))) }?.kind,
      ]
    }
    #expect(kinds == [.tooLarge, .tooLarge, nil])
    let brackets = String(repeating: "\\\"[{", count: 200)
    #expect(try Archiver().unarchive(Box<String>.self, from: Archiver().archive(Box(brackets))).value == brackets)
  }

  @Test(arguments: [
    #"[],[["edit",0,"numbers",[["remove",[[2,1]]]]]],[]"#,
    #"[],[["edit",0,"numbers",[["remove",[[0,2]]],["replace",[[0,1]],[1]]]]],[]"#,
    #"[],[["edit",0,"numbers",[["insert",[[1,1],[0,1]],[1,2]]]]],[]"#,
    #"[],[["edit",0,"numbers",[["insert",[[0,2]],[1]]]]],[]"#,
    #"[],[["edit",0,"numbers",[["insert",[[1,9223372036854775807]],[1]]]]],[]"#,
    #"[],[["set",0,"numbers",[]],["edit",0,"numbers",[["remove",[[0,1]]]]]],[]"#,
    #"[],[["edit",0,"title",[["text",[[1,0]],"x"]]]],[]"#,
    #"[],[["edit",0,"note",[["text",[[0,0]],"x"]]]],[]"#,
    #"[],[["edit",0,"tags",[["remove",["z"]]]]],[]"#,
    #"[],[["set",0,"title","x"],["set",0,"views","x"]],[]"#,
    #"[],[["set",0,"style",1]],[]"#,
    #"[{"$class":"Group","$id":9,"children":[9]}],[["set",0,"shapes",[9]],["set",77,"name",""]],[]"#,
    #"[{"$class":"Shape","$id":1}],[],[]"#,
    #"[],[["set",0,"title","x"]],[0]"#,
  ])
  func aPatchThatDoesNotFitChangesNothing(body: String) throws {
    let drawing = sampleDrawing()
    let link = try Link(drawing)
    drawing.shapes.append(Circle())
    let good = try link.take()[0]
    let head = good.text.prefix { $0 != "{" }.dropLast()
    #expect(failure { try link.replica.apply(Data(patchWithoutChecksum: (head + body).utf8)) } != nil)
    try checkIsSample(link.copy)
    try link.replica.apply(good)
    #expect(link.copy.shapes.count == 3)
  }

  @Test func everyCutAndEveryChangedByteOfAPatchIsNoticed() throws {
    let drawing = sampleDrawing()
    let link = try Link(drawing)
    drawing.numbers.append(12)
    let patch = try link.take()[0]
    for index in patch.indices {
      var changed = patch
      changed[index] ^= 1
      #expect(failure { try link.replica.apply(changed) } != nil)
      #expect(failure { try link.replica.apply(patch[..<index]) }?.kind == .damaged)
    }
    #expect(failure { try link.replica.apply(Data("[2]")) }?.kind == .newerFormat)
    #expect(failure { try link.replica.apply(link.feed.archive()) }?.kind == .damaged)
    try checkIsSample(link.copy)
    try link.replica.apply(patch + Data("\r\n"))
  }
}

/// Damages the sample files in ways that mostly leave them JSON. Whatever loads must be fit to be saved again.
struct RandomDamageTests {
  private static let tokens = [
    "0", "1", "2", "3", "4", "-1", "1e999", "0.5", "9223372036854775807", "null", "true", "[]", "{}", "[[0,1]]", "\"\"",
    "\"\\ud800\"", "\"\\u0000\"", "\"Group\"", "\"Drawing\"", "\"Style\"", "\"remove\"", "\"put\"", "\"set\"",
    "\"shapes\"",
  ]

  private func damage(_ data: Data, _ random: inout SeededGenerator) -> Data {
    var bytes = Array(data)
    for _ in 0...random.below(2) where !bytes.isEmpty {
      let start = random.below(bytes.count)
      let stretch = start..<min(bytes.count, start + random.below(30))
      switch random.below(8) {
      case 0: bytes[start] = UInt8(random.below(256))
      case 1: bytes.removeSubrange(stretch)
      case 2: bytes.insert(contentsOf: bytes[stretch], at: random.below(bytes.count))
      case 3, 4:
        if let digit = bytes[start...].firstIndex(where: { $0 >= 48 && $0 <= 57 }) {
          bytes[digit] = UInt8(48 + random.below(8))
        }
      default:
        func isMark(_ byte: UInt8) -> Bool { "[]{},:".utf8.contains(byte) }
        let from = bytes[..<start].lastIndex(where: isMark).map { $0 + 1 } ?? 0
        let to = bytes[start...].firstIndex(where: isMark) ?? bytes.count
        bytes.replaceSubrange(from..<to, with: Self.tokens[random.below(Self.tokens.count)].utf8)
      }
    }
    return Data(bytes)
  }

  /// Damage may have made a cycle.
  private func dismantle(_ drawing: Drawing) {
    var groups = (drawing.shapes + drawing.layers.flatMap(\.shapes) + drawing.locked + drawing.named.values)
    if case .pattern(let shape, _) = drawing.fill { groups.append(shape) }
    while let next = groups.popLast() {
      if let group = next as? Group { groups += exchange(&group.children, with: []) }
    }
  }

  @Test(arguments: seeds(20))
  func aDamagedArchiveNeverTraps(seed: UInt64) throws {
    var random = SeededGenerator(state: seed)
    let (data, archiver) = (try sample("format-1.json"), Archiver.drawings)
    var refusals = 0
    for _ in 0..<100 {
      guard let drawing = try? archiver.unarchive(Drawing.self, from: damage(data, &random)) else {
        refusals += 1
        continue
      }
      dismantle(try archiver.unarchive(Drawing.self, from: archiver.archive(drawing)))
      dismantle(drawing)
    }
    #expect((1..<100).contains(refusals))
  }

  @Test(arguments: seeds(20))
  func aDamagedPatchIsAppliedWholeOrNotAtAll(seed: UInt64) throws {
    var random = SeededGenerator(state: seed)
    let lines = try sample("format-1.jsonl").split(separator: UInt8(ascii: "\n"))
    for _ in 0..<10 {
      let replica = try Archiver.drawings.replica(of: Drawing.self, from: lines[0])
      var stores = 0
      let observation = replica.root.observeDeeply { stores += $0.count }
      patches: for patch in lines.dropFirst() {
        stores = 0
        for _ in 0..<random.below(6) {
          let damaged = Data(patchWithoutChecksum: damage(patch.withoutChecksum, &random))
          if failure(of: { try replica.apply(damaged) }) == nil { break patches }
        }
        #expect(stores == 0)
        try replica.apply(patch)
      }
      checkInvariants([replica.root] + replica.root.shapes)
      observation.invalidate()
      dismantle(replica.root)
    }
  }
}
