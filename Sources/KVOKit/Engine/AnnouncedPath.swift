/// The property that a key path stands for when it is announced by hand.
package struct AnnouncedPath<Value> {
  private var source: Source?
  private var owner: AnyObject
  /// Whether the path's value is the source's, so that an edit of one is an edit of the other.
  private var isExact: Bool = true
  private var touched: [PropertyObservers] = []
  private let path: KeyPathShape
  private let site: CallSite
  private let read: () -> Value

  /// Reads the path to find out.
  package init(_ keyPath: AnyKeyPath, from root: AnyObject, at site: CallSite, read: @escaping () -> Value) {
    let path = KeyPathShape(keyPath)
    (self.path, self.site, self.read, owner) = (path, site, read, root)
    let scheduler: Scheduler = .current
    scheduler.record(read, keepingLast: true) { _, recorder in
      // A protocol's requirement hides which property fulfils it. Notifying for the one that was read is better than
      // losing the announcement.
      if let last = recorder.last, let property: KeyPathShape = last.source.identity.load()?.shape,
        path.endsInRequirement || (!last.source.isKeyed && (path.ends(in: property) || path.passes(through: property)))
      {
        (source, owner) = (last.source, last.owner)
        isExact =
          last.source.isEnd(of: path) && scheduler.peek { path.mayEnd(on: ObjectIdentifier(last.owner), from: root) }
      } else {
        source = recorder.terminal(of: path) ?? KeyedSource.existing(for: path, of: root)
        touched = recorder.touches.map(\.source.observers)
      }
    }
  }

  /// Returns false if the path is not observable.
  ///
  /// - Parameter describe: Describes the coming edit of this collection, if the change is one.
  @discardableResult
  package mutating func open(describe: ((Value) -> AnnouncedEdit?)? = nil) -> Bool {
    let scheduler: Scheduler = .current
    guard let source: Source = linkedSource() else {
      Diagnostics.reportNotObservable("This announced path from \(type(of: owner))", at: site)
      scheduler.settle()
      return false
    }
    self.source = source
    func edit() -> AnnouncedEdit? { isExact ? describe?(scheduler.peek(read)) : nil }
    if !source.observers.isAtomic { source.sendPriors(from: owner, edit: edit()?.preview, on: scheduler) }
    source.beginAnnouncement(Announcement(site: site, edit: edit()), of: owner, on: scheduler)
    return true
  }

  /// - Parameter kind: With `ranges`, what the closing of the bracket says that the change was.
  package func close(kind: ChangeKind = .setting, ranges: [Range<Int>]? = nil) {
    let scheduler: Scheduler = .current
    var isAsDescribed: Bool = true
    let wasOpen: Bool? = source?.endAnnouncement(of: owner, on: scheduler) { announcement in
      guard let edit: AnnouncedEdit = announcement.edit else { return nil }
      let isSameEdit: Bool = edit.preview.kind == kind && edit.preview.ranges == ranges
      let step: KeyValueChange<Any>? = isSameEdit ? edit.complete(scheduler.peek(read)) : nil
      isAsDescribed = step != nil
      return step.map(AnnouncedStep.init)
    }
    scheduler.settle()

    if !isAsDescribed {
      Diagnostics.report(
        .unbalancedChange, at: site,
        """
        This edit of a collection of \(type(of: owner)) is not the one that its bracket announced, so observers were sent \
        the whole value. Give both calls the same kind and indexes, and make exactly that edit between them.
        """)
    } else if wasOpen == false || (wasOpen == nil && !touched.isEmpty) {
      Diagnostics.report(
        .unbalancedChange, at: site,
        """
        A change of \(type(of: owner)) was closed but never opened, so nobody was notified. Call willChangeValue before \
        the change, or wrap it in withChange(of:).
        """)
    } else if wasOpen == nil {
      Diagnostics.reportNotObservable("This announced path from \(type(of: owner))", at: site)
    }
  }

  /// A computed property that only reads other properties has no observers of its own. But whatever reads it depends on
  /// all that it touches, so those paths are linked to it for the one change.
  private func linkedSource() -> Source? {
    guard let first: PropertyObservers = touched.first, !touched.contains(where: { $0 === source?.observers })
    else { return source }
    let keyed: KeyedSource = .make(for: path, of: owner)
    // Reading the path will not touch the keyed source, yet must show that something was written.
    if !first.isAtomic { first.countWrite() }
    for subscription in first.snapshot where !subscription.hasEnded {
      subscription.asLink?.dependent.adopt(keyed, ifDependingOn: touched)
    }
    return keyed
  }
}
