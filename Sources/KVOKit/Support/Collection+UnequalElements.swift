extension Collection where Element: Equatable {
  /// No lookup finds an element that differs from itself, such as NaN. If `element` is one, this finds another of its kind.
  @inlinable
  func indexOfUnequal(like element: Element) -> Index? {
    element == element ? nil : firstIndex { $0 != $0 }
  }
}
