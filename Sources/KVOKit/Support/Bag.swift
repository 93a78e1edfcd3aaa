/// A set that counts repeats. It allocates nothing for a single element, which is what most of them hold.
struct Bag<Element: Hashable> {
  private var one: Element?
  private var others: [Element: Int] = [:]

  var hasSeveral: Bool { !others.isEmpty }

  /// The elements, each as often as it was inserted.
  var elements: [Element] {
    var elements: [Element] = one.map { [$0] } ?? []
    for (element, count) in others { elements += repeatElement(element, count: count) }
    return elements
  }

  func contains(_ element: Element) -> Bool {
    one == element || others[element] != nil
  }

  func first(where isWanted: (Element) -> Bool) -> Element? {
    if let one, isWanted(one) { return one }
    return others.keys.first(where: isWanted)
  }

  mutating func insert(_ element: Element) {
    if one == nil { one = element } else { others[element, default: 0] += 1 }
  }

  /// Removes one occurrence, if there is any.
  mutating func remove(_ element: Element) {
    if one == element {
      one = nil
    } else if let count: Int = others[element] {
      others[element] = count > 1 ? count - 1 : nil
      if others.isEmpty { others = [:] }
    }
  }
}
