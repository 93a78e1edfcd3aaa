import Foundation

/// Refuses data that would take too much memory or stack to decode. What is written is checked too, so that it will load.
enum Limits {
  static var nestingError: ArchiveError {
    ArchiveError(.tooLarge, "Values are nested more than \(Archiver.maximumNesting) deep.")
  }

  static func check(_ data: Data) throws(ArchiveError) {
    guard data.count <= Archiver.maximumByteCount else {
      throw ArchiveError(.tooLarge, "The data has \(data.count) bytes, and the limit is \(Archiver.maximumByteCount).")
    }
    // Foundation would take it for UTF-16 or UTF-32, whose brackets cannot be counted as bytes.
    guard !data.prefix(4).contains(0) else { throw ArchiveError(.damaged, "The data is not UTF-8 text.") }
    if let offset: Int = data.withUnsafeBytes(offsetOfExcessNesting) {
      throw ArchiveError(.tooLarge, "\(nestingError) (at byte \(offset))")
    }
  }

  /// Foundation's own limit is 512, at which decoding a recursive value overflows a stack of 512 KB.
  private static func offsetOfExcessNesting(in bytes: UnsafeRawBufferPointer) -> Int? {
    var (offset, depth, isInString): (Int, Int, Bool) = (0, 0, false)
    while offset < bytes.count {
      switch bytes[offset] {
      case UInt8(ascii: "\""): isInString.toggle()
      case UInt8(ascii: "\\"): offset += 1
      case UInt8(ascii: "["), UInt8(ascii: "{"): if !isInString { depth += 1 }
      case UInt8(ascii: "]"), UInt8(ascii: "}"): if !isInString { depth -= 1 }
      default: break
      }
      if depth > Archiver.maximumNesting { return offset }
      offset += 1
    }
    return nil
  }
}
