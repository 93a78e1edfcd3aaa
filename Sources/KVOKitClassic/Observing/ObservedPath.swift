import Synchronization

/// A string path that has been found to work from an object. Subscribing to it cannot fail, so a call that observes
/// several paths can refuse them all before it starts on any.
@usableFromInline
struct ObservedPath {
  private enum Route {
    case key(Accessor)
    case derived(StringPath)
  }

  let text: String
  private let route: Route

  @usableFromInline
  init(_ text: String, from object: some KeyValueCoding) throws {
    self.text = text
    if let accessor: Accessor = KeyTable.of(object)[text] {
      route = .key(accessor)
    } else {
      let path = try StringPath(text, from: type(of: object))
      _ = try PathReader.read(path, from: object)
      route = .derived(path)
    }
  }

  /// Inlined so that the handler is wrapped in specialised code.
  @inlinable @inline(__always) @discardableResult
  func subscribe<Object: AnyObject>(
    from object: Object, _ request: Request, didAttach: (Subscription) -> Void = { _ in },
    handler: @escaping (Object, KeyValueChange<Any?>) -> Void
  ) -> Subscription {
    subscribe(fromErased: object, request, didAttach: didAttach) { handler(unsafeDowncast($0, to: Object.self), $1) }
  }

  @usableFromInline
  func subscribe(
    fromErased object: AnyObject, _ request: Request, didAttach: (Subscription) -> Void,
    handler: @escaping Accessor.Handler
  ) -> Subscription {
    switch route {
    case .key(let accessor):
      return accessor.subscribe(object, request, didAttach, handler)
    case .derived(let path):
      let reading = ObservedReading(path, at: request.site)
      return Path<Any?>(followingSteps: reading.read) { reading.ending }
        .subscribe(from: object, request, didAttach: didAttach, handler: handler)
    }
  }
}

/// Reads a path for one observation, and reports what is wrong with it, each sort of thing once.
private final class ObservedReading {
  /// The property that the last recorded read ended in. One observation makes only one such read at a time.
  private(set) var ending: LastStep?
  private let path: StringPath
  private let site: CallSite
  /// Each step is checked when it is first reached, and not again: a getter may later answer from a cache.
  private let checkedSteps: Atomic<Int> = Atomic(0)
  private let hasReportedError: Atomic<Bool> = Atomic(false)

  init(_ path: StringPath, at site: CallSite) {
    self.path = path
    self.site = site
  }

  func read(from root: AnyObject) -> Any? {
    let isRecorded: Bool = recordedReadCount() != nil
    if isRecorded { ending = nil }
    var reader = PathReader(path, isRecorded: isRecorded, checkingFrom: checkedSteps.load(ordering: .relaxed))
    do {
      let value: Any? = try reader.follow(path.steps.indices, from: root)
      if isRecorded { note(reader.findings) }
      return value
    } catch {
      if !hasReportedError.exchange(true, ordering: .relaxed) {
        let message: String = "The observed path \(quoted(path.text)) cannot be read, so it counts as nil. \(error)"
        Diagnostics.report(.notObservable, at: site, message)
      }
      return nil
    }
  }

  private func note(_ findings: PathReader.Findings) {
    ending = findings.ending
    if let (key, owner) = findings.silentStep {
      report("The key \(quoted(key)) of \(owner), on the path \(quoted(path.text)),")
    } else if checkedSteps.max(findings.checkedSteps, ordering: .relaxed).newValue == 0 {
      report("The path \(quoted(path.text)) from \(path.rootType)")
    }
  }

  private func report(_ subject: String) {
    checkedSteps.store(.max, ordering: .relaxed)
    Diagnostics.reportNotObservable(subject, at: site)
  }
}
