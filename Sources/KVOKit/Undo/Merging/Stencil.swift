/// A value with a hole wherever it held one particular object, which it therefore does not keep alive.
struct Stencil {
  /// Gives the value back, with that object in the holes.
  let fill: (AnyObject) -> Any

  /// Nil if the value does not hold the object. One that is inside a struct or an enum stays where it is.
  static func cut(from value: Any, around hole: ObjectIdentifier) -> Stencil? {
    guard ObjectSearch.objects(in: value).contains(where: { ObjectIdentifier($0) == hole }) else { return nil }
    if type(of: value) is AnyClass { return Stencil { $0 } }
    return (value as? any Cuttable)?.stencil { element in cut(from: element, around: hole) ?? Stencil { _ in element } }
  }
}

private protocol Cuttable {
  /// Puts together the stencils of the elements.
  func stencil(of element: (Any) -> Stencil) -> Stencil
}

extension Optional: Cuttable {
  fileprivate func stencil(of element: (Any) -> Stencil) -> Stencil {
    let part: Stencil? = map { element($0) }
    return Stencil { object in part.map { $0.fill(object) as! Wrapped } as Any }
  }
}

extension Array: Cuttable {
  fileprivate func stencil(of element: (Any) -> Stencil) -> Stencil {
    let parts: [Stencil] = map { element($0) }
    return Stencil { object in parts.map { $0.fill(object) as! Element } }
  }
}

extension Set: Cuttable {
  fileprivate func stencil(of element: (Any) -> Stencil) -> Stencil {
    let parts: [Stencil] = map { element($0) }
    return Stencil { object in Set(parts.map { $0.fill(object) as! Element }) }
  }
}

extension Dictionary: Cuttable {
  fileprivate func stencil(of element: (Any) -> Stencil) -> Stencil {
    let parts: [Key: Stencil] = mapValues { element($0) }
    return Stencil { object in parts.mapValues { $0.fill(object) as! Value } }
  }
}

extension AnyHashable: Cuttable {
  fileprivate func stencil(of element: (Any) -> Stencil) -> Stencil {
    let part: Stencil = element(base)
    return Stencil { object in part.fill(object) as! AnyHashable }
  }
}
