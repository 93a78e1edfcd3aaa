import Foundation

// The bridge from a key, whose element type is erased, to the typed proxies and announcements that do the work.
// Each key path given here belongs to a key whose value is of the conforming type, so the casts cannot fail.

protocol ArrayValue {
  static func editor<Root: KeyValueObservable>(of root: Root, at keyPath: PartialKeyPath<Root>) -> any ArrayEditor
  static func announce<Root: KeyValueObservable>(
    _ bracket: Bracket, _ kind: ChangeKind, at indexes: RangeSet<Int>, of root: Root, _ keyPath: PartialKeyPath<Root>)
}

protocol SetValue {
  static func editor<Root: KeyValueObservable>(of root: Root, at keyPath: PartialKeyPath<Root>) -> any SetEditor
  static func announce<Root: KeyValueObservable>(
    _ bracket: Bracket, _ mutation: SetMutation, using members: Any, of root: Root, _ keyPath: PartialKeyPath<Root>
  ) throws(Refusal)
}

extension Array: ArrayValue {
  static func editor<Root: KeyValueObservable>(of root: Root, at keyPath: PartialKeyPath<Root>) -> any ArrayEditor {
    root.mutableArrayValue(for: keyPath as! ReferenceWritableKeyPath<Root, Self>)
  }

  static func announce<Root: KeyValueObservable>(
    _ bracket: Bracket, _ kind: ChangeKind, at indexes: RangeSet<Int>, of root: Root, _ keyPath: PartialKeyPath<Root>
  ) {
    let keyPath = keyPath as! KeyPath<Root, Self>
    if bracket.isOpening {
      root.willChange(kind, valuesAt: indexes, for: keyPath, fileID: bracket.fileID, line: bracket.line)
    } else {
      root.didChange(kind, valuesAt: indexes, for: keyPath, fileID: bracket.fileID, line: bracket.line)
    }
  }
}

extension Set: SetValue {
  static func editor<Root: KeyValueObservable>(of root: Root, at keyPath: PartialKeyPath<Root>) -> any SetEditor {
    root.mutableSetValue(for: keyPath as! ReferenceWritableKeyPath<Root, Self>)
  }

  static func announce<Root: KeyValueObservable>(
    _ bracket: Bracket, _ mutation: SetMutation, using members: Any, of root: Root, _ keyPath: PartialKeyPath<Root>
  ) throws(Refusal) {
    let (keyPath, members): (KeyPath<Root, Self>, Self) = (keyPath as! KeyPath<Root, Self>, try admit(members))
    let (fileID, line): (String, Int) = (bracket.fileID, bracket.line)
    if bracket.isOpening {
      root.willChangeValue(for: keyPath, withSetMutation: mutation, using: members, fileID: fileID, line: line)
    } else {
      root.didChangeValue(for: keyPath, withSetMutation: mutation, using: members, fileID: fileID, line: line)
    }
  }
}

protocol CollectionEditor {
  var count: Int { get }
  var snapshot: [Any] { get }
}

/// An `ArrayProxy` or an ``OptionalEditor``. Indexes must have been checked.
protocol ArrayEditor: CollectionEditor {
  func element(at index: Int) -> Any
  func append(converting elements: [Any]) throws(Refusal)
  func insert(converting elements: [Any], at indexes: RangeSet<Int>) throws(Refusal)
  func replace(_ range: Range<Int>, converting elements: [Any]) throws(Refusal)
  func removeSubranges(_ indexes: RangeSet<Int>)
  func removeAll()
  func removeElements(where shouldBeRemoved: (Any) throws -> Bool) throws
  func move(from source: Int, to destination: Int)
  func swapAt(_ first: Int, _ second: Int)
  func sortElements(by areInIncreasingOrder: (Any, Any) throws -> Bool) throws
}

extension ArrayProxy: ArrayEditor {
  var snapshot: [Any] { Array(self).map(publicForm) }

  func element(at index: Int) -> Any {
    publicForm(self[index])
  }

  func append(converting elements: [Any]) throws(Refusal) {
    append(contentsOf: try admit(elements) as [Element])
  }

  func insert(converting elements: [Any], at indexes: RangeSet<Int>) throws(Refusal) {
    insert(contentsOf: try admit(elements) as [Element], at: indexes)
  }

  func replace(_ range: Range<Int>, converting elements: [Any]) throws(Refusal) {
    replaceSubrange(range, with: try admit(elements) as [Element])
  }

  func removeElements(where shouldBeRemoved: (Any) throws -> Bool) throws {
    try removeAll { try shouldBeRemoved(publicForm($0)) }
  }

  func sortElements(by areInIncreasingOrder: (Any, Any) throws -> Bool) throws {
    try sort { try areInIncreasingOrder(publicForm($0), publicForm($1)) }
  }
}

/// A `SetProxy` or an ``OptionalEditor``.
protocol SetEditor: CollectionEditor {
  func contains(converting member: Any) -> Bool
  func mutate(_ mutation: SetMutation, converting members: [Any]) throws(Refusal)
}

extension SetProxy: SetEditor {
  var snapshot: [Any] { map(publicForm) }

  func contains(converting member: Any) -> Bool {
    (try? admit([member]) as [Element])?.allSatisfy { contains($0) } ?? false
  }

  func mutate(_ mutation: SetMutation, converting members: [Any]) throws(Refusal) {
    let members: [Element] = try admit(members)
    switch mutation {
    case .union: formUnion(members)
    case .minus: subtract(members)
    case .intersect: formIntersection(members)
    case .set: replace(with: members)
    }
  }
}

func publicForm(_ element: some Any) -> Any {
  flattened(element) ?? NSNull()
}
