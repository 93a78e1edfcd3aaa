import CKVOKit

/// A stored property of a class or a struct, or an element of a tuple, as the runtime describes it.
///
/// `Mirror` is built on the same calls, but needs an instance, copies every value out of it and hides the offsets. The
/// calls are not documented, so they are first tried on a class whose layout is known.
struct ClassField {
  let label: String
  let type: Any.Type
  let offset: Int
  /// False for a weak or unowned reference.
  let isStrong: Bool
  let isConstant: Bool

  private static let objectOffsets: TypeCache<[Int]> = TypeCache()

  /// Whether the runtime answers as expected. If it does not, no class has any fields.
  static let areAvailable: Bool = {
    let trial = FieldTrial()
    let expected: [Int] = [
      Field(addressOfField(&trial.inherited), in: trial).offset, Field(addressOfField(&trial.own), in: trial).offset,
    ]
    let fields: [ClassField] = describe(FieldTrial.self)
    return fields.map(\.offset) == expected && fields.map(\.label) == ["inherited", "own"]
      && fields[0].type == UInt8.self && fields[1].type == String.self && fields[1].isStrong && !fields[1].isConstant
  }()

  /// The name of the property that a wrapper's storage belongs to.
  var wrappedName: String {
    // The storage of `name` is `_name`. A raw identifier comes in backticks, with no-break spaces.
    String(label.filter { $0 != "`" }.dropFirst().map { $0 == "\u{A0}" ? " " : $0 })
  }

  /// The fields of a type, those of a base class first.
  static func all(of type: Any.Type) -> [ClassField] {
    areAvailable ? describe(type) : []
  }

  /// The object that a stored property holds strongly, if the property is of a class type or an optional one.
  static func object(at offset: Int, in owner: AnyObject) -> AnyObject? {
    let offsets: [Int] = objectOffsets.value(for: Swift.type(of: owner)) {
      all(of: Swift.type(of: owner)).filter {
        $0.isStrong && ($0.type is AnyClass || ($0.type as? any OptionalType.Type)?.wrappedType is AnyClass)
      }.map(\.offset)
    }
    defer { _fixLifetime(owner) }
    guard offsets.contains(offset) else { return nil }
    return Unmanaged.passUnretained(owner).toOpaque().load(fromByteOffset: offset, as: AnyObject?.self)
  }

  /// The class or superclass whose fields `all` leaves out, because a module was built without reflection metadata.
  static func undescribedClass(in type: AnyClass) -> AnyClass? {
    guard areAvailable else { return type }
    return sequence(first: type, next: _getSuperclass).first {
      kvo_hides_fields(unsafeBitCast($0 as Any.Type, to: UnsafeRawPointer.self))
    }
  }

  private static func describe(_ type: Any.Type) -> [ClassField] {
    let metadata = unsafeBitCast(type, to: UnsafeRawPointer.self)
    return (0..<kvo_field_count(metadata)).map { index in
      var name = kvo_field_name()
      let fieldType: UnsafeRawPointer = kvo_field_type(metadata, index, &name)
      defer { name.release?(name.text) }
      return ClassField(
        label: name.text.map { String(cString: $0) } ?? "", type: unsafeBitCast(fieldType, to: Any.Type.self),
        offset: kvo_field_offset(metadata, index), isStrong: name.is_strong, isConstant: !name.is_variable)
    }
  }
}

private class FieldTrialBase {
  final var inherited: UInt8 = 0
}

private final class FieldTrial: FieldTrialBase {
  var own: String = ""
}
