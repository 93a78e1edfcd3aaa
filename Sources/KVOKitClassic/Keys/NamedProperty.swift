/// What can be done to a key's property that needs its types, and need not be fast.
protocol NamedProperty {
  var valueType: Any.Type { get }
  var isWritable: Bool { get }

  func applies(to type: AnyClass) -> Bool
  /// Converts a value, and returns it with the means of storing it.
  func prepare(_ value: Any?, for object: AnyObject) throws(Refusal) -> PreparedStore
  func validate(_ value: Any?, for object: AnyObject, key: String) throws -> Any?
  /// Returns a closure that puts the present value back, unless it is still there.
  func checkpoint(of object: AnyObject) -> () -> Void
  func announce(_ bracket: Bracket, of object: AnyObject)
  func arrayEditor(of object: AnyObject) throws(Refusal) -> any ArrayEditor
  func setEditor(of object: AnyObject) throws(Refusal) -> any SetEditor
  func announce(_ bracket: Bracket, _ kind: ChangeKind, at indexes: RangeSet<Int>, of object: AnyObject) throws(Refusal)
  func announce(_ bracket: Bracket, _ mutation: SetMutation, using members: Any, of object: AnyObject) throws(Refusal)
}

struct PreparedStore {
  let value: Any?
  let commit: () -> Void
}

/// One half of a change that is announced by hand.
struct Bracket {
  let isOpening: Bool
  let fileID: String
  let line: Int
}

struct TypedProperty<Root: KeyValueObservable, Value>: NamedProperty {
  let keyPath: KeyPath<Root, Value>
  let writable: ReferenceWritableKeyPath<Root, Value>?
  let validator: ((Root, Value) throws -> Value)?
  let boxing: Boxing<Value>

  var valueType: Any.Type { Value.self }
  var isWritable: Bool { writable != nil }

  func applies(to type: AnyClass) -> Bool {
    type is Root.Type
  }

  func prepare(_ value: Any?, for object: AnyObject) throws(Refusal) -> PreparedStore {
    guard let writable else { throw .readOnly }
    let (root, converted): (Root, Value) = (root(object), try convert(value))
    return PreparedStore(value: boxing.box(converted)) { root[keyPath: writable] = converted }
  }

  func validate(_ value: Any?, for object: AnyObject, key: String) throws -> Any? {
    let converted: Value = try blaming(key, of: object) { () throws(Refusal) in
      guard isWritable else { throw .readOnly }
      return try convert(value)
    }
    return boxing.box(try validator?(root(object), converted) ?? converted)
  }

  func checkpoint(of object: AnyObject) -> () -> Void {
    guard let writable else { return {} }
    let root: Root = root(object)
    let saved: Value = root[keyPath: keyPath]
    return { if !isSame(root[keyPath: keyPath], saved) { root[keyPath: writable] = saved } }
  }

  func announce(_ bracket: Bracket, of object: AnyObject) {
    if bracket.isOpening {
      root(object).willChangeValue(for: keyPath, fileID: bracket.fileID, line: bracket.line)
    } else {
      root(object).didChangeValue(for: keyPath, fileID: bracket.fileID, line: bracket.line)
    }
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
