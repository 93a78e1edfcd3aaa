extension Scheduler {
  /// A batch keeps the change of each property open, as a will/did bracket would, and closes them all at its end.
  func batching<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure) -> Result {
    openBatches += 1
    defer {
      // Closed while the batch still counts as open, so that no handler sees some changes closed and others not.
      while openBatches == 1, !batch.isEmpty {
        for (source, owner) in exchange(&batch, with: []) { source.leaveBatch(owner: owner.object, on: self) }
      }
      openBatches -= 1
      settle()
    }
    return try body()
  }
}
