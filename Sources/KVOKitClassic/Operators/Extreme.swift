/// `@min` and `@max`, over numbers of any types or `Comparable` values of one type. The first of equals wins.
struct Extreme: Aggregate {
  private let isMaximum: Bool
  private var best: Any?

  init(isMaximum: Bool) {
    self.isMaximum = isMaximum
  }

  mutating func add(_ value: Any?, budget _: inout ElementBudget) throws(Refusal) {
    guard let value: Any = try Nesting.unwrapped(value) else { return }
    // The first value is compared with itself, so that a lone one is refused as two would be.
    let rival: Any = best ?? value
    let wins: Bool
    if let number = Number(value), let other = Number(rival) {
      // NaN loses to every number, wherever it stands.
      wins = other.isNaN || (!number.isNaN && (isMaximum ? other.isLess(than: number) : number.isLess(than: other)))
    } else {
      wins = try isMaximum ? Self.isLess(rival, than: value) : Self.isLess(value, than: rival)
    }
    if wins || best == nil { best = value }
  }

  func result() -> Any? {
    best
  }

  private static func isLess(_ one: Any, than other: Any) throws(Refusal) -> Bool {
    func compare<Value: Comparable>(_ one: Value) -> Bool? { (other as? Value).map { one < $0 } }
    guard let comparable = string(from: one) ?? one as? any Comparable, let isLess: Bool = compare(comparable) else {
      throw Refusal(.typeMismatch, "\(summary(of: one)) cannot be compared with \(summary(of: other))")
    }
    return isLess
  }
}
