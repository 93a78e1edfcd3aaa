import Foundation
import KVOKitArchiving
import Testing

/// Every release must open the files in Samples. Add to them, and never change one.
struct SampleTests {
  @Test func anArchiveOfFormat1Opens() throws {
    let drawing = try Archiver.drawings.unarchive(Drawing.self, from: sample("format-1.json"))
    try checkIsSample(drawing)
    #expect(try Archiver.drawings.archive(drawing).text + "\n" == sample("format-1.json").text)
  }

  @Test func patchesOfFormat1Apply() throws {
    let lines = try sample("format-1.jsonl").split(separator: UInt8(ascii: "\n"))
    let replica = try Archiver.drawings.replica(of: Drawing.self, from: lines[0])
    let drawing = replica.root
    try checkIsSample(drawing)
    for patch in lines.dropFirst() { try replica.apply(patch) }

    #expect(drawing.title == "A title that is long enough for a text step" && drawing.views == 8)
    #expect(drawing.shapes.map(\.name) == ["Sun", "Moon"] && drawing.focus === drawing.shapes[1])
    #expect(drawing.shapes[0].parent == nil && (drawing.shapes[1] as? Circle)?.radius.isNaN == true)
    #expect(drawing.layers.map(\.title) == ["Front"] && drawing.numbers == [1, 0.1, 2] && drawing.tags == ["b", "c"])
    #expect(drawing.named == ["moon": drawing.shapes[1]] && drawing.locked == [drawing.shapes[1]])
  }

  @Test func aLaterModelFollowsAnEarlierFeed() throws {
    final class Poster: Archivable {
      static var archiveName: String { "Drawing" }
      static var formerKeys: [String: String] { ["title": "heading"] }
      @Observed var heading = ""
      init() {}
    }
    let lines = try sample("format-1.jsonl").split(separator: UInt8(ascii: "\n"))
    let replica = try Archiver(version: 2).replica(of: Poster.self, from: lines[0])
    for patch in lines.dropFirst() { try replica.apply(patch) }
    #expect(replica.root.heading == "A title that is long enough for a text step")
  }
}
