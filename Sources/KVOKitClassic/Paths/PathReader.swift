import Foundation

/// One reading of a path.
struct PathReader {
  /// What an observer of the path needs to know about the reading.
  struct Findings {
    /// The first step that touched no observable state.
    var silentStep: (key: String, owner: Any.Type)?
    /// Steps before this one have been checked, by this reading or an earlier one.
    var checkedSteps: Int = 0
    /// The property whose value is the path's value, if there is one.
    var ending: KeyPathShape?
  }

  private(set) var findings: Findings = Findings()
  private let path: StringPath
  private let recorder: Recorder?
  private let firstStepToCheck: Int
  private var budget: ElementBudget = ElementBudget()
  /// The elements of a collection are mostly of one class, so this saves looking up each one's key.
  private var lastLookup: (table: ObjectIdentifier, step: Int, accessor: Accessor?)?

  init(_ path: StringPath, recorder: Recorder? = nil, checkingFrom firstStepToCheck: Int = 0) {
    self.path = path
    self.recorder = recorder
    self.firstStepToCheck = firstStepToCheck
  }

  /// - Parameter omitted: The number of steps to leave off the end.
  static func read(_ path: StringPath, from root: Any, omittingLast omitted: Int = 0) throws -> Any? {
    var reader = PathReader(path)
    return try reader.follow(0..<path.steps.count - omitted, from: root)
  }

  mutating func follow(_ steps: Range<Int>, from start: Any?, depth: Int = 0) throws -> Any? {
    var value: Any? = start
    for index in steps {
      let node = Node(value)
      if case .list(let list) = node, path.steps[index].utf8.first == UInt8(ascii: "@") {
        return try aggregate(list, at: index, rest: index + 1..<steps.upperBound, depth: depth)
      }
      value = try step(index, from: node, depth: depth)
      if value == nil { break }
    }
    return value
  }

  private mutating func step(_ index: Int, from node: Node, depth: Int) throws -> Any? {
    let key: String = path.steps[index]
    switch node {
    case .nothing:
      return nil
    case .object(let object, let table):
      return try step(index, from: object, table, depth: depth)
    case .dictionary(let dictionary):
      guard key == "self" || key == "@count" else {
        return try path.blaming { () throws(Refusal) in try dictionary.entry(key) }
      }
      return (try? dictionary.entry(key)) ?? (key == "self" ? dictionary as Any : dictionary.count)
    case .list(let list):
      if key == "self" { return list }
      try budget.enter(count: list.count, depth: depth, on: path)
      var values: [Any] = []
      values.reserveCapacity(list.count)
      try list.forEachElement { values.append(try step(index, from: Node($0), depth: depth + 1) ?? NSNull()) }
      return values
    case .leaf(let leaf):
      guard key == "self" else { throw misplacedOperator(key, on: leaf) ?? path.error(reaching: leaf, at: index) }
      return leaf
    }
  }

  private mutating func step(_ index: Int, from object: AnyObject, _ table: KeyTable, depth: Int) throws -> Any? {
    if lastLookup?.table != ObjectIdentifier(table) || lastLookup?.step != index {
      lastLookup = (ObjectIdentifier(table), index, table[path.steps[index]])
    }
    let readsBefore: Int? = recorder?.readCount
    let value: Any?
    if let accessor: Accessor = lastLookup?.accessor {
      value = accessor.read(object)
      if recorder != nil, depth == 0, index == path.steps.count - 1 { findings.ending = accessor.shape }
    } else {
      let key: String = path.steps[index]
      if key == "self" { return object }
      if let error: KVCError = misplacedOperator(key, on: object) { throw error }
      value = try coding(object).value(forUndefinedKey: key).flatMap(flattened)
    }

    if let recorder, index >= firstStepToCheck {
      findings.checkedSteps = max(findings.checkedSteps, index + 1)
      if recorder.readCount == readsBefore, findings.silentStep == nil {
        findings.silentStep = (path.steps[index], type(of: object))
      }
    }
    return value
  }

  private mutating func aggregate(_ list: any ListValue, at index: Int, rest: Range<Int>, depth: Int) throws -> Any? {
    let name: String = path.steps[index]
    guard let collectionOperator = CollectionOperator(rawValue: name) else {
      let hint: String = Suggestion.hint(for: name, among: CollectionOperator.allCases.map(\.rawValue))
      throw path.error(Refusal(.invalidPath, "\(quoted(name)) is not an operator. \(hint)"))
    }
    guard var aggregate: any Aggregate = collectionOperator.makeAggregate() else { return list.count }
    try budget.enter(count: list.count, depth: depth, on: path)
    do {
      try list.forEachElement { try aggregate.add(present(follow(rest, from: $0, depth: depth + 1))) }
      return try aggregate.result()
    } catch let refusal as Refusal {
      throw path.error(refusal)
    }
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
