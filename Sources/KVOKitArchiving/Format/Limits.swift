import Foundation

/// Refuses data that would take too much memory or stack to decode. What is written is checked too, so that it will load.
enum Limits {
  private static let maximumByteCount: Int = 1 << 30
  /// How many JSON arrays and objects may lie inside one another. Only values nest: links between objects add nothing.
  private static let maximumNesting: Int = 128

  static var nestingError: ArchiveError {
    ArchiveError(.tooLarge, "Values are nested more than \(maximumNesting) deep.")
  }

  static func check(_ data: Data, isWritten: Bool = false) throws(ArchiveError) {
    guard data.count <= maximumByteCount else {
      throw ArchiveError(.tooLarge, "The data has \(data.count) bytes, and the limit is \(maximumByteCount).")
    }
    // Foundation would take it for UTF-16 or UTF-32, whose brackets cannot be counted as bytes.
    guard !data.prefix(4).contains(0) else { throw ArchiveError(.damaged, "The data is not UTF-8 text.") }
    guard let offset: Int = data.withUnsafeBytes({ offsetOfFault(in: $0, refusingNaN: isWritten) }) else { return }
    let upToFault: Data = data.prefix(offset + 1)
    guard upToFault.last == UInt8(ascii: "N") else {
      throw ArchiveError(.tooLarge, "\(nestingError) (at byte \(offset))")
    }
    let place = String(decoding: upToFault.dropLast().suffix(60), as: UTF8.self)
    throw ArchiveError(
      .notArchivable, "A Decimal is not a number, and so could not be loaded again. It follows \(place)")
  }

  /// Foundation's own limit of nesting is 512, at which decoding a recursive value overflows a stack of 512 KB. And it writes
  /// a `Decimal` that is not a number as a bare `NaN`, which is not JSON.
  private static func offsetOfFault(in bytes: UnsafeRawBufferPointer, refusingNaN: Bool) -> Int? {
    var (offset, depth): (Int, Int) = (0, 0)
    while offset < bytes.count {
      switch bytes[offset] {
      case UInt8(ascii: "\""):
        offset += 1
        while offset < bytes.count, bytes[offset] != UInt8(ascii: "\"") {
          offset += bytes[offset] == UInt8(ascii: "\\") ? 2 : 1
        }
      case UInt8(ascii: "["), UInt8(ascii: "{"):
        depth += 1
        if depth > maximumNesting { return offset }
      case UInt8(ascii: "]"), UInt8(ascii: "}"): depth -= 1
      case UInt8(ascii: "N") where refusingNaN: return offset
      default: break
      }
      offset += 1
    }
    return nil
  }
}
