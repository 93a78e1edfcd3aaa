/// Finds the objects that a value holds strongly, each as often as it occurs. It does not look inside the objects.
struct ObjectSearch {
  /// Whatever lies deeper waits in `postponed`, so that a value which is nested to any depth needs no deep stack.
  private static let maximumDepth: Int = 16

  private let mayRunUserCode: Bool
  private var needsUserCode: Bool = false
  private var found: [AnyObject] = []
  /// The way to each of `found`, if that was asked for.
  private var ways: [[ValueStep]]?
  private var way: [ValueStep] = []
  private var postponed: Queue<(value: Any, way: [ValueStep])> = Queue()

  static func objects(in value: Any?) -> [AnyObject] {
    ObjectSearch(in: value, mayRunUserCode: true).found
  }

  /// For use under a lock. Nil if the value has a collection in it that only its own code can go through.
  static func objectsWithoutUserCode(in value: Any?) -> [AnyObject]? {
    guard let value else { return [] }
    let search = ObjectSearch(in: value, mayRunUserCode: false)
    return search.needsUserCode ? nil : search.found
  }

  /// The same for a value that need not be boxed first.
  static func objectsWithoutUserCode(at address: UnsafeRawPointer, _ layout: ValueLayout) -> [AnyObject]? {
    var search = ObjectSearch(in: nil, mayRunUserCode: false)
    search.visit(address, layout, depth: 0) { nil }
    search.visitPostponed()
    return search.needsUserCode ? nil : search.found
  }

  static func forEachObject(in value: Any, _ body: (AnyObject, _ way: [ValueStep]) -> Void) {
    let search = ObjectSearch(in: value, mayRunUserCode: true, ways: [])
    for (object, way) in zip(search.found, search.ways ?? []) { body(object, way) }
  }

  private init(in value: Any?, mayRunUserCode: Bool, ways: [[ValueStep]]? = nil) {
    (self.mayRunUserCode, self.ways) = (mayRunUserCode, ways)
    if let value { visit(boxed: value, depth: 0) }
    visitPostponed()
  }

  private mutating func visitPostponed() {
    while let next: (value: Any, way: [ValueStep]) = postponed.popFirst() {
      way = next.way
      visit(boxed: next.value, depth: 0)
    }
  }

  private mutating func visit(boxed value: Any, depth: Int, step: () -> ValueStep? = { nil }) {
    ValueLayout.unboxing(value) { visit($1, $0, depth: depth, step: step) }
  }

  private mutating func visit(_ address: UnsafeRawPointer, _ layout: ValueLayout, depth: Int, step: () -> ValueStep?) {
    guard layout.mayHoldObjects else { return }
    let length: Int = way.count
    if ways != nil, let step: ValueStep = step() { way.append(step) }
    if depth < Self.maximumDepth {
      visitParts(at: address, layout, depth: depth + 1)
    } else {
      postponed.append((layout.load(from: address), way))
    }
    if way.count > length { way.removeLast() }
  }

  private mutating func visitParts(at address: UnsafeRawPointer, _ layout: ValueLayout, depth: Int) {
    if layout.isCustomCollection {
      guard mayRunUserCode else {
        needsUserCode = true
        return
      }
      if let collection = layout.load(from: address) as? any Collection { visitElements(of: collection, depth: depth) }
      // A slice or a view keeps all of its base, whereas a type of the user's may have objects besides its elements.
      if _typeName(layout.type).hasPrefix("Swift.") { return }
    }
    switch layout.shape {
    case .opaque, .standard:
      break
    case .object:
      found.append(address.assumingMemoryBound(to: AnyObject.self).pointee)
      ways?.append(way)
    case .existential:
      visit(boxed: layout.load(from: address), depth: depth)
    case .record:
      for case (let field, let layout?) in layout.fields {
        // The elements of a tuple are labelled `.0` and so on.
        visit(address + field.offset, layout, depth: depth) { .key(field.label.drop { $0 == "." }) }
      }
    case .enumeration:
      let (name, payload): (String, Any?) = layout.enumCase(at: address)
      if let payload { visit(boxed: payload, depth: depth) { .key(name) } }
    case .container(let type):
      visitElements(at: address, of: type, depth: depth)
    }
  }

  private mutating func visitElements<Container: ValueContainer>(
    at address: UnsafeRawPointer, of _: Container.Type, depth: Int
  ) {
    let container: Container = address.assumingMemoryBound(to: Container.self).pointee
    if ways == nil, let objects: [AnyObject] = container.asObjects {
      if found.isEmpty { found = objects } else { found += objects }
    } else {
      container.forEachElement { visit($0, $1, depth: depth, step: $2) }
    }
  }

  private mutating func visitElements(of collection: some Collection, depth: Int) {
    for (offset, element) in collection.enumerated() { visit(boxed: element, depth: depth) { .index(offset) } }
  }
}
