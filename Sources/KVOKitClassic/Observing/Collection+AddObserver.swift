import Foundation

extension Collection where Element: KeyValueCoding, Index == Int {
  /// Adds an observer to each of the objects at `indexes`, or throws and adds it to none.
  ///
  /// The registrations stay with those objects, whatever happens to the collection afterwards.
  public func addObserver(
    _ observer: some KeyValueObserver, toObjectsAt indexes: RangeSet<Int>, forKeyPath keyPath: String,
    options: ObservingOptions = [], context: UnsafeMutableRawPointer? = nil, isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line
  ) throws {
    if let stray: Range<Int> = indexes.subtracting(RangeSet(startIndex..<endIndex)).ranges.first {
      let reason: String = "\(stray.lowerBound) is out of range for the indexes \(startIndex..<endIndex)"
      throw KVCError(Refusal(.indexOutOfRange, reason), key: keyPath, of: Self.self)
    }
    let paths: [(Element, ObservedPath)] = try self[indexes].map { ($0, try ObservedPath(keyPath, from: $0)) }
    let request = Request(Interest(options), on: isolation, fileID, line)
    for (object, path) in paths { Registration.add(observer, to: object, path, request, context: context) }
  }

  /// Removes the observer's newest registration for a path from each of the objects at `indexes`.
  ///
  /// Indexes that are out of range are skipped. Returns false if nothing was removed.
  @discardableResult
  public func removeObserver(
    _ observer: some KeyValueObserver, fromObjectsAt indexes: RangeSet<Int>, forKeyPath keyPath: String
  ) -> Bool {
    objects(at: indexes).count { $0.removeObserver(observer, forKeyPath: keyPath) } > 0
  }

  /// Removes the observer's newest registration with this very context from each of the objects at `indexes`.
  ///
  /// Indexes that are out of range are skipped. Returns false if nothing was removed.
  @discardableResult
  public func removeObserver(
    _ observer: some KeyValueObserver, fromObjectsAt indexes: RangeSet<Int>, forKeyPath keyPath: String,
    context: UnsafeMutableRawPointer?
  ) -> Bool {
    objects(at: indexes).count { $0.removeObserver(observer, forKeyPath: keyPath, context: context) } > 0
  }

  /// Adds an observer to several objects, with Foundation's type for the indexes.
  public func addObserver(
    _ observer: some KeyValueObserver, toObjectsAt indexes: IndexSet, forKeyPath keyPath: String,
    options: ObservingOptions = [], context: UnsafeMutableRawPointer? = nil, isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line
  ) throws {
    try addObserver(
      observer, toObjectsAt: RangeSet(indexes.rangeView), forKeyPath: keyPath, options: options, context: context,
      isolation: isolation, fileID: fileID, line: line)
  }

  /// Removes an observer from several objects, with Foundation's type for the indexes.
  @discardableResult
  public func removeObserver(
    _ observer: some KeyValueObserver, fromObjectsAt indexes: IndexSet, forKeyPath keyPath: String
  ) -> Bool {
    removeObserver(observer, fromObjectsAt: RangeSet(indexes.rangeView), forKeyPath: keyPath)
  }

  /// Removes an observer with this very context from several objects, with Foundation's type for the indexes.
  @discardableResult
  public func removeObserver(
    _ observer: some KeyValueObserver, fromObjectsAt indexes: IndexSet, forKeyPath keyPath: String,
    context: UnsafeMutableRawPointer?
  ) -> Bool {
    removeObserver(observer, fromObjectsAt: RangeSet(indexes.rangeView), forKeyPath: keyPath, context: context)
  }

  private func objects(at indexes: RangeSet<Int>) -> [Element] {
    Array(self[indexes.intersection(RangeSet(startIndex..<endIndex))])
  }
}
