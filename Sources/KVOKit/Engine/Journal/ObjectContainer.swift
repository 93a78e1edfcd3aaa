// Finding the objects in a property's value. None of this runs the user's code, except filling a stencil, which hashes.

/// Where an element lies in a container.
enum ContainerStep {
  case index(Int)
  case key(Any)
}

/// A value with a hole wherever it held one particular object, which it therefore does not keep alive.
struct Stencil {
  /// Gives the value back, with that object in the holes.
  let fill: (AnyObject) -> Any

  /// Nil if the value does not hold the object.
  static func cut(from value: Any, around hole: ObjectIdentifier) -> Stencil? {
    guard objects(in: value).contains(where: { ObjectIdentifier($0) == hole }) else { return nil }
    guard !(type(of: value) is AnyClass), let container = value as? any ObjectContainer else { return Stencil { $0 } }
    return container.stencil { element in cut(from: element, around: hole) ?? Stencil { _ in element } }
  }
}

/// A value that deep observation looks into.
private protocol ObjectContainer {
  static var elementType: Any.Type { get }
  /// The elements, if they are all objects and can be had at once.
  var asObjects: [AnyObject]? { get }
  func forEachElement(_ body: (Any, ContainerStep?) -> Void)
  /// Puts together the stencils of the elements.
  func stencil(of element: (Any) -> Stencil) -> Stencil
}

extension ObjectContainer {
  var asObjects: [AnyObject]? { nil }
}

extension Optional: ObjectContainer {
  fileprivate static var elementType: Any.Type { Wrapped.self }

  fileprivate func forEachElement(_ body: (Any, ContainerStep?) -> Void) {
    if let self { body(self, nil) }
  }

  fileprivate func stencil(of element: (Any) -> Stencil) -> Stencil {
    let part: Stencil? = map { element($0) }
    return Stencil { object in part.map { $0.fill(object) as! Wrapped } as Any }
  }
}

extension Array: ObjectContainer {
  fileprivate static var elementType: Any.Type { Element.self }

  fileprivate func forEachElement(_ body: (Any, ContainerStep?) -> Void) {
    for index in indices { body(self[index], .index(index)) }
  }

  fileprivate func stencil(of element: (Any) -> Stencil) -> Stencil {
    let parts: [Stencil] = map { element($0) }
    return Stencil { object in parts.map { $0.fill(object) as! Element } }
  }
}

extension Set: ObjectContainer {
  fileprivate static var elementType: Any.Type { Element.self }

  fileprivate func forEachElement(_ body: (Any, ContainerStep?) -> Void) {
    for element in self { body(element, nil) }
  }

  fileprivate func stencil(of element: (Any) -> Stencil) -> Stencil {
    let parts: [Stencil] = map { element($0) }
    return Stencil { object in Set(parts.map { $0.fill(object) as! Element }) }
  }
}

extension Dictionary: ObjectContainer {
  fileprivate static var elementType: Any.Type { Value.self }

  fileprivate func forEachElement(_ body: (Any, ContainerStep?) -> Void) {
    for (key, value) in self { body(value, .key(key)) }
  }

  fileprivate func stencil(of element: (Any) -> Stencil) -> Stencil {
    let parts: [Key: Stencil] = mapValues { element($0) }
    return Stencil { object in parts.mapValues { $0.fill(object) as! Value } }
  }
}

extension AnyHashable: ObjectContainer {
  fileprivate static var elementType: Any.Type { Any.self }

  fileprivate func forEachElement(_ body: (Any, ContainerStep?) -> Void) {
    body(base, nil)
  }

  fileprivate func stencil(of element: (Any) -> Stencil) -> Stencil {
    let part: Stencil = element(base)
    return Stencil { object in part.fill(object) as! AnyHashable }
  }
}

/// Whether a value of this type can be an object, or have one in its optionals, arrays, sets and dictionary values.
func mayHoldObjects(_ type: Any.Type) -> Bool {
  if let container = type as? any ObjectContainer.Type { return mayHoldObjects(container.elementType) }
  return type is AnyClass || isExistential(type)
}

/// The objects in a value, each as often as it occurs.
func objects(in value: Any?) -> [AnyObject] {
  guard let value else { return [] }
  if let objects: [AnyObject] = (value as? any ObjectContainer)?.asObjects { return objects }
  var found: [AnyObject] = []
  forEachObject(in: value, withSteps: false) { object, _ in found.append(object) }
  return found
}

/// Goes breadth first, so that a value which is nested to any depth needs no deep stack.
func forEachObject(in value: Any, withSteps: Bool, _ body: (AnyObject, [ContainerStep]) -> Void) {
  var containers: Queue<(any ObjectContainer, [ContainerStep])> = Queue()
  func visit(_ value: Any, at steps: [ContainerStep]) {
    let type: Any.Type = type(of: value)
    if type is AnyClass {
      body(value as AnyObject, steps)
    } else if mayHoldObjects(type), let container = value as? any ObjectContainer {
      containers.append((container, steps))
    }
  }

  visit(value, at: [])
  while let (container, steps) = containers.popFirst() {
    container.forEachElement { element, step in
      if withSteps, let step { visit(element, at: steps + [step]) } else { visit(element, at: steps) }
    }
  }
}
