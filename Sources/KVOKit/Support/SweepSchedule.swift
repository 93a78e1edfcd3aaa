/// Spaces out sweeps for dead entries so that they cost a constant per insertion, yet the dead never pile up.
struct SweepSchedule {
  private static let minimumInterval: Int = 16
  private var insertionsLeft: Int = minimumInterval

  /// Counts one insertion, and returns whether the caller should sweep now.
  mutating func countInsertion() -> Bool {
    insertionsLeft -= 1
    return insertionsLeft == 0
  }

  mutating func didSweep(leaving survivors: Int) {
    insertionsLeft = max(survivors, Self.minimumInterval)
  }
}
