/// The six union operators. Values keep the order in which they were first met.
struct Union: Aggregate {
  enum Form {
    case all, distinct, set
  }

  private let flattens: Bool
  private let form: Form
  private var values: [Any] = []
  private var identities: Identities = Identities()
  private var seen: Set<Int> = []

  init(flattens: Bool, form: Form) {
    self.flattens = flattens
    self.form = form
  }

  mutating func add(_ value: Any?, budget: inout ElementBudget) throws(Refusal) {
    guard flattens, let value: Any = try Nesting.unwrapped(value) else { return try include(value, budget: &budget) }
    guard case .list(let list) = Node(value) else {
      throw Refusal(.notACollection, "the operator joins arrays or sets, but found \(summary(of: value))")
    }
    try budget.spend(list.count)
    try list.forEachElement { element throws(Refusal) in try include(element, budget: &budget) }
  }

  func result() throws(Refusal) -> Any? {
    form == .set ? try convert(values) as Set<AnyHashable> : values as Any
  }

  private mutating func include(_ value: Any?, budget: inout ElementBudget) throws(Refusal) {
    guard let value: Any = try Nesting.unwrapped(value) else { return }
    if form != .all {
      try budget.spend(on: value, depth: 1)
      guard seen.insert(try identities.number(of: value)).inserted else { return }
    }
    values.append(value)
  }
}
