/// The wrapped properties and the constants of a class, inherited and private ones too. They are found in the class's
/// metadata, so nobody has to list them. With ``ObjectSearch`` for their values, they lead to all of a document.
///
/// Unchecked because nothing in it changes.
final class ObjectLayout: @unchecked Sendable {
  private static let byClass: TypeCache<ObjectLayout> = TypeCache()

  let wrapped: [WrappedField]
  /// Without those that are weak or unowned, or that cannot be copied.
  let constants: [ObjectField]
  /// The class or superclass that lacks reflection metadata. If there is one, no field is listed, rather than some.
  let undescribedClass: AnyClass?

  static func of(_ object: AnyObject) -> ObjectLayout {
    byClass.value(for: type(of: object)) { ObjectLayout(object) }
  }

  private init(_ object: AnyObject) {
    undescribedClass = ClassField.undescribedClass(in: type(of: object))
    let fields: [ClassField] =
      undescribedClass == nil ? ClassField.all(of: type(of: object)).filter { isCopyable($0.type) } : []
    wrapped = fields.compactMap { .shared(for: $0, of: object) }
    constants = fields.filter { $0.isConstant && $0.isStrong }.map {
      ObjectField(name: $0.label, offset: $0.offset, type: $0.type, isStrong: true)
    }
  }

  /// What is missing and how to mend that, if anything is.
  var missingMetadata: String? {
    undescribedClass.map {
      """
      The stored properties of \($0) cannot be listed without reflection metadata. Build its module, and KVOKit, without \
      -disable-reflection-metadata. In Xcode, set SWIFT_REFLECTION_METADATA_LEVEL to all.
      """
    }
  }
}

/// A constant of a class or, as a ``WrappedField``, a wrapped property.
///
/// Unchecked because nothing in it changes.
class ObjectField: HashedByIdentity, @unchecked Sendable {
  let name: String
  let offset: Int
  /// That of its value.
  let layout: ValueLayout
  /// Whether it may hold objects strongly.
  let isLink: Bool

  init(name: String, offset: Int, type: Any.Type, isStrong: Bool) {
    (self.name, self.offset, layout) = (name, offset, .of(type))
    isLink = isStrong && layout.mayHoldObjects
  }

  /// Nil if the value is atomic. Not for a weak property.
  func addressOfValue(in object: AnyObject) -> UnsafeRawPointer? {
    UnsafeRawPointer(Unmanaged.passUnretained(object).toOpaque() + offset)
  }

  /// Reads the value past any getter. No other thread can write it while `body` runs.
  func withValue(in object: AnyObject, _ body: (Any) -> Void) {
    body(layout.load(from: Unmanaged.passUnretained(object).toOpaque() + offset))
    extendLifetime(object)
  }
}
