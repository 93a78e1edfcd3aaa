extension KeyValueObservable {
  /// Opens an edit of an array, which ``didChange(_:valuesAt:for:fileID:line:)`` must close with the same arguments.
  ///
  /// For an insertion, `indexes` are positions in the resulting array; otherwise in the present one. If the edit turns
  /// out to be another, that is reported and observers hear a setting. So that they can, the array is copied if any of
  /// them asked for old values, which ``mutableArrayValue(for:)`` avoids.
  public func willChange<Element>(
    _ kind: ChangeKind, valuesAt indexes: RangeSet<Int>, for keyPath: KeyPath<Self, [Element]>,
    fileID: String = #fileID, line: Int = #line
  ) {
    var path: AnnouncedPath<[Element]> = announcedPath(keyPath, fileID, line)
    path.open { $0.announcedEdit(kind, at: Array(indexes.ranges)) }
  }

  /// Closes an edit of an array.
  public func didChange<Element>(
    _ kind: ChangeKind, valuesAt indexes: RangeSet<Int>, for keyPath: KeyPath<Self, [Element]>,
    fileID: String = #fileID, line: Int = #line
  ) {
    announcedPath(keyPath, fileID, line).close(kind: kind, ranges: Array(indexes.ranges))
  }

  /// Opens an edit of a set, which ``didChangeValue(for:withSetMutation:using:fileID:line:)`` must close.
  public func willChangeValue<Element>(
    for keyPath: KeyPath<Self, Set<Element>>, withSetMutation mutation: SetMutation, using others: Set<Element>,
    fileID: String = #fileID, line: Int = #line
  ) {
    var path: AnnouncedPath<Set<Element>> = announcedPath(keyPath, fileID, line)
    path.open { $0.announcedEdit(mutation, using: others) }
  }

  /// Closes an edit of a set.
  public func didChangeValue<Element>(
    for keyPath: KeyPath<Self, Set<Element>>, withSetMutation mutation: SetMutation, using others: Set<Element>,
    fileID: String = #fileID, line: Int = #line
  ) {
    announcedPath(keyPath, fileID, line).close(kind: mutation.kind)
  }
}

extension Array {
  fileprivate func announcedEdit(_ kind: ChangeKind, at ranges: [Range<Int>]) -> AnnouncedEdit? {
    guard kind != .setting else { return nil }
    guard ranges.lie(within: kind == .insertion ? .max : count) else { return AnnouncedEdit(impossible: kind) }
    let (growth, overflows): (Int, Bool) = count.addingReportingOverflow(ranges.indexCount)
    let finalCount: Int = kind == .insertion ? growth : kind == .removal ? count - ranges.indexCount : count
    guard !overflows, kind != .insertion || ranges.lie(within: finalCount) else {
      return AnnouncedEdit(impossible: kind)
    }

    let old: [Element]? = kind == .insertion ? nil : elements(at: ranges)
    return AnnouncedEdit(preview: KeyValueChange(kind, old: old, new: nil, ranges: ranges)) { result in
      guard let array = result as? [Element], array.count == finalCount else { return nil }
      return KeyValueChange(kind, old: old, new: kind == .removal ? nil : array.elements(at: ranges), ranges: ranges)
    }
  }
}

extension Set {
  fileprivate func announcedEdit(_ mutation: SetMutation, using others: Set) -> AnnouncedEdit {
    let edit: Edit<Set> = edit(mutation, using: others)
    let (going, coming): (Set, Set) = (edit.oldValue ?? [], edit.newValue ?? [])
    let finalCount: Int = count - going.count + coming.count
    return AnnouncedEdit(preview: edit.erased) { result in
      guard let set = result as? Set, set.count == finalCount, coming.isSubset(of: set), going.isDisjoint(with: set)
      else { return nil }
      return edit.erased
    }
  }
}

extension AnnouncedEdit {
  /// An edit whose indexes are out of range, which the closing of its bracket will report.
  fileprivate init(impossible kind: ChangeKind) {
    self.init(preview: KeyValueChange(kind, old: nil, new: nil, ranges: [])) { _ in nil }
  }
}
