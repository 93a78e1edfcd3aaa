/// Turns an observer's successive reads of a list of sections into changes.
///
/// It is not generic, since unspecialised code would look up type metadata at every write.
final class SectionFollower {
  /// One read of the list. The observer may discard it, as it does if another thread has written meanwhile.
  struct Reading {
    fileprivate let snapshot: SectionSnapshot
    /// Nil if the list has the sections that were last reported.
    fileprivate let match: SectionSnapshot.Match?
    /// The index and the elements of each section that has come, if they are wanted.
    fileprivate var contents: [SectionContents] = []
  }

  private let readElements: ((_ section: AnyObject) -> Any)?
  /// What the handler knows of. Nil until the first reading, for a handler that is not told of that.
  @exclusivity(unchecked) private var reported: SectionSnapshot?

  /// - Parameter readElements: If it is given, the handler gets the rows of each section that comes, and its first change
  ///   starts from an empty list.
  init(readingElementsWith readElements: ((AnyObject) -> Any)?) {
    self.readElements = readElements
    if readElements != nil { reported = SectionSnapshot(of: SectionSnapshot.Layout()) }
  }

  /// - Parameter request: It must ask for the initial value.
  func subscribe(
    from root: AnyObject, _ request: Request,
    handler: @escaping (SectionChange, [SectionContents], [PlacedRow]) -> Void,
    readLayout: @escaping (AnyObject) -> SectionSnapshot.Layout
  ) -> Subscription {
    Path(nil) { self.read(readLayout($0)) }.subscribe(from: root, request) { _, notification in
      guard case let new?? = notification.newValue,
        let old: SectionSnapshot = exchange(&self.reported, with: new.snapshot)
      else { return }
      let (change, rows): (SectionChange, [PlacedRow]) = new.snapshot.change(since: old, new.match)
      if !change.isEmpty { handler(change, new.contents, rows) }
    }
  }

  /// Nil if another thread changed the rows while they were being taken. That brings on another read.
  private func read(_ layout: SectionSnapshot.Layout) -> Reading? {
    let snapshot = SectionSnapshot(of: layout)
    var reading = Reading(snapshot: snapshot, match: reported.flatMap(snapshot.matchSections))
    guard let readElements, let inserted: [Int] = reading.match?.inserted, !inserted.isEmpty else { return reading }
    // The snapshot already depends on all rows, and a recorded read would give each section a node for writes to mark.
    return withoutTracking {
      reading.contents = inserted.map { ($0, layout.sections[$0], readElements(layout.sections[$0])) }
      return snapshot.isCurrent ? reading : nil
    }
  }
}
