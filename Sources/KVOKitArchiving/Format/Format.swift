import Foundation

/// The names and numbers of docs/archive-format.md. None of them may change while `number` stays the same.
enum Format {
  static let number: Int = 1
  static let rootNumber: Int = 0

  static func check(_ found: Int) throws(ArchiveError) {
    guard found != number else { return }
    guard found > number else { throw ArchiveError(.damaged, "There is no format \(found).") }
    throw ArchiveError(.newerFormat, "The data is in format \(found), and this release reads only format \(number).")
  }
}

struct Key: CodingKey {
  static let format: Key = Key("format")
  static let version: Key = Key("version")
  static let feed: Key = Key("feed")
  static let patch: Key = Key("patch")
  static let objects: Key = Key("objects")
  // No property's name can begin like these.
  static let className: Key = Key("$class")
  static let number: Key = Key("$id")

  let stringValue: String
  var intValue: Int? { nil }

  init(_ name: String) { stringValue = name }
  init(stringValue: String) { self.init(stringValue) }
  init?(intValue: Int) { nil }
}

/// The first word of a change in a patch.
enum ChangeVerb: String, Codable {
  case set, edit
}

/// The first word of a step in an edit.
enum StepVerb: String, Codable {
  case insert, remove, replace, put, text
}

/// A feed, and how many patches it had made at some moment.
struct FeedPosition {
  let feed: String
  var number: Int

  static func ofNewFeed() -> FeedPosition {
    FeedPosition(feed: String(UInt64.random(in: 1 << 60 ... .max), radix: 16), number: 0)
  }
}

/// The last element of a patch. Without it, a changed digit would be a valid patch, and the replica wrong for good.
enum Checksum {
  private static let endingLength: Int = #","01234567"]"#.utf8.count

  static func appended(to array: Data) -> Data {
    array.dropLast() + ending(for: array.dropLast())
  }

  static func check(_ patch: Data) throws(ArchiveError) {
    let end: Int = patch.lastIndex(of: UInt8(ascii: "]")) ?? patch.startIndex
    let array: Data = patch[...end]
    guard array.suffix(endingLength) == ending(for: array.dropLast(endingLength)) else {
      throw ArchiveError(.damaged, "The patch has been altered: its checksum does not match.")
    }
  }

  /// 32-bit FNV-1a, which any change of one byte alters.
  private static func ending(for bytes: Data) -> Data {
    let sum: UInt32 = bytes.withUnsafeBytes { $0.reduce(0x811c_9dc5) { ($0 ^ UInt32($1)) &* 0x0100_0193 } }
    return Data(",\"\(String(UInt64(sum) | 1 << 32, radix: 16).dropFirst())\"]".utf8)
  }
}
