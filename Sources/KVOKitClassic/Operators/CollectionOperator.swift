import Foundation

enum CollectionOperator: String, CaseIterable {
  case count = "@count"
  case sum = "@sum"
  case average = "@avg"
  case minimum = "@min"
  case maximum = "@max"
  case unionOfObjects = "@unionOfObjects"
  case distinctUnionOfObjects = "@distinctUnionOfObjects"
  case unionOfArrays = "@unionOfArrays"
  case distinctUnionOfArrays = "@distinctUnionOfArrays"
  case unionOfSets = "@unionOfSets"
  case distinctUnionOfSets = "@distinctUnionOfSets"

  /// Nil for `@count`, which does not look at the elements.
  ///
  /// - Parameter zero: What a sum is if no element has a value.
  func makeAggregate(zero: @escaping () -> Number) -> (any Aggregate)? {
    switch self {
    case .count: nil
    case .sum, .average: Total(isAverage: self == .average, zero: zero)
    case .minimum, .maximum: Extreme(isMaximum: self == .maximum)
    case .unionOfObjects: Union(flattens: false, form: .all)
    case .distinctUnionOfObjects: Union(flattens: false, form: .distinct)
    case .unionOfArrays, .unionOfSets: Union(flattens: true, form: .all)
    case .distinctUnionOfArrays: Union(flattens: true, form: .distinct)
    case .distinctUnionOfSets: Union(flattens: true, form: .set)
    }
  }
}

/// An operator at work. It is given the value that the rest of the path has for each element.
protocol Aggregate {
  mutating func add(_ value: Any?, budget: inout ElementBudget) throws(Refusal)
  func result() throws(Refusal) -> Any?
}

/// What a plain key does to a collection: it gives an array of each element's value.
struct EachValue: Aggregate {
  private var values: [Any] = []

  init(count: Int) {
    values.reserveCapacity(count)
  }

  mutating func add(_ value: Any?, budget _: inout ElementBudget) {
    values.append(value ?? NSNull())
  }

  func result() -> Any? {
    values
  }
}
