/// Keeps the long values of a string property as versions, so that a step costs only the bytes that it changed.
final class TextTrack: Track {
  /// A shorter string takes less memory than a version does.
  private static let minimumByteCount: Int = 128

  private var latest: TextVersion?

  static func isWorthwhile(for change: Edit<Any>, of type: Any.Type) -> Bool {
    (type == String.self || type == String?.self) && change.newValue.flatMap(longText) != nil
  }

  private static func longText(in value: Any) -> String? {
    (value as? String).flatMap { $0.utf8.count < minimumByteCount ? nil : $0 }
  }

  override func keep(_ value: Any) -> KeptValue {
    guard let text: String = Self.longText(in: value) else { return .whole(value) }
    let version: TextVersion = latest?.version(with: text) ?? TextVersion(text)
    latest = version
    return .text(version)
  }
}

/// One value of a string. Of all the versions of one string, only the one that was used last has its whole text. Each of
/// the others is a patch to a neighbour, and reading one turns round the patches on the way to it.
final class TextVersion {
  let byteCount: Int
  /// Empty if there is a `base`.
  private var whole: String
  private var base: TextVersion?
  /// The bytes to put in place of some of the base's.
  private var patch: (range: Range<Int>, bytes: [UInt8]) = (0..<0, [])

  init(_ text: String) {
    (whole, byteCount) = (text, text.utf8.count)
  }

  deinit {
    // Releasing a long chain recursively would need a deep stack.
    var next: TextVersion? = base.take()
    while isKnownUniquelyReferenced(&next) { next = next?.base.take() }
  }

  var text: String {
    guard base != nil else { return whole }
    let way: [TextVersion] = Array(sequence(first: self, next: \.base).reversed())
    var bytes: [UInt8] = Array(exchange(&way[0].whole, with: "").utf8)
    for (former, next) in zip(way, way.dropFirst()) {
      let (range, incoming): (Range<Int>, [UInt8]) = exchange(&next.patch, with: (0..<0, []))
      former.patch = (range.lowerBound..<range.lowerBound + incoming.count, Array(bytes[range]))
      (next.base, former.base) = (nil, next)
      bytes.replaceSubrange(range, with: incoming)
    }
    whole = String(decoding: bytes, as: UTF8.self)
    return whole
  }

  /// A version of the same string that has this text.
  fileprivate func version(with text: String) -> TextVersion {
    var former: TextVersion = self
    while let base: TextVersion = former.base { former = base }
    var (oldText, newText): (String, String) = (former.whole, text)
    let patch: (range: Range<Int>, bytes: [UInt8]) = oldText.withUTF8 { old in
      newText.withUTF8 { new in
        let (start, end): (Int, Int) = old.sameEnds(as: new)
        return (start..<new.count - end, Array(old[start..<old.count - end]))
      }
    }
    if patch.range.isEmpty, patch.bytes.isEmpty { return former }
    let version = TextVersion(text)
    (former.whole, former.base, former.patch) = ("", version, patch)
    return version
  }
}
