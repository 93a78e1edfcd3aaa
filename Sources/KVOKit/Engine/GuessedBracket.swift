/// Where a bracket was opened for a path that hides its end.
///
/// Such a path announces the property that it read last, and by the time the bracket closes it may read another one last.
struct GuessedBracket {
  typealias Target = (property: Property, owner: AnyObject, isExact: Bool)

  /// The open brackets of each path, the innermost last.
  private static let table: ObjectTable<KeyPathShape, [GuessedBracket]> = ObjectTable()

  private let property: Weak<Property>
  private let owner: Weak<AnyObject>
  private let isExact: Bool

  init(on property: Property, of owner: AnyObject, isExact: Bool) {
    (self.property, self.owner, self.isExact) = (Weak(property), Weak(owner), isExact)
  }

  func remember(for path: KeyPathShape, from root: AnyObject) {
    Self.table.update(path, of: root) { $0 = ($0 ?? []).filter { $0.target != nil } + [self] }
  }

  /// Forgets the innermost bracket of a path that is still open, and returns where it is.
  static func take(for path: KeyPathShape, from root: AnyObject) -> Target? {
    table.update(path, of: root) { brackets in
      var open: [GuessedBracket] = (brackets ?? []).filter { $0.target != nil }
      defer { brackets = open.isEmpty ? nil : open }
      return open.popLast()?.target
    }
  }

  /// Nil once the bracket is closed, which another path to the same property may have done.
  private var target: Target? {
    guard let property: Property = property.object, let owner: AnyObject = owner.object, !property.openBrackets.isEmpty
    else { return nil }
    return (property, owner, isExact)
  }
}
