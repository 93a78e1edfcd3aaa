import Foundation

struct FileProblem: Error, CustomStringConvertible {
  let description: String
}

/// Reads JSON in the encodings that editors save it in.
enum JSONFile {
  static func object(from contents: Data) throws -> [String: Any] {
    let text: String = try text(from: contents)
    guard !text.allSatisfy(\.isWhitespace) else { throw FileProblem(description: "the file is empty") }
    let utf8 = Data(text.utf8)
    let value: Any
    do {
      value = try JSONSerialization.jsonObject(with: utf8, options: .fragmentsAllowed)
    } catch {
      throw FileProblem(description: "not valid JSON: \(cause(of: error, in: utf8))")
    }
    guard let object = value as? [String: Any] else {
      throw FileProblem(description: "the settings must be one JSON object, in { and }")
    }
    return object
  }

  private static func text(from contents: Data) throws -> String {
    // JSON starts with an ASCII character, so the zeros around it give away a wide encoding that has no mark.
    let start: [UInt8] = Array(contents.prefix(4)) + [1, 1, 1, 1]
    let encodings: [String.Encoding] =
      switch (start[0], start[1], start[2], start[3]) {
      case (0, 0, _, _): [.utf32BigEndian]
      case (0xFF, 0xFE, 0, 0), (_, 0, 0, 0): [.utf32LittleEndian]
      case (0xFE, 0xFF, _, _), (0, _, _, _): [.utf16BigEndian]
      case (0xFF, 0xFE, _, _), (_, 0, _, _): [.utf16LittleEndian]
      case (0xEF, 0xBB, 0xBF, _): [.utf8]
      // What older Windows editors call ANSI, in Western Europe and the Americas.
      default: [.utf8, .windowsCP1252]
      }
    guard let text: String = encodings.lazy.compactMap({ String(data: contents, encoding: $0) }).first else {
      throw FileProblem(description: "the text stops in the middle of a character, or is not UTF-8, UTF-16 or UTF-32")
    }
    return String(text.unicodeScalars.drop { $0 == "\u{FEFF}" })
  }

  /// Outside Apple's systems the parser gives only an offset in bytes, which is of little use in an editor.
  private static func cause(of error: any Error, in utf8: Data) -> String {
    let cause: String = (error as NSError).userInfo[NSDebugDescriptionErrorKey] as? String ?? error.localizedDescription
    guard let match = cause.firstMatch(of: /\s(?:around|at) character (\d+)/), let offset = Int(match.1) else {
      return cause
    }
    let newline = UInt8(ascii: "\n")
    let line: Int = utf8.prefix(offset).count { $0 == newline } + 1
    let found = String(decoding: utf8.dropFirst(offset).prefix { $0 != newline }.prefix(30), as: UTF8.self)
    return "\(cause[..<match.range.lowerBound]) on line \(line), at \(found.debugDescription)"
  }
}
