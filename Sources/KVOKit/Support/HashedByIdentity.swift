/// A class whose instances are equal only to themselves.
protocol HashedByIdentity: AnyObject, Hashable {}

extension HashedByIdentity {
  static func == (lhs: Self, rhs: Self) -> Bool {
    lhs === rhs
  }

  func hash(into hasher: inout Hasher) {
    hasher.combine(ObjectIdentifier(self))
  }

  /// What `Dictionary` calls.
  func _rawHashValue(seed: Int) -> Int {
    WordKey(self)._rawHashValue(seed: seed)
  }
}
