import Foundation

/// A collection whose elements are being read. A reading keeps its own stack of these, since a thread's may be too small.
private struct Level {
  let unvisited: ElementIterator
  var aggregate: any Aggregate
  let stepsForElements: Range<Int>
  /// The steps to take from the aggregate's result.
  let stepsAfter: Range<Int>
  let termType: TermType
}

/// One reading of a path.
struct PathReader {
  /// What an observer of the path needs to know about the reading.
  struct Findings {
    /// The first step that touched no observable state.
    var silentStep: (key: String, owner: Any.Type)?
    /// Steps before this one have been checked, by this reading or an earlier one.
    var checkedSteps: Int = 0
    /// The property whose value is the path's value, if there is one.
    var ending: LastStep?
  }

  private(set) var findings: Findings = Findings()
  private let path: StringPath
  /// Whether an observer is reading, and wants the findings.
  private let isRecorded: Bool
  private let firstStepToCheck: Int
  private var budget: ElementBudget = ElementBudget()
  /// The elements of a collection are mostly of one class, so this saves looking up each one's key.
  private var lastLookup: (table: ObjectIdentifier, step: Int, accessor: Accessor?)?
  /// A key of a collection gives an array of `Any`, so this keeps what is known of that for the step after it.
  private var mappedTermType: TermType?

  init(_ path: StringPath, isRecorded: Bool = false, checkingFrom firstStepToCheck: Int = 0) {
    self.path = path
    self.isRecorded = isRecorded
    self.firstStepToCheck = firstStepToCheck
  }

  /// - Parameter omitted: The number of steps to leave off the end.
  static func read(_ path: StringPath, from root: Any, omittingLast omitted: Int = 0) throws -> Any? {
    var reader = PathReader(path)
    return try reader.follow(0..<path.steps.count - omitted, from: root)
  }

  mutating func follow(_ steps: Range<Int>, from start: Any?) throws -> Any? {
    var levels: [Level] = []
    var (value, steps): (Any?, Range<Int>) = (start, steps)
    while true {
      if let level: Level = try advance(&value, along: steps, depth: levels.count) {
        levels.append(level)
      } else if levels.isEmpty {
        return value
      } else {
        do { try levels[levels.count - 1].aggregate.add(value, budget: &budget) } catch { throw path.error(error) }
      }

      if let element: Any? = levels[levels.count - 1].unvisited() {
        (value, steps) = (element, levels[levels.count - 1].stepsForElements)
      } else {
        let level: Level = levels.removeLast()
        (value, steps) = (try path.blaming(level.aggregate.result), level.stepsAfter)
        mappedTermType = steps.isEmpty ? nil : level.termType
      }
    }
  }

  /// Takes steps until they run out, or until one has to be taken from each element of a collection.
  private mutating func advance(_ value: inout Any?, along steps: Range<Int>, depth: Int) throws -> Level? {
    for index in steps {
      let key: String = path.steps[index]
      switch Node(value) {
      case .nothing:
        value = nil
        return nil
      case .object(let object, let table):
        value = try step(index, from: object, table, depth: depth)
      case .dictionary(let dictionary):
        value = try entry(key, of: dictionary)
      case .list(let list) where key == "self":
        value = list
      case .list(let list):
        if let level: Level = try level(for: list, steps: index..<steps.upperBound, depth: depth) { return level }
        value = list.count
        return nil
      case .leaf(let leaf):
        if let size: Int = size(key, of: leaf) {
          value = size
        } else if key == "self" {
          value = leaf
        } else {
          throw misplacedOperator(key, on: leaf) ?? path.error(reaching: leaf, at: index)
        }
      }
    }
    return nil
  }

  private func entry(_ key: String, of dictionary: any DictionaryValue) throws -> Any? {
    guard key == "self" || key == "@count" else {
      return try path.blaming { () throws(Refusal) in try dictionary.entry(key) }
    }
    return (try? dictionary.entry(key)) ?? (key == "self" ? dictionary as Any : dictionary.count)
  }

  private mutating func step(_ index: Int, from object: AnyObject, _ table: KeyTable, depth: Int) throws -> Any? {
    if lastLookup?.table != ObjectIdentifier(table) || lastLookup?.step != index {
      lastLookup = (ObjectIdentifier(table), index, table[path.steps[index]])
    }
    let readsBefore: Int? = isRecorded ? recordedReadCount() : nil
    let value: Any?
    if let accessor: Accessor = lastLookup?.accessor {
      value = accessor.read(object)
      if isRecorded, depth == 0, index == path.steps.count - 1 {
        findings.ending = LastStep(accessor.shape, from: object)
      }
    } else {
      let key: String = path.steps[index]
      if key == "self" { return object }
      if let error: KVCError = misplacedOperator(key, on: object) { throw error }
      value = try coding(object).value(forUndefinedKey: key).flatMap(flattened)
    }

    if isRecorded, index >= firstStepToCheck {
      findings.checkedSteps = max(findings.checkedSteps, index + 1)
      if recordedReadCount() == readsBefore, findings.silentStep == nil {
        findings.silentStep = (path.steps[index], type(of: object))
      }
    }
    return value
  }

  /// Returns nil for `@count`, which does not look at the elements.
  private mutating func level(for list: any ListValue, steps: Range<Int>, depth: Int) throws -> Level? {
    let (name, rest): (String, Range<Int>) = (path.steps[steps.lowerBound], steps.dropFirst())
    let termType: TermType =
      mappedTermType.take() ?? TermType(elementType: type(of: list).elementType, firstStep: steps.lowerBound)
    let level: Level
    if name.utf8.first != UInt8(ascii: "@") {
      level = Level(
        unvisited: list.elementIterator(), aggregate: EachValue(count: list.count), stepsForElements: steps.prefix(1),
        stepsAfter: rest, termType: termType)
    } else if let collectionOperator = CollectionOperator(rawValue: name) {
      let aggregate: (any Aggregate)? = collectionOperator.makeAggregate { [path] in termType.zero(along: path) }
      guard let aggregate else { return nil }
      level = Level(
        unvisited: list.elementIterator(), aggregate: aggregate, stepsForElements: rest, stepsAfter: 0..<0,
        termType: termType)
    } else {
      let hint: String = Suggestion.hint(for: name, among: CollectionOperator.allCases.map(\.rawValue))
      throw path.error(Refusal(.invalidPath, "\(quoted(name)) is not an operator. \(hint)"))
    }
    do { try budget.enter(count: list.count, depth: depth) } catch { throw path.error(error) }
    return level
  }

  private func misplacedOperator(_ key: String, on value: Any) -> KVCError? {
    CollectionOperator(rawValue: key).map { _ in
      path.error(Refusal(.notACollection, "\(key) needs an array or a set, but found \(summary(of: value))"))
    }
  }
}

/// Gives back its conformance to an object that has a ``KeyTable``.
func coding(_ object: AnyObject) -> any KeyValueCoding {
  object as! any KeyValueCoding
}
