/// What can be done to a key's property that needs its types, and need not be fast.
protocol NamedProperty {
  var valueType: Any.Type { get }
  var isWritable: Bool { get }
  var hasValidator: Bool { get }

  func applies(to type: AnyClass) -> Bool
  /// Converts a value, validates it if asked to, and returns it with the means of storing it.
  func prepare(_ value: Any?, for object: AnyObject, key: String, validating: Bool) throws -> (Any?, () -> Void)
  /// Replaces an atomic property's value under its lock. Returns false, and does nothing, for any other property.
  func updateAtomically(in object: AnyObject, _ transform: (Any?) throws -> Any?) throws -> Bool
  /// Returns a closure that puts the present value back, unless it is still there or the property is atomic.
  func checkpoint(of object: AnyObject) -> () -> Void
  func announce(_ bracket: Bracket, of object: AnyObject)
  func arrayEditor(of object: AnyObject) throws(Refusal) -> any ArrayEditor
  func setEditor(of object: AnyObject) throws(Refusal) -> any SetEditor
  func announce(_ bracket: Bracket, _ kind: ChangeKind, at indexes: RangeSet<Int>, of object: AnyObject) throws(Refusal)
  func announce(_ bracket: Bracket, _ mutation: SetMutation, using members: Any, of object: AnyObject) throws(Refusal)
}

/// One half of a change that is announced by hand.
struct Bracket {
  let isOpening: Bool
  let fileID: String
  let line: Int

  func announce<Root: KeyValueObservable>(_ keyPath: KeyPath<Root, some Any>, of root: Root) {
    if isOpening {
      root.willChangeValue(for: keyPath, fileID: fileID, line: line)
    } else {
      root.didChangeValue(for: keyPath, fileID: fileID, line: line)
    }
  }
}

/// Changes an atomic property under its lock. Returns false, and does nothing, for any other property.
func updateAtomically<Root: AnyObject, Value>(
  _ root: Root, _ keyPath: ReferenceWritableKeyPath<Root, Value>, _ body: (inout Value) throws -> Void
) rethrows -> Bool {
  // Kept until the lock is released, so that no `deinit` of the user's runs under it.
  var former: Value?
  defer { extendLifetime(former) }
  return try withAtomicValue(of: root, at: keyPath) { value in
    former = value
    try body(&value)
  }
}

struct TypedProperty<Root: KeyValueObservable, Value>: NamedProperty {
  let keyPath: KeyPath<Root, Value>
  let writable: ReferenceWritableKeyPath<Root, Value>?
  let validator: ((Root, Value) throws -> Value)?
  let boxing: Boxing<Value>

  var valueType: Any.Type { Value.self }
  var isWritable: Bool { writable != nil }
  var hasValidator: Bool { validator != nil }

  func applies(to type: AnyClass) -> Bool {
    type is Root.Type
  }

  func prepare(_ value: Any?, for object: AnyObject, key: String, validating: Bool) throws -> (Any?, () -> Void) {
    guard let writable else { throw KVCError(.readOnly, key: key, of: type(of: object)) }
    let root: Root = root(object)
    var result: Value = try blaming(key, of: object) { () throws(Refusal) in try convert(value) }
    if validating, let validator { result = try validator(root, result) }
    let assign: () -> Void = { [result] in
      assigningInOneStep(to: writable, of: root) { root[keyPath: writable] = result }
    }
    return (boxing.box(result), assign)
  }

  func updateAtomically(in object: AnyObject, _ transform: (Any?) throws -> Any?) throws -> Bool {
    guard let writable else { return false }
    return try KVOKitClassic.updateAtomically(root(object), writable) { $0 = try convert(transform(boxing.box($0))) }
  }

  func checkpoint(of object: AnyObject) -> () -> Void {
    guard let writable else { return {} }
    let root: Root = root(object)
    let saved: Value = root[keyPath: keyPath]
    return {
      guard !isSame(root[keyPath: keyPath], saved) else { return }
      // The change to an atomic property may be another thread's, which must not be lost. Throwing leaves it as it is.
      let isPlain: Bool = (try? withAtomicValue(of: root, at: writable) { _ in throw StalePlan() }) == false
      if isPlain { root[keyPath: writable] = saved }
    }
  }

  func announce(_ bracket: Bracket, of object: AnyObject) {
    bracket.announce(keyPath, of: root(object))
  }

  func arrayEditor(of object: AnyObject) throws(Refusal) -> any ArrayEditor {
    try arrayType().editor(of: root(object), at: writableKeyPath())
  }

  func setEditor(of object: AnyObject) throws(Refusal) -> any SetEditor {
    try setType().editor(of: root(object), at: writableKeyPath())
  }

  func announce(_ bracket: Bracket, _ kind: ChangeKind, at indexes: RangeSet<Int>, of object: AnyObject) throws(Refusal)
  {
    try arrayType().announce(bracket, kind, at: indexes, of: root(object), keyPath)
  }

  func announce(_ bracket: Bracket, _ mutation: SetMutation, using members: Any, of object: AnyObject) throws(Refusal) {
    try setType().announce(bracket, mutation, using: members, of: root(object), keyPath)
  }

  private func root(_ object: AnyObject) -> Root {
    unsafeDowncast(object, to: Root.self)
  }

  private func writableKeyPath() throws(Refusal) -> PartialKeyPath<Root> {
    guard let writable else { throw .readOnly }
    return writable
  }

  private func arrayType() throws(Refusal) -> any ArrayValue.Type {
    guard let type = Value.self as? any ArrayValue.Type else {
      throw Refusal(.notACollection, "its type is \(Value.self), not an array")
    }
    return type
  }

  private func setType() throws(Refusal) -> any SetValue.Type {
    guard let type = Value.self as? any SetValue.Type else {
      throw Refusal(.notACollection, "its type is \(Value.self), not a set")
    }
    return type
  }

  /// The same bytes settle it for NaN, and for types that cannot be compared.
  private func isSame(_ one: Value, _ other: Value) -> Bool {
    func equalsOther<Known: Equatable>(_ one: Known) -> Bool { one == other as? Known }
    return withUnsafeBytes(of: one) { one in withUnsafeBytes(of: other) { one.elementsEqual($0) } }
      || (one as? any Equatable).map { equalsOther($0) } == true
  }
}
