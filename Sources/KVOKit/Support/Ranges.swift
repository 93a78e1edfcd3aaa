extension [Range<Int>] {
  /// Sorted ranges that cover these ascending indexes.
  @inlinable
  init(covering indexes: some Sequence<Int>) {
    self = []
    for index in indexes {
      if let run: Range<Int> = last, run.upperBound == index {
        self[count - 1] = run.lowerBound..<index + 1
      } else {
        append(index..<index + 1)
      }
    }
  }

  @inlinable var indexCount: Int { reduce(0) { $0 + $1.count } }

  @inlinable
  func lie(within count: Int) -> Bool {
    (first?.lowerBound ?? 0) >= 0 && (last?.upperBound ?? 0) <= count
  }
}
