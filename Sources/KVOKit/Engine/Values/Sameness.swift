// Whether two values are the same in every part. A type's own `==` cannot tell, since it may compare no more than an id.
// In doubt the answer is no, which at worst makes an undo step, or a run of an effect, that changes nothing.

func areSame(_ one: Any, _ other: Any, depth: Int = 0) -> Bool {
  let type: Any.Type = type(of: one)
  func compare<Value>(_: Value.Type) -> Bool {
    ValueLayout.of(type).areSame(one as! Value, other as! Value, depth: depth)
  }
  return type == Swift.type(of: other) && _openExistential(type, do: compare)
}

extension ValueLayout {
  /// What is nested deeper counts as different, so that no value needs a deep stack.
  private static let maximumDepth: Int = 64

  func areSame<Value>(_ one: Value, _ other: Value, depth: Int = 0) -> Bool {
    withUnsafePointer(to: one) { one in withUnsafePointer(to: other) { areSame(at: one, $0, depth: depth) } }
  }

  /// How many elements in a row are the same in two arrays, from an index of each.
  func sameRun<Value>(
    _ one: [Value], from start: Int, _ other: [Value], from otherStart: Int, limit: Int = .max, depth: Int
  ) -> Int {
    let (stride, limit): (Int, Int) = (
      MemoryLayout<Value>.stride, min(limit, one.count - start, other.count - otherStart)
    )
    return one.withUnsafeBytes { one in
      other.withUnsafeBytes { other in
        guard let one: UnsafeRawPointer = one.baseAddress, let other: UnsafeRawPointer = other.baseAddress else {
          return 0
        }
        var run: Int = 0
        while run < limit, areSame(at: one + (start + run) * stride, other + (otherStart + run) * stride, depth: depth)
        { run += 1 }
        return run
      }
    }
  }

  func areSame(at one: UnsafeRawPointer, _ other: UnsafeRawPointer, depth: Int = 0) -> Bool {
    if haveSameBytes(one, other, count: size) { return true }
    guard depth < Self.maximumDepth else { return false }
    switch shape {
    case .opaque, .object:
      return false
    case .standard(let type):
      return type.areEqual(at: one, other)
    case .existential:
      return KVOKit.areSame(load(from: one), load(from: other), depth: depth + 1)
    case .record:
      return fields.allSatisfy { field, layout in
        let (one, other): (UnsafeRawPointer, UnsafeRawPointer) = (one + field.offset, other + field.offset)
        return layout?.areSame(at: one, other, depth: depth + 1)
          ?? haveSameBytes(one, other, count: MemoryLayout<UnsafeRawPointer>.size)
      }
    case .enumeration:
      let (one, other): ((name: String, payload: Any?), (name: String, payload: Any?)) = (
        enumCase(at: one), enumCase(at: other)
      )
      return !one.name.isEmpty && one.name == other.name && one.payload.isSame(as: other.payload, depth: depth + 1)
    case .container(let type):
      return type.areSame(at: one, other, depth: depth + 1)
    }
  }
}

extension Equatable {
  fileprivate static func areEqual(at one: UnsafeRawPointer, _ other: UnsafeRawPointer) -> Bool {
    func value<Value>(at address: UnsafeRawPointer) -> Value { address.assumingMemoryBound(to: Value.self).pointee }
    guard Self.self == String.self else { return value(at: one) as Self == value(at: other) }
    // Strings that spell an accent in different ways are equal, but not the same.
    var (one, other): (String, String) = (value(at: one), value(at: other))
    return one.utf8.count == other.utf8.count
      && one.withUTF8 { one in other.withUTF8 { one.sameEnds(as: $0).start == one.count } }
  }
}

extension ValueContainer {
  fileprivate static func areSame(at one: UnsafeRawPointer, _ other: UnsafeRawPointer, depth: Int) -> Bool {
    one.assumingMemoryBound(to: Self.self).pointee
      .isSame(as: other.assumingMemoryBound(to: Self.self).pointee, depth: depth)
  }
}

extension ValueContainer where Self: RandomAccessCollection {
  func isSame(as other: Self, depth: Int) -> Bool {
    let layout: ValueLayout = .of(Element.self)
    return count == other.count && startIndex == other.startIndex
      && elementsEqual(other) { layout.areSame($0, $1, depth: depth) }
  }
}

extension Set {
  func isSame(as other: Self, depth: Int) -> Bool {
    let layout: ValueLayout = .of(Element.self)
    return count == other.count
      && allSatisfy { member in
        other.firstIndex(of: member).map { layout.areSame(member, other[$0], depth: depth) } ?? false
      }
  }
}

extension Dictionary {
  func isSame(as other: Self, depth: Int) -> Bool {
    let layout: ValueLayout = .of(Element.self)
    return count == other.count
      && allSatisfy { entry in
        other.index(forKey: entry.key).map { layout.areSame(entry, other[$0], depth: depth) } ?? false
      }
  }
}

extension Optional {
  func isSame(as other: Self, depth: Int) -> Bool {
    guard let one: Wrapped = self, let other else { return self == nil && other == nil }
    return ValueLayout.of(Wrapped.self).areSame(one, other, depth: depth)
  }
}

extension AnyHashable {
  func isSame(as other: Self, depth: Int) -> Bool {
    KVOKit.areSame(base, other.base, depth: depth)
  }
}
