/// Carries a write through arrays, sets and dictionaries, as far as the entries that it sets or the objects that it meets.
///
/// It calls no getter and stores nothing. It keeps its own stack, since a thread's may be too small for the deepest value.
struct CollectionWriter {
  /// A collection that the write is inside.
  private struct Level {
    let step: Int
    var container: any ContainerValue
    /// Set for a dictionary.
    var key: Any?
    /// The elements that the write has yet to visit, and what became of the others.
    var unvisited: ElementIterator = { nil }
    var visited: [Any?] = []
    var hasChanged: Bool = false
  }

  /// The objects that were met, each with what is left of the write.
  private(set) var objects: [(node: Node, rest: PendingWrite)] = []
  private let start: PendingWrite
  /// Under a lock nothing is converted anew, and objects are passed over.
  private let isLocked: Bool
  private var levels: [Level] = []

  private var write: Write { start.write }

  init(_ start: PendingWrite, isLocked: Bool = false) {
    self.start = start
    self.isLocked = isLocked
  }

  /// Returns whether `value` has changed. If it throws, `value` is of no further use.
  mutating func apply(to value: inout Any?, budget: inout ElementBudget) throws -> Bool {
    do {
      guard try open(value, at: start.step, budget: &budget) else { return false }
      // Letting go of it lets a dictionary that many writes add to grow in place.
      value = nil
      while true {
        let top: Int = levels.count - 1
        if let element: Any? = levels[top].unvisited() {
          let step: Int = levels[top].step + (levels[top].key == nil ? 0 : 1)
          if try !open(element, at: step, budget: &budget) { levels[top].visited.append(element) }
          continue
        }
        let (result, hasChanged): (Any, Bool) = try close()
        guard top > 0 else {
          value = result
          return hasChanged
        }
        levels[top - 1].visited.append(result)
        if hasChanged { levels[top - 1].hasChanged = true }
      }
    } catch let refusal as Refusal {
      throw write.path.error(refusal)
    }
  }

  /// Returns whether the value is a collection, which is then the innermost level.
  private mutating func open(_ value: Any?, at step: Int, budget: inout ElementBudget) throws -> Bool {
    let depth: Int = start.depth + levels.count
    let node: Node = isLocked ? Node(ignoringObjects: value) : Node(value)
    switch node {
    case .nothing:
      guard write.isOneOfSeveral else { return false }
      let link: String = write.path.steps[..<step].joined(separator: ".")
      throw Refusal(.nilValue, "the path meets nil at \(quoted(link)), so there is nowhere to store the value")
    case .object:
      objects.append((node, PendingWrite(write: write, step: step, depth: depth)))
      return false
    case .leaf(let leaf):
      if isLocked, type(of: leaf) is any KeyValueCoding.Type { return false }
      if isLocked { throw StalePlan() }
      throw write.path.error(writingInto: leaf, at: step)
    case .list(let list):
      try refuseOperator(at: step)
      try budget.enter(count: list.count, depth: depth)
      levels.append(Level(step: step, container: list, unvisited: list.elementIterator()))
    case .dictionary(let dictionary):
      try refuseOperator(at: step)
      try budget.enter(count: 1, depth: depth)
      levels.append(try level(for: dictionary, at: step, depth: depth))
    }
    return true
  }

  private mutating func level(for dictionary: any DictionaryValue, at step: Int, depth: Int) throws -> Level {
    let key: Any = try write.key(at: step, in: dictionary, isLocked: isLocked)
    let entry: Any? = dictionary.entry(forKey: key)
    var level = Level(step: step, container: dictionary, key: key)
    if step < write.path.steps.count - 1 {
      level.unvisited = [entry].elementIterator()
    } else if write.fillsObject, let object: Any = present(entry), type(of: object) is any KeyValueCoding.Type {
      if !isLocked { objects.append((Node(object), PendingWrite(write: write, step: step + 1, depth: depth))) }
    } else {
      (level.visited, level.hasChanged) = ([try write.entry(for: dictionary, isLocked: isLocked)], true)
    }
    return level
  }

  private mutating func close() throws(Refusal) -> (value: Any, hasChanged: Bool) {
    var level: Level = levels.removeLast()
    guard level.hasChanged else { return (level.container, false) }
    try level.container.takeIn(level.visited, forKey: level.key)
    return (level.container, true)
  }

  private func refuseOperator(at step: Int) throws(Refusal) {
    guard CollectionOperator(rawValue: write.path.steps[step]) != nil else { return }
    throw Refusal(.readOnly, "what \(write.path.steps[step]) computes cannot be set")
  }
}
