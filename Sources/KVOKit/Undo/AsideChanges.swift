/// The first and the last value of each property in `restoringAlso` that was written in some stretch of time.
struct AsideChanges {
  private var values: [PropertyID: (property: PropertyReference, old: KeptValue, new: KeptValue)] = [:]

  var newValues: [(PropertyReference, KeptValue)] { values.values.map { ($0.property, $0.new) } }

  init() {}

  /// - Parameter stores: The latest ones. An edit has no whole value, so this works back from the present.
  init(_ stores: [RestorableChange]) {
    var wholes: [PropertyID: (property: PropertyReference, old: Any, new: Any)] = [:]
    for store in stores.reversed() {
      let (property, change): (PropertyReference, Edit<Any>) = (store.property, store.change)
      if wholes[property.id] == nil, let now: Any = change.kind == .setting ? change.newValue : property.value {
        wholes[property.id] = (property, now, now)
      }
      guard let later: Any = wholes[property.id]?.old else { continue }
      let collection: (any EditableCollection)? = change.kind == .setting ? nil : later as? any EditableCollection
      wholes[property.id]?.old = collection?.applying(change.inverse) ?? change.oldValue ?? later
    }
    values = wholes.mapValues { property, old, new in
      let keep: (Any) -> KeptValue = KeptValue.keeper(for: property)
      return (property, keep(old), keep(new))
    }
  }

  mutating func append(_ later: AsideChanges) {
    if !later.values.isEmpty { values.merge(later.values) { ($0.property, $0.old, $1.new) } }
  }

  static func + (earlier: AsideChanges, later: AsideChanges) -> AsideChanges {
    var both: AsideChanges = earlier
    both.append(later)
    return both
  }

  /// The same changes, had they happened backwards.
  var inverse: AsideChanges {
    var inverse = AsideChanges()
    inverse.values = values.mapValues { ($0.property, $0.new, $0.old) }
    return inverse
  }
}

extension EditableCollection {
  fileprivate func applying(_ edit: Edit<Any>) -> Any {
    var result: Self = self
    result.apply(edit.typed())
    return result
  }
}
