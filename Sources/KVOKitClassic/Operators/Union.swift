/// The six union operators. Values keep the order in which they were first met.
struct Union: Aggregate {
  enum Form {
    case all, distinct, set
  }

  /// What makes two values the same: equal numbers of any type, equal contents, `==`, or else being one object.
  private enum Identity: Hashable {
    case nothing
    case integer(Int128)
    case flag(Bool)
    case list([Identity])
    case dictionary([Identity: Identity])
    case other(AnyHashable)
  }

  private let flattens: Bool
  private let form: Form
  private var values: [Any] = []
  private var seen: Set<Identity> = []

  init(flattens: Bool, form: Form) {
    self.flattens = flattens
    self.form = form
  }

  mutating func add(_ value: Any?) throws(Refusal) {
    guard flattens, let value else { return try include(value) }
    guard case .list(let list) = Node(value) else {
      throw Refusal(.notACollection, "the operator joins arrays or sets, but found \(summary(of: value))")
    }
    try list.forEachElement { element throws(Refusal) in try include(present(element)) }
  }

  func result() throws(Refusal) -> Any? {
    form == .set ? try convert(values) as Set<AnyHashable> : values as Any
  }

  private mutating func include(_ value: Any?) throws(Refusal) {
    guard let value else { return }
    if form != .all {
      try Nesting.check(value)
      guard seen.insert(try Self.identity(of: value)).inserted else { return }
    }
    values.append(value)
  }

  private static func identity(of value: Any?) throws(Refusal) -> Identity {
    guard let value: Any = present(value) else { return .nothing }
    if let flag: Bool = boolean(from: value) { return .flag(flag) }
    if let integer: Int128 = Number(value)?.integer { return .integer(integer) }
    switch Node(value) {
    case .list(let list) where !(list is any SetValue):
      var elements: [Identity] = []
      try list.forEachElement { element throws(Refusal) in elements.append(try identity(of: element)) }
      return .list(elements)
    case .dictionary(let dictionary):
      var entries: [Identity: Identity] = [:]
      for (key, value) in dictionary.entries { entries[try identity(of: key)] = try identity(of: value) }
      return .dictionary(entries)
    default:
      if let hashable: AnyHashable = hashable(from: value) { return .other(hashable) }
      if type(of: value) is AnyClass { return .other(ObjectIdentifier(reference(in: value))) }
      throw Refusal(.typeMismatch, "\(type(of: value)) is not Hashable, so repeats cannot be found")
    }
  }
}
