extension KeyValueObservable {
  /// Calls `changeHandler` with what each write or batch does to a list of sections and to their rows, unless it does nothing.
  ///
  /// The path leads to a ``Sectioned`` property, or to any array of its sections, such as one that is sorted otherwise. A
  /// section that changes places is removed and inserted.
  ///
  /// - Complexity: O(*k*) in the rows that have changed. When a section comes or goes, also O(*s*) in the sections.
  public func observeSections<Key, Element>(
    of keyPath: KeyPath<Self, [LiveSection<Key, Element>]>, isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line, changeHandler: @escaping (SectionChange) -> Void
  ) -> KeyValueObservation {
    followSections(of: keyPath, Request([.new, .initial], on: isolation, fileID, line), changeHandler)
  }

  fileprivate func followSections<Key, Element>(
    of keyPath: KeyPath<Self, [LiveSection<Key, Element>]>, _ request: Request,
    _ handler: @escaping (SectionChange) -> Void
  ) -> KeyValueObservation {
    var lastRead: [LiveSection<Key, Element>] = []
    var layout = SectionSnapshot.Layout(of: lastRead) { $0.rows.history }
    let subscription: Subscription = SectionSnapshot.subscribe(from: self, request, handler: handler) { root in
      let sections: [LiveSection<Key, Element>] = unsafeDowncast(root, to: Self.self)[keyPath: keyPath]
      // Arrays that share their storage are equal at once.
      if exchange(&lastRead, with: sections) != sections {
        layout = SectionSnapshot.Layout(of: sections) { $0.rows.history }
      }
      return layout
    }
    return KeyValueObservation(subscription)
  }
}

extension KeyValueObservable where Self: Sendable {
  /// Calls `changeHandler` with what each write or batch does to a list of sections, on whichever thread is delivering.
  public func observeSections<Key, Element>(
    of keyPath: KeyPath<Self, [LiveSection<Key, Element>]> & Sendable, fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping @Sendable (SectionChange) -> Void
  ) -> KeyValueObservation {
    followSections(of: keyPath, Request([.new, .initial], fileID, line), changeHandler)
  }
}

extension SectionSnapshot {
  /// - Parameter request: It must ask for the initial value, from which the first change starts.
  fileprivate static func subscribe(
    from root: AnyObject, _ request: Request, handler: @escaping (SectionChange) -> Void,
    readLayout: @escaping (AnyObject) -> Layout
  ) -> Subscription {
    var shown: SectionSnapshot?
    return Path(nil) { SectionSnapshot(of: readLayout($0)) }.subscribe(from: root, request) { _, notification in
      guard let new: SectionSnapshot = notification.newValue, let old: SectionSnapshot = exchange(&shown, with: new)
      else { return }
      let change: SectionChange = new.change(since: old)
      if !change.isEmpty { handler(change) }
    }
  }
}
