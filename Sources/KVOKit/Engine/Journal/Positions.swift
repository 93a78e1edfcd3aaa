/// Where each object lies in the value of one property, so that asking for many paths searches the value only once.
struct Positions {
  private var steps: [ObjectIdentifier: [ValueStep]] = [:]
  /// The number of elements, if the value is an array.
  private var count: Int

  init(in value: Any) {
    count = (value as? any AnyArray)?.count ?? 0
    add(objectsIn: value, shiftedBy: 0)
  }

  /// Nil for an object that occurs twice may also mean that the occurrence that was known has been removed.
  subscript(object: ObjectIdentifier) -> [ValueStep]? { steps[object] }

  /// Returns false if the change may have moved other objects than its own.
  mutating func update(after change: Edit<Any>) -> Bool {
    guard change.kind != .setting else { return false }
    if let ranges: [Range<Int>] = change.ranges {
      guard change.kind == .insertion, ranges.count == 1, ranges[0].lowerBound == count else { return false }
    }
    for object in ObjectSearch.objects(in: change.oldValue) { steps[ObjectIdentifier(object)] = nil }
    if let coming: Any = change.newValue { add(objectsIn: coming, shiftedBy: change.ranges == nil ? 0 : count) }
    count = change.ranges?.last?.upperBound ?? count
    return true
  }

  private mutating func add(objectsIn value: Any, shiftedBy shift: Int) {
    ObjectSearch.forEachObject(in: value) { object, found in
      var found: [ValueStep] = found
      if shift > 0, case .index(let index) = found.first { found[0] = .index(index + shift) }
      if steps[ObjectIdentifier(object)] == nil { steps[ObjectIdentifier(object)] = found }
    }
  }
}
