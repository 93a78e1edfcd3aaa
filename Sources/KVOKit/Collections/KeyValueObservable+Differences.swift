extension KeyValueObservable {
  /// Calls `changeHandler` with the difference that each write makes to an array, unless it makes none.
  ///
  /// Writes that wait may make one difference. Applying the differences in order to the old array always gives the new one.
  /// That of an assignment is minimal, unless finding a minimal one would be slow. That of proxy edits leaves alone the
  /// elements that they did not touch.
  ///
  /// - Complexity: For a proxy edit, O(*k*) in the elements affected, and for a batch of them O(*k* log *k*). For any
  ///   other write, O(*n*).
  @inlinable
  public func observeDifferences<Element: Equatable>(
    of keyPath: KeyPath<Self, [Element]>, isolation: (any Actor)? = #isolation, fileID: String = #fileID,
    line: Int = #line,
    changeHandler: @escaping (CollectionDifference<Element>) -> Void
  ) -> KeyValueObservation {
    differences(of: keyPath, by: ==, Request(.differences, on: isolation, fileID, line), changeHandler)
  }

  /// Calls `changeHandler` with the difference that each write makes, by your own test of equivalence, such as `===`.
  @inlinable
  public func observeDifferences<Element>(
    of keyPath: KeyPath<Self, [Element]>, by areEquivalent: @escaping (Element, Element) -> Bool,
    isolation: (any Actor)? = #isolation, fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping (CollectionDifference<Element>) -> Void
  ) -> KeyValueObservation {
    differences(of: keyPath, by: areEquivalent, Request(.differences, on: isolation, fileID, line), changeHandler)
  }

  @inlinable
  func differences<Element>(
    of keyPath: KeyPath<Self, [Element]>, by areEquivalent: @escaping (Element, Element) -> Bool,
    _ request: Request, _ handler: @escaping (CollectionDifference<Element>) -> Void
  ) -> KeyValueObservation {
    KeyValueObservation(
      subscribe(to: keyPath, request) { _, change in
        let difference = CollectionDifference(change, by: areEquivalent)
        if !difference.isEmpty { handler(difference) }
      })
  }
}

extension KeyValueObservable where Self: Sendable {
  /// Calls `changeHandler` with the difference that each write makes to an array, on whichever thread is delivering.
  @inlinable
  public func observeDifferences<Element: Equatable>(
    of keyPath: KeyPath<Self, [Element]> & Sendable, fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping @Sendable (CollectionDifference<Element>) -> Void
  ) -> KeyValueObservation {
    differences(of: keyPath, by: ==, Request(.differences, fileID, line), changeHandler)
  }

  /// The same, with your own test of equivalence.
  @inlinable
  public func observeDifferences<Element>(
    of keyPath: KeyPath<Self, [Element]> & Sendable, by areEquivalent: @escaping @Sendable (Element, Element) -> Bool,
    fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping @Sendable (CollectionDifference<Element>) -> Void
  ) -> KeyValueObservation {
    differences(of: keyPath, by: areEquivalent, Request(.differences, fileID, line), changeHandler)
  }
}

extension Interest {
  @inlinable static var differences: Interest { [.old, .new, .wholeEdits] }
}
