/// How a set is about to be changed by other elements. The raw values are Cocoa's.
public enum SetMutation: UInt, Hashable, Sendable {
  /// They are added.
  case union = 1
  /// They are removed.
  case minus = 2
  /// Everything else is removed.
  case intersect = 3
  /// They take the place of the contents.
  case set = 4

  package var kind: ChangeKind {
    switch self {
    case .union: .insertion
    case .minus, .intersect: .removal
    case .set: .replacement
    }
  }
}

extension Set: EditableCollection {
  @usableFromInline
  mutating func apply(step: Edit<Self>) {
    for member in step.oldValue ?? [] {
      if remove(member) == nil, let index: Index = indexOfUnequal(like: member) { remove(at: index) }
    }
    formUnion(step.newValue ?? [])
  }

  /// The edit holds only the members that really come or go.
  func edit(_ mutation: SetMutation, using others: Set) -> Edit<Self> {
    let (going, coming): (Set?, Set?) =
      switch mutation {
      case .union: (nil, others.filter { !contains($0) })
      // The set's own members, which may be other objects than the equal ones given.
      case .minus: (Set(others.compactMap { firstIndex(of: $0).map { self[$0] } }), nil)
      case .intersect: (subtracting(others), nil)
      case .set: (subtracting(others), others.subtracting(self))
      }
    return KeyValueChange(mutation.kind, old: going, new: coming)
  }
}
