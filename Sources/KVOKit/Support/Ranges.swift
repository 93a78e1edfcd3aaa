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

extension Range<Int> {
  /// A binary search for the first index that fails a test, or else the upper bound. Those that pass must come first.
  @inlinable @inline(__always)
  func partitionPoint(isBefore: (Int) -> Bool) -> Int {
    var (low, high): (Int, Int) = (lowerBound, upperBound)
    while low < high {
      let middle: Int = (low + high) / 2
      if isBefore(middle) { low = middle + 1 } else { high = middle }
    }
    return low
  }
}
