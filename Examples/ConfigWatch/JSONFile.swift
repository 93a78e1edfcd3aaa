import Foundation

struct FileProblem: Error, CustomStringConvertible {
  let description: String
}

/// Reads a JSON object. Foundation's parser takes UTF-8, UTF-16 and UTF-32, with or without a byte-order mark.
///
/// Any other encoding could only be guessed, so such a file is refused.
enum JSONFile {
  static func object(from contents: Data) throws -> [String: Any] {
    let value: Any
    do {
      value = try JSONSerialization.jsonObject(with: contents, options: .fragmentsAllowed)
    } catch {
      throw FileProblem(description: explanation(of: error, in: contents))
    }
    guard let object = value as? [String: Any] else {
      throw FileProblem(description: "the settings must be one JSON object, in { and }")
    }
    return object
  }

  /// Outside Apple's systems the parser gives only an offset into the text as UTF-8, which is of little use in an editor.
  private static func explanation(of error: any Error, in contents: Data) -> String {
    let cause: String = (error as NSError).userInfo[NSDebugDescriptionErrorKey] as? String ?? error.localizedDescription
    // Zero bytes mean UTF-16 or UTF-32, where that offset does not lead to the line.
    guard !contents.contains(0) else { return "not valid JSON: \(cause) Save it as UTF-8 to be told the line." }
    guard let text = String(validating: contents, as: UTF8.self)?.trimmingPrefix("\u{FEFF}") else {
      return "the text is not UTF-8, UTF-16 or UTF-32, or it stops in the middle of a character. Save it as UTF-8."
    }
    guard !text.allSatisfy(\.isWhitespace) else { return "the file is empty" }
    guard let match = cause.firstMatch(of: /\s(?:around|at) character (\d+)/), let offset = Int(match.1) else {
      return "not valid JSON: \(cause)"
    }
    let newline = UInt8(ascii: "\n")
    let line: Int = text.utf8.prefix(offset).count { $0 == newline } + 1
    let found = String(decoding: Array(text.utf8).dropFirst(offset).prefix { $0 != newline }.prefix(30), as: UTF8.self)
    return "not valid JSON: \(cause[..<match.range.lowerBound]) on line \(line), at \(found.debugDescription)"
  }
}
