/// Edits an optional array or set, in which nil counts as empty. Observers are notified of each edit as a setting.
struct OptionalEditor<Root: KeyValueObservable, Wrapped: Collection> {
  let root: Root
  let keyPath: ReferenceWritableKeyPath<Root, Wrapped?>
  let empty: Wrapped

  var count: Int { value.count }
  var snapshot: [Any] { value.map(publicForm) }

  private var value: Wrapped { root[keyPath: keyPath] ?? empty }

  /// Nil stays nil unless something is added.
  private func edit(_ body: (inout Wrapped) -> Void) {
    func apply(to stored: inout Wrapped?) {
      let wasNil: Bool = stored == nil
      var collection: Wrapped = stored.take() ?? empty
      body(&collection)
      stored = wasNil && collection.isEmpty ? nil : collection
    }
    if !updateAtomically(root, keyPath, apply) { apply(to: &root[keyPath: keyPath]) }
  }

  /// Works on a copy, since `transform` runs the user's closure, which may throw.
  private func rebuild(_ transform: (Wrapped) throws -> Wrapped) throws {
    guard try !updateAtomically(root, keyPath, { $0 = try $0.map(transform) }) else { return }
    root[keyPath: keyPath] = try root[keyPath: keyPath].map(transform)
  }
}

extension OptionalEditor: CollectionEditor {}

extension OptionalEditor: ArrayEditor
where Wrapped: RangeReplaceableCollection & MutableCollection, Wrapped.Index == Int {
  func element(at index: Int) -> Any {
    publicForm(value[index])
  }

  func append(converting elements: [Any]) throws(Refusal) {
    let incoming: [Wrapped.Element] = try admit(elements)
    edit { $0.append(contentsOf: incoming) }
  }

  func insert(converting elements: [Any], at indexes: RangeSet<Int>) throws(Refusal) {
    var incoming: ArraySlice<Wrapped.Element> = (try admit(elements) as [Wrapped.Element])[...]
    edit { array in
      var present: Wrapped.SubSequence = array[...]
      let positions: Range<Int> = 0..<array.count + incoming.count
      array = Wrapped(positions.compactMap { indexes.contains($0) ? incoming.popFirst() : present.popFirst() })
    }
  }

  func replace(_ range: Range<Int>, converting elements: [Any]) throws(Refusal) {
    let incoming: [Wrapped.Element] = try admit(elements)
    edit { $0.replaceSubrange(range, with: incoming) }
  }

  func removeSubranges(_ indexes: RangeSet<Int>) {
    edit { $0.removeSubranges(indexes) }
  }

  func removeAll() {
    edit { $0.removeAll() }
  }

  func removeElements(where shouldBeRemoved: (Any) throws -> Bool) throws {
    try rebuild { try $0.filter { try !shouldBeRemoved(publicForm($0)) } }
  }

  func move(from source: Int, to destination: Int) {
    edit { $0.insert($0.remove(at: source), at: destination) }
  }

  func swapAt(_ first: Int, _ second: Int) {
    edit { $0.swapAt(first, second) }
  }

  func sortElements(by areInIncreasingOrder: (Any, Any) throws -> Bool) throws {
    try rebuild { Wrapped(try $0.sorted { try areInIncreasingOrder(publicForm($0), publicForm($1)) }) }
  }
}

extension OptionalEditor: SetEditor where Wrapped: SetAlgebra {
  func contains(converting member: Any) -> Bool {
    (try? admit([member]) as Wrapped)?.isSubset(of: value) ?? false
  }

  func mutate(_ mutation: SetMutation, converting members: [Any]) throws(Refusal) {
    let members: Wrapped = try admit(members)
    edit { set in
      switch mutation {
      case .union: set.formUnion(members)
      case .minus: set.subtract(members)
      case .intersect: set.formIntersection(members)
      case .set: set = members
      }
    }
  }
}

extension Optional: ArrayValue
where Wrapped: ArrayValue & RangeReplaceableCollection & MutableCollection, Wrapped.Index == Int {
  static func editor<Root: KeyValueObservable>(of root: Root, at keyPath: PartialKeyPath<Root>) -> any ArrayEditor {
    OptionalEditor(root: root, keyPath: keyPath as! ReferenceWritableKeyPath<Root, Self>, empty: Wrapped())
  }

  static func announce<Root: KeyValueObservable>(
    _ bracket: Bracket, _ kind: ChangeKind, at indexes: RangeSet<Int>, of root: Root, _ keyPath: PartialKeyPath<Root>
  ) {
    bracket.announce(keyPath as! KeyPath<Root, Self>, of: root)
  }
}

extension Optional: SetValue where Wrapped: SetValue & SetAlgebra & Collection {
  static func editor<Root: KeyValueObservable>(of root: Root, at keyPath: PartialKeyPath<Root>) -> any SetEditor {
    OptionalEditor(root: root, keyPath: keyPath as! ReferenceWritableKeyPath<Root, Self>, empty: Wrapped())
  }

  static func announce<Root: KeyValueObservable>(
    _ bracket: Bracket, _ mutation: SetMutation, using members: Any, of root: Root, _ keyPath: PartialKeyPath<Root>
  ) {
    bracket.announce(keyPath as! KeyPath<Root, Self>, of: root)
  }
}
