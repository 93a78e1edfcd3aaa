/// One subscription for each distinct object in a collection.
///
/// An object that leaves keeps its subscription until the writes that it had as a member have been heard. The updates come
/// one at a time, but those endings may come on any thread, hence the lock.
final class Membership<Element: AnyObject> {
  private typealias Record = MemberRecord

  private let records: Locked<[ObjectIdentifier: Record]> = Locked([:])
  private let subscribe: (Element) -> Subscription
  /// Kept only during a change. A batch may assign many times, and comparing is much quicker than looking objects up.
  private var lastAssigned: [Element]?

  init(subscribe: @escaping (Element) -> Subscription) {
    self.subscribe = subscribe
  }

  deinit {
    for record in records.replace(with: [:]).values { record.subscription.end() }
  }

  func apply(_ update: CollectionUpdate<Element>, isOpen: Bool) {
    let former: [Element]? = lastAssigned.take()
    switch update {
    case .elements(let elements):
      if let former { replace(former, with: elements) } else { replaceAll(with: elements) }
      if isOpen { lastAssigned = elements }
    case .entries(let entries):
      replaceAll(with: entries.map(\.element))
    case .edits(let edits) where edits.count == 1:
      replace(edits[0].oldValue ?? [], with: edits[0].newValue ?? [])
    case .edits(let edits):
      replace(edits.flatMap { $0.oldValue ?? [] }, with: edits.flatMap { $0.newValue ?? [] })
    case .entryEdits(let edits):
      replace(
        edits.flatMap { $0.oldValue ?? [] }.map(\.element), with: edits.flatMap { $0.newValue ?? [] }.map(\.element))
    }
  }

  /// Arrivals come first, so that an object that only changes places keeps its subscription.
  private func replace(_ leaving: [Element], with arriving: [Element]) {
    var common: Int = 0
    while common < min(leaving.count, arriving.count), leaving[common] === arriving[common] { common += 1 }
    for index in common..<arriving.count { add(arriving[index]) }
    for index in common..<leaving.count { remove(ObjectIdentifier(leaving[index]), occurrences: 1) }
  }

  private func replaceAll(with elements: [Element]) {
    let former: [(ObjectIdentifier, Int)] = records.withLock { $0.map { ($0, $1.occurrences) } }
    for element in elements { add(element) }
    for (key, occurrences) in former where occurrences > 0 { remove(key, occurrences: occurrences) }
  }

  private func add(_ element: Element) {
    let key = ObjectIdentifier(element)
    // A subscription that has ended belongs to a dead object at the same address.
    let (isSubscribed, stale): (Bool, Record?) = records.withLock { records in
      records[key]?.occurrences += 1
      return records[key]?.subscription.isActive == true ? (true, nil) : (false, records[key])
    }
    guard !isSubscribed else { return }
    stale?.subscription.end()
    let record = Record(
      subscription: subscribe(element), object: WeakHandle(element), occurrences: stale?.occurrences ?? 1)
    records.withLock { $0[key] = record }
  }

  private func remove(_ key: ObjectIdentifier, occurrences: Int) {
    let departed: Record? = records.withLock { records in
      records[key]?.occurrences -= occurrences
      guard records[key]?.occurrences == 0 else { return nil }
      records[key]?.departures += 1
      return records[key]
    }
    guard let departed else { return }
    departed.subscription.afterWaitingChanges { [records, object = departed.object.object] in
      // Its waiting changes would die with it.
      defer { extendLifetime(object) }
      let ended: Record? = records.withLock { records in
        let hasStayedAway: Bool = records[key]?.occurrences == 0 && records[key]?.departures == departed.departures
        return hasStayedAway ? records.removeValue(forKey: key) : nil
      }
      ended?.subscription.end()
    }
  }
}

/// Outside the generic class, so that the code for a dictionary of these is specialised.
private struct MemberRecord {
  let subscription: Subscription
  let object: WeakHandle
  var occurrences: Int
  /// Tells the object's latest departure from earlier ones, after which it came back.
  var departures: Int = 0
}
