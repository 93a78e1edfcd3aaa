import Foundation

/// `@sum` and `@avg`. Each sort of number is summed apart, so that integers and decimals stay exact.
struct Total: Aggregate {
  private let isAverage: Bool
  private let zero: () -> Number
  private var count: Int = 0
  private var hasTerms: Bool = false
  private var integers: Int128 = 0
  private var decimals: Decimal?
  private var doubles: Double?

  init(isAverage: Bool, zero: @escaping () -> Number) {
    self.isAverage = isAverage
    self.zero = zero
  }

  mutating func add(_ value: Any?, budget _: inout ElementBudget) throws(Refusal) {
    count += 1
    guard let value: Any = try Nesting.unwrapped(value) else { return }
    guard let term: Number = Number(value) ?? string(from: value).flatMap(Number.init(spelledBy:)) else {
      throw Refusal(.typeMismatch, "\(summary(of: value)) is not a number, so it cannot be added")
    }
    try add(term)
  }

  private mutating func add(_ term: Number) throws(Refusal) {
    hasTerms = true
    switch term {
    case .whole(let integer):
      let (sum, overflows): (Int128, Bool) = integers.addingReportingOverflow(integer)
      guard !overflows else { throw Self.overflow(of: Int.self) }
      integers = sum
    case .large:
      throw Self.overflow(of: Int.self)
    case .binary(let double):
      doubles = (doubles ?? 0) + double
    case .decimal(let decimal):
      decimals = try Self.exactSum(decimals ?? 0, decimal)
    }
  }

  func result() throws(Refusal) -> Any? {
    if isAverage, count == 0 { return nil }
    guard hasTerms else {
      var typed: Total = self
      try typed.add(zero())
      return try typed.result()
    }
    if let doubles {
      let sum: Double = doubles + Double(integers) + (decimals.map { Number.decimal($0).approximation } ?? 0)
      return isAverage ? sum / Double(count) : sum
    }
    if let decimals {
      guard let whole: Decimal = Number.whole(integers).decimal else { throw Self.overflow(of: Decimal.self) }
      let sum: Decimal = try Self.exactSum(decimals, whole)
      return isAverage ? sum / Decimal(count) : sum
    }
    if isAverage { return Double(integers) / Double(count) }
    guard let sum = Int(exactly: integers) else { throw Self.overflow(of: Int.self) }
    return sum
  }

  private static func exactSum(_ one: Decimal, _ other: Decimal) throws(Refusal) -> Decimal {
    if one.isNaN || other.isNaN { return .nan }
    var (one, other, sum): (Decimal, Decimal, Decimal) = (one, other, 0)
    guard NSDecimalAdd(&sum, &one, &other, .plain) == .noError else { throw overflow(of: Decimal.self) }
    return sum
  }

  private static func overflow(of type: Any.Type) -> Refusal {
    Refusal(.overflow, "the exact sum does not fit in \(type)")
  }
}
