extension KeyValueObservable {
  /// Calls `changeHandler` with what each write or batch does to a list of sections and to their rows, unless it does nothing.
  ///
  /// The path leads to a ``Sectioned`` property, or to any array of its sections, such as one that is sorted otherwise. A
  /// section that changes places is removed and inserted.
  ///
  /// The sections may already be ahead of the change when the handler runs, so do not look up its indexes in them. To fill
  /// a table, use the form whose handler also takes ``SectionArrivals``.
  ///
  /// - Complexity: O(*k*) in the rows that have changed. When a section comes or goes, also O(*s*) in the sections.
  public func observeSections<Key, Element>(
    of keyPath: KeyPath<Self, [LiveSection<Key, Element>]>, isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line, changeHandler: @escaping (SectionChange) -> Void
  ) -> KeyValueObservation {
    followSections(of: keyPath, Request([.new, .initial], on: isolation, fileID, line), changeHandler)
  }

  /// Keeps a table up to date: calls `changeHandler` with each change of a list of sections, and with what it inserts.
  ///
  /// Start with an empty table, since the first change inserts the sections that there are already. It comes before this
  /// method returns, unless another thread keeps writing. The handler need not read the sections, so the table comes out
  /// right whatever other threads and handlers write meanwhile.
  ///
  /// - Complexity: O(*k*) in the rows that have changed. When a section comes or goes, also O(*s*) in the sections.
  @inlinable
  public func observeSections<Key, Element>(
    of keyPath: KeyPath<Self, [LiveSection<Key, Element>]>, isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping (SectionChange, SectionArrivals<Key, Element>) -> Void
  ) -> KeyValueObservation {
    followArrivals(of: keyPath, Request([.new, .initial], on: isolation, fileID, line), changeHandler)
  }

  fileprivate func followSections<Key, Element>(
    of keyPath: KeyPath<Self, [LiveSection<Key, Element>]>, _ request: Request,
    _ handler: @escaping (SectionChange) -> Void
  ) -> KeyValueObservation {
    followSections(of: keyPath, request, readingElementsWith: nil) { change, _, _ in handler(change) }
  }

  @inlinable
  func followArrivals<Key, Element>(
    of keyPath: KeyPath<Self, [LiveSection<Key, Element>]>, _ request: Request,
    _ handler: @escaping (SectionChange, SectionArrivals<Key, Element>) -> Void
  ) -> KeyValueObservation {
    followSections(of: keyPath, request) {
      unsafeDowncast($0, to: LiveSection<Key, Element>.self).elements
    } handler: { change, sections, rows in
      handler(change, SectionArrivals(sections, rows))
    }
  }

  @usableFromInline
  func followSections<Key, Element>(
    of keyPath: KeyPath<Self, [LiveSection<Key, Element>]>, _ request: Request,
    readingElementsWith readElements: ((AnyObject) -> Any)?,
    handler: @escaping (SectionChange, [SectionContents], [PlacedRow]) -> Void
  ) -> KeyValueObservation {
    var lastRead: [LiveSection<Key, Element>] = []
    var layout = SectionSnapshot.Layout()
    let follower = SectionFollower(readingElementsWith: readElements)
    let subscription: Subscription = follower.subscribe(from: self, request, handler: handler) { root in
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

  /// The same, with what each change inserts. The first change inserts the sections that there are already.
  @inlinable
  public func observeSections<Key, Element>(
    of keyPath: KeyPath<Self, [LiveSection<Key, Element>]> & Sendable, fileID: String = #fileID, line: Int = #line,
    changeHandler: @escaping @Sendable (SectionChange, SectionArrivals<Key, Element>) -> Void
  ) -> KeyValueObservation {
    followArrivals(of: keyPath, Request([.new, .initial], fileID, line), changeHandler)
  }
}
