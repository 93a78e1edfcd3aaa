/// Numbers values so that two get the same number exactly if they are the same: equal numbers of any type, collections
/// with the same contents, equal by `==`, or else one object.
struct Identities {
  /// A collection is described by the numbers of its contents, so that comparing two needs no recursion.
  private enum Identity: Hashable {
    case nothing
    case integer(Int128)
    case flag(Bool)
    case array([Int])
    case set(Set<Int>)
    case dictionary([Int: Int])
    case other(AnyHashable)
  }

  /// A collection whose contents are being numbered. A dictionary's keys and values come in turns.
  private struct Level {
    let container: any ContainerValue
    let unvisited: ElementIterator
    var numbers: [Int] = []

    init(_ container: any ContainerValue) {
      self.container = container
      let keysAndValues: [Any?]? = (container as? any DictionaryValue)?.entries.flatMap { [$0.key, $0.value] }
      unvisited = keysAndValues?.elementIterator() ?? container.elementIterator()
    }

    var identity: Identity {
      if container is any SetValue { return .set(Set(numbers)) }
      guard container is any DictionaryValue else { return .array(numbers) }
      let pairs: [(Int, Int)] = stride(from: 0, to: numbers.count, by: 2).map { (numbers[$0], numbers[$0 + 1]) }
      return .dictionary(Dictionary(pairs) { _, later in later })
    }
  }

  private var numbers: [Identity: Int] = [:]

  mutating func number(of value: Any) throws(Refusal) -> Int {
    var levels: [Level] = []
    var next: Any?? = value
    while true {
      let identity: Identity
      if let element: Any? = next {
        if let container: any ContainerValue = Node(ignoringObjects: element).container {
          levels.append(Level(container))
          next = levels[levels.count - 1].unvisited()
          continue
        }
        identity = try Self.identity(ofLeaf: element)
      } else {
        identity = levels.removeLast().identity
      }
      let number: Int = numbers[identity] ?? numbers.count
      numbers[identity] = number
      guard !levels.isEmpty else { return number }
      levels[levels.count - 1].numbers.append(number)
      next = levels[levels.count - 1].unvisited()
    }
  }

  private static func identity(ofLeaf value: Any?) throws(Refusal) -> Identity {
    guard let value: Any = try Nesting.unwrapped(value) else { return .nothing }
    if let flag: Bool = boolean(from: value) { return .flag(flag) }
    if let number = Number(value) {
      if let integer: Int128 = number.integer { return .integer(integer) }
      if let large: UInt128 = number.unsigned { return .other(large) }
    }
    if let hashable: AnyHashable = hashable(from: value) { return .other(hashable) }
    if type(of: value) is AnyClass { return .other(ObjectIdentifier(reference(in: value))) }
    throw Refusal(.typeMismatch, "\(type(of: value)) is not Hashable, so repeats cannot be found")
  }
}
