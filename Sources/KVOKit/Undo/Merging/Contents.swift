/// What a value has in it that can be recognised in another place: objects, and the elements of collections that have an id.
struct Contents {
  private(set) var keys: Set<ElementKey> = []
  private(set) var objects: [ElementKey: AnyObject] = [:]
  /// The values with an id. One that is not an element, such as a card's author, is only a copy, and is left out.
  private(set) var identified: [ElementKey: Any] = [:]

  init(_ value: Any?, _ place: Referee.Place) {
    guard let value else { return }
    for object in ObjectSearch.objects(in: value) { objects[.object(ObjectIdentifier(object))] = object }
    findIdentified(in: value, isElement: place == .element)
    keys = Set(objects.keys).union(identified.keys)
    if place == .element, case let key = ElementKey(of: value), key.isHashed { keys.insert(key) }
  }

  func without(_ other: Contents) -> Contents {
    var rest: Contents = self
    rest.keys.subtract(other.keys)
    rest.objects = objects.filter { other.objects[$0.key] == nil }
    rest.identified = identified.filter { other.identified[$0.key] == nil }
    return rest
  }

  private mutating func findIdentified(in value: Any, isElement: Bool) {
    var unvisited: [(value: Any, isElement: Bool)] = [(value, isElement)]
    func addElements<Elements: Collection>(of elements: Elements) {
      switch ValueLayout.of(Elements.Element.self).shape {
      case .opaque, .standard, .object: break
      default: unvisited += elements.map { ($0, true) }
      }
    }
    func addEntries(of entries: some KeyedCollection) {
      let (keys, values) = entries.columns
      addElements(of: keys)
      addElements(of: values)
    }

    while let (value, isElement) = unvisited.popLast() {
      ValueLayout.unboxing(value) { layout, address in
        switch layout.shape {
        case .opaque, .standard, .object, .existential:
          return
        case .container:
          if layout.type is any OptionalType.Type {
            if let wrapped: Any = (value as? any OptionalType)?.wrapped { unvisited.append((wrapped, isElement)) }
          } else if let entries = value as? any KeyedCollection {
            addEntries(of: entries)
          } else if let elements = value as? any Collection {
            addElements(of: elements)
          }
          return
        case .record:
          for case (let field, let part?) in layout.fields {
            unvisited.append((part.load(from: address + field.offset), false))
          }
        case .enumeration:
          if let payload: Any = layout.enumCase(at: address).payload { unvisited.append((payload, false)) }
        }
        if isElement, layout.type is any Identifiable.Type { identified[ElementKey(of: value)] = value }
      }
    }
  }
}
