// Finding the objects in a property's value. None of this runs the user's code.

/// Where an element lies in a container.
enum ContainerStep {
  case index(Int)
  case key(Any)
}

/// A value that deep observation looks into.
private protocol ObjectContainer {
  static var elementType: Any.Type { get }
  /// The elements, if they are all objects and can be had at once.
  var asObjects: [AnyObject]? { get }
  func forEachElement(_ body: (Any, ContainerStep?) -> Void)
}

extension ObjectContainer {
  var asObjects: [AnyObject]? { nil }
}

extension Optional: ObjectContainer {
  fileprivate static var elementType: Any.Type { Wrapped.self }

  fileprivate func forEachElement(_ body: (Any, ContainerStep?) -> Void) {
    if let self { body(self, nil) }
  }
}

extension Array: ObjectContainer {
  fileprivate static var elementType: Any.Type { Element.self }

  fileprivate func forEachElement(_ body: (Any, ContainerStep?) -> Void) {
    for index in indices { body(self[index], .index(index)) }
  }
}

extension Set: ObjectContainer {
  fileprivate static var elementType: Any.Type { Element.self }

  fileprivate func forEachElement(_ body: (Any, ContainerStep?) -> Void) {
    for element in self { body(element, nil) }
  }
}

extension Dictionary: ObjectContainer {
  fileprivate static var elementType: Any.Type { Value.self }

  fileprivate func forEachElement(_ body: (Any, ContainerStep?) -> Void) {
    for (key, value) in self { body(value, .key(key)) }
  }
}

extension AnyHashable: ObjectContainer {
  fileprivate static var elementType: Any.Type { Any.self }

  fileprivate func forEachElement(_ body: (Any, ContainerStep?) -> Void) {
    body(base, nil)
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
