/// Recognises the copies of a value by their bytes.
///
/// A type need not be `Equatable`, and its `==` may compare no more than an id. But while a value is kept alive, another with
/// the same bytes is the same in every way. The reverse may not hold, so a caller must lose only time if a copy is missed.
@usableFromInline
final class ValueBytes: Sendable {
  private static let byType: TypeCache<ValueBytes> = TypeCache()

  /// All of a value but the padding between its fields, which a copy need not keep.
  private let ranges: [Range<Int>]

  @usableFromInline
  static func of(_ type: Any.Type) -> ValueBytes {
    byType.value(for: type) { ValueBytes(ranges: ranges(of: type, at: 0)) }
  }

  private init(ranges: [Range<Int>]) {
    self.ranges = ranges
  }

  /// It takes the whole value unless the fields that the runtime lists account for its layout.
  private static func ranges(of type: Any.Type, at start: Int) -> [Range<Int>] {
    func measure(_ type: Any.Type) -> (size: Int, alignment: Int) {
      func open<Value>(_: Value.Type) -> (size: Int, alignment: Int) {
        (MemoryLayout<Value>.size, MemoryLayout<Value>.alignment)
      }
      return _openExistential(type, do: open)
    }
    let whole: Range<Int> = start..<start + measure(type).size
    // A struct from C may have bit fields in what looks like padding.
    guard TypeKind(of: type) == .record, !_typeName(type).hasPrefix("__C.") else { return [whole] }
    var (found, end): ([Range<Int>], Int) = ([], 0)
    for field in ClassField.all(of: type) {
      guard isCopyable(field.type) else { return [whole] }
      let (size, alignment): (Int, Int) = measure(field.type)
      guard size > 0, (end..<end + alignment).contains(field.offset) else { return [whole] }
      found += ranges(of: field.type, at: start + field.offset)
      end = field.offset + size
    }
    return end == whole.count ? found : [whole]
  }

  @usableFromInline
  func areSame(_ one: UnsafeRawPointer, _ other: UnsafeRawPointer) -> Bool {
    ranges.allSatisfy { haveSameBytes(one + $0.lowerBound, other + $0.lowerBound, count: $0.count) }
  }

  @usableFromInline
  func hash(_ value: UnsafeRawPointer) -> Int {
    var hasher = Hasher()
    for range in ranges {
      hasher.combine(bytes: UnsafeRawBufferPointer(start: value + range.lowerBound, count: range.count))
    }
    return hasher.finalize()
  }
}
