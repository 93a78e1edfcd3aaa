/// The property that a key path stands for when it is announced by hand.
package struct AnnouncedPath<Value> {
  private enum Target {
    /// A property that has a node. If it is exact, the path's value is that property's, and so are the path's edits.
    case property(Property, owner: AnyObject, isExact: Bool)
    /// A `@Computed` property, whose formula has to run again. If the path may only be computed from that, its readers
    /// must also hear of a change that leaves the result equal, so these are the nodes that it reads.
    case cached(Dependent, inputs: [Node])
    /// A computed property that does not call `accessValue`, and the nodes that it reads.
    case computed(inputs: [Node])
  }

  private var target: Target
  private let path: KeyPathShape
  private let root: AnyObject
  private let site: CallSite
  private let read: () -> Value

  /// Reads the path to find out.
  package init(_ keyPath: AnyKeyPath, from root: AnyObject, at site: CallSite, read: @escaping () -> Value) {
    let path = KeyPathShape(keyPath)
    (self.path, self.root, self.site, self.read) = (path, root, site, read)
    target = Scheduler.withCurrent { scheduler in
      scheduler.record(keepingLast: true, read) { _, recording in Self.target(of: path, from: root, in: recording) }
    }
  }

  private static func target(of path: KeyPathShape, from root: AnyObject, in recording: Recording) -> Target {
    if let property = PathEnding.keyPath(path).terminal(in: recording, from: root, ifUnsure: true) as? KeyedProperty {
      return .property(property, owner: root, isExact: property.isOnLastObject(of: path, from: root) == true)
    }
    guard let (last, owner) = recording.last, last.isAnnounced(by: path, from: root) else {
      return .computed(inputs: recording.nodes)
    }
    if last.role == .cached {
      let isGuess: Bool = path.hidesItsEnd && last.keyPath != path
      return .cached(unsafeDowncast(last, to: Dependent.self), inputs: isGuess ? recording.nodes : [])
    }
    return .property(
      unsafeDowncast(last, to: Property.self), owner: owner,
      isExact: PathEnding.keyPath(path).isEnd(last, from: root) == true)
  }

  /// Returns false if the path is not observable.
  ///
  /// - Parameter describe: Describes the coming edit of this collection, if the change is one.
  @discardableResult
  package mutating func open(describe: ((Value) -> AnnouncedEdit?)? = nil) -> Bool {
    let scheduler: Scheduler = .current
    switch target {
    case .property: break
    case .cached(let cache, let inputs):
      useKeyedProperty {
        $0.borrow(cache, on: scheduler)
        $0.borrowDependents(sharedBy: inputs, on: scheduler)
      }
    case .computed(let inputs) where !inputs.isEmpty:
      useKeyedProperty { $0.borrowDependents(sharedBy: inputs, on: scheduler) }
    case .computed: break
    }
    guard let (property, owner, isExact) = resolved else {
      Diagnostics.reportNotObservable(path, from: root, at: site)
      return false
    }
    target = .property(property, owner: owner, isExact: isExact)
    property.openBracket(at: site, of: owner, on: scheduler) { isExact ? describe?(peek(read)) : nil }
    if path.hidesItsEnd { GuessedBracket(on: property, of: owner, isExact: isExact).remember(for: path, from: root) }
    return true
  }

  /// - Parameter kind: With `ranges`, what the closing of the bracket says that the change was.
  package func close(kind: ChangeKind = .setting, ranges: [Range<Int>]? = nil) {
    var isAsDescribed: Bool = true
    let guessed: GuessedBracket.Target? = path.hidesItsEnd ? GuessedBracket.take(for: path, from: root) : nil
    let wasOpen: Bool? = (guessed ?? resolved).map { property, owner, _ in
      property.closeBracket(of: owner, on: .current) { announced in
        let isSameEdit: Bool = announced.preview.kind == kind && announced.preview.ranges == ranges
        let edit: Edit<Any>? = isSameEdit ? announced.complete(peek(read)) : nil
        isAsDescribed = edit != nil
        return edit
      }
    }

    if !isAsDescribed {
      Diagnostics.report(
        .unbalancedChange, at: site,
        """
        This edit of a collection of \(type(of: root)) is not the one that its bracket announced, so observers were sent \
        the whole value. Give both calls the same kind and indexes, and make exactly that edit between them.
        """)
    } else if wasOpen == nil, case .computed(let inputs) = target, inputs.isEmpty {
      Diagnostics.reportNotObservable(path, from: root, at: site)
    } else if wasOpen != true {
      Diagnostics.report(
        .unbalancedChange, at: site,
        """
        A change of \(type(of: root)) was closed but never opened, so nobody was notified. Call willChangeValue before \
        the change, or wrap it in withChange(of:).
        """)
    }
  }

  /// A computed property has a node while a change of it is open, and also if its getter once called `accessValue`.
  private var resolved: (property: Property, owner: AnyObject, isExact: Bool)? {
    if case .property(let property, let owner, let isExact) = target { return (property, owner, isExact) }
    return KeyedProperty.existing(for: path, of: root).map { ($0, root, true) }
  }

  private mutating func useKeyedProperty(_ prepare: (KeyedProperty) -> Void) {
    let property: KeyedProperty = .make(for: path, of: root)
    prepare(property)
    target = .property(property, owner: root, isExact: true)
  }
}

extension Node {
  /// Whether announcing `path`, whose read ended with this node, announces this node.
  fileprivate func isAnnounced(by path: KeyPathShape, from root: AnyObject) -> Bool {
    guard let property: KeyPathShape = keyPath else { return false }
    // If the path ends in a wrapped property, that is the one read last. If it does not, all its readers read that one too.
    // So taking it for the end loses nothing, although its own observers may be called for a change that is not theirs.
    if path.hidesItsEnd, path != property { return true }
    guard asProperty?.kind != .keyed else { return false }
    // An overriding getter may read the same property of another object, which is not the one that is announced.
    if path.ends(in: property) { return isOnLastObject(of: path, from: root) != false }
    return path.passes(through: property)
  }
}
