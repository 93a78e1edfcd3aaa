import Foundation

/// Runs Foundation's JSON coders so that an ``Archivable`` object, wherever in a value it lies, is just its number.
///
/// Unchecked because only the thread that is coding sees it.
final class References: @unchecked Sendable {
  private static let key: CodingUserInfoKey = CodingUserInfoKey(rawValue: "KVOKit").unsafelyUnwrapped

  /// Nil for an object outside the document.
  let number: (AnyObject) -> Int?
  private let lookUp: (Int) throws -> AnyObject
  private var readAll: ((any Decoder) throws -> Void)?

  init(number: @escaping (AnyObject) -> Int? = { _ in nil }, object: ((Int) throws -> AnyObject)? = nil) {
    self.number = number
    lookUp = object ?? { throw ArchiveError(.damaged, "There is no object \($0).") }
  }

  /// Nil under any other coder.
  static func of(_ userInfo: [CodingUserInfoKey: Any]) -> References? {
    userInfo[key] as? References
  }

  func object<Value>(_ number: Int, as type: Value.Type) throws -> Value {
    let object: AnyObject = try lookUp(number)
    guard let typed = object as? Value else { throw Self.mismatch(of: object, number, with: type) }
    return typed
  }

  /// The same for a type that is known to be a class, to which the cast is far quicker.
  func object<Object: AnyObject>(_ number: Int, as type: Object.Type) throws -> Object {
    let object: AnyObject = try lookUp(number)
    guard let typed = object as? Object else { throw Self.mismatch(of: object, number, with: type) }
    return typed
  }

  private static func mismatch(of object: AnyObject, _ number: Int, with type: Any.Type) -> ArchiveError {
    ArchiveError(.wrongType, "Object \(number) is of class \(Swift.type(of: object)), not \(type).")
  }

  func encode(inLines: Bool = false, _ body: @escaping (any Encoder) throws -> Void) throws(ArchiveError) -> Data {
    let encoder = JSONEncoder()
    encoder.userInfo[Self.key] = self
    encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
    encoder.nonConformingFloatEncodingStrategy = .convertToString(
      positiveInfinity: "Infinity", negativeInfinity: "-Infinity", nan: "NaN")
    do {
      var data: Data = try encoder.encode(Encoding(body: body))
      if inLines { data = Self.withEachObjectOnALine(data) }
      try Limits.check(data, isWritten: true)
      return data
    } catch is EncodingError {
      // Those of single values have been given their place by now, which leaves Foundation's own limit.
      throw Limits.nestingError
    } catch {
      throw ArchiveError(error, otherwise: .notArchivable)
    }
  }

  func decode(_ data: Data, _ body: @escaping (any Decoder) throws -> Void) throws(ArchiveError) {
    try Limits.check(data)
    let decoder = JSONDecoder()
    decoder.userInfo[Self.key] = self
    decoder.nonConformingFloatDecodingStrategy = .convertFromString(
      positiveInfinity: "Infinity", negativeInfinity: "-Infinity", nan: "NaN")
    readAll = body
    defer { readAll = nil }
    do {
      _ = try decoder.decode(Decoding.self, from: data)
    } catch {
      throw (error is ArchiveError ? nil : Self.syntaxError(in: data)) ?? ArchiveError(error, otherwise: .damaged)
    }
  }

  /// That reads and compares better than Foundation's line for each value, and loads faster. The mark cannot lie in a
  /// string, where its quotes would be escaped.
  private static func withEachObjectOnALine(_ json: Data) -> Data {
    let mark: [UInt8] = Array("{\"\(Key.className.stringValue)\":".utf8)
    return json.withUnsafeBytes { bytes in
      var (lines, start): ([UInt8], Int) = ([], 0)
      lines.reserveCapacity(bytes.count + bytes.count / mark.count)
      for offset in bytes.indices where bytes[offset] == UInt8(ascii: "{") && bytes[offset...].starts(with: mark) {
        lines += UnsafeRawBufferPointer(rebasing: bytes[start..<offset])
        lines.append(UInt8(ascii: "\n"))
        start = offset
      }
      lines += UnsafeRawBufferPointer(rebasing: bytes[start...])
      return Data(lines)
    }
  }

  /// On Linux, `JSONDecoder` says only that the data is not JSON. Foundation's other parser says where and why.
  private static func syntaxError(in data: Data) -> ArchiveError? {
    do {
      _ = try JSONSerialization.jsonObject(with: data, options: .fragmentsAllowed)
      return nil
    } catch {
      let reason: String = (error as NSError).userInfo[NSDebugDescriptionErrorKey] as? String ?? "\(error)"
      return ArchiveError(.damaged, "The data, of \(data.count) bytes, is not JSON. \(reason)")
    }
  }

  private struct Decoding: Decodable {
    init(from decoder: any Decoder) throws {
      try References.of(decoder.userInfo)?.readAll?(decoder)
    }
  }
}

/// A value that is encoded by a closure.
struct Encoding: Encodable {
  let body: (any Encoder) throws -> Void

  func encode(to encoder: any Encoder) throws {
    try body(encoder)
  }
}
