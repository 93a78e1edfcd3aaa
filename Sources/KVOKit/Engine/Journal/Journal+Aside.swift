extension Journal {
  /// Reports the paths in `restoringAlso:` that can never apply. A key path names no object, so one that is outside the
  /// document cannot be found, let alone restored.
  ///
  /// - Parameter isObservable: Whether the properties of a class are followed.
  func reportAsideOutsideDocument(isObservable: (Any.Type) -> Bool) {
    guard let root: AnyObject = root else { return }
    for keyPath in coverage.scope.aside {
      guard let owner = type(of: keyPath).rootType as? AnyClass,
        !Self.mayLead(from: [type(of: root)], to: owner, isObservable)
      else {
        continue
      }
      // Subclasses may have properties that the declared types do not show.
      let objects: [AnyObject] = lock.withLock { coverage.members.values.compactMap(\.object) }
      guard !Self.mayLead(from: objects.map { type(of: $0) }, to: owner, isObservable) else { continue }
      Diagnostics.report(
        .notObservable, at: subscription.request.site,
        """
        A path from \(owner) in `restoringAlso:` has no effect, since the \(type(of: root)) holds no \(owner). Move the \
        property into the document, or pass the \(owner) that holds the document to UndoHistory(of:), and list its \
        other properties in `ignoring:`.
        """)
    }
  }

  /// Whether the declared types of wrapped properties and constants leave room for an object of a class.
  private static func mayLead(from types: [Any.Type], to wanted: AnyClass, _ isObservable: (Any.Type) -> Bool) -> Bool {
    func inherits(_ subclass: AnyClass, from base: AnyClass) -> Bool {
      sequence(first: subclass, next: _getSuperclass).contains { $0 == base }
    }
    var (seen, unvisited): (Set<ObjectIdentifier>, [Any.Type]) = ([], types)
    while let type: Any.Type = unvisited.popLast() {
      guard seen.insert(ObjectIdentifier(type)).inserted else { continue }
      if TypeKind(of: type) == .existential || seen.count == maximumTypes { return true }
      guard TypeKind(of: type) == .object, let holder = type as? AnyClass else { continue }
      if inherits(holder, from: wanted) || inherits(wanted, from: holder) { return true }
      guard isObservable(type) else { continue }
      for field in ClassField.all(of: type) where isCopyable(field.type) {
        if let wrapper = field.type as? any StoringWrapper.Type {
          if !wrapper.isWeak { unvisited += ValueLayout.types(in: wrapper.valueType) }
        } else if field.isConstant, field.isStrong {
          unvisited += ValueLayout.types(in: field.type)
        }
      }
    }
    return false
  }

  /// A class can be generic in such a way that its properties have ever more types.
  private static let maximumTypes: Int = 2_000
}
