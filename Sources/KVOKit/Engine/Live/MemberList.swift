/// The elements of a live collection's source, each with its output. Every kind builds on this.
///
/// Reading the source is one ``FormulaPart``, and evaluating each element is another. A run first applies the source's edits to
/// the members, then evaluates those that are new or stale, and hands on the ones that it has touched.
@usableFromInline
final class MemberList<Owner: AnyObject, Source: Collection, Output> {
  @usableFromInline typealias Element = Source.Element
  @usableFromInline typealias Item = Member<Element, Output>

  @usableFromInline let parts: StalePartList = StalePartList()
  @usableFromInline let sourcePart: FormulaPart
  @usableFromInline let source: KeyPath<Owner, Source>
  @usableFromInline let follower: CollectionFollower<Source> = CollectionFollower()
  @usableFromInline let evaluate: (Owner, Element) -> Output?
  @usableFromInline let site: CallSite
  /// Nil if the elements can hold no object, so that nobody can tell when they are released.
  @usableFromInline let sweeper: Sweeper?
  @usableFromInline let outputsMayHoldObjects: Bool = mayRunDeinit(Output.self)
  /// The members are in one of these two, depending on whether the source has an order.
  @usableFromInline @exclusivity(unchecked) var ordered: [Item] = []
  @usableFromInline @exclusivity(unchecked) var keyed: [AnyHashable: Item] = [:]
  @usableFromInline @exclusivity(unchecked) var lastKeyedRank: Int = 0
  /// The ranks of the members that a sweep has forgotten, by the hash values of their keys.
  @usableFromInline @exclusivity(unchecked) var forgottenRanks: [Int: Int] = [:]
  /// How many sweeps have gone through the whole source since the last read.
  @usableFromInline @exclusivity(unchecked) var wholeSweeps: Int = 0
  /// The members' elements, if a sweep of the whole source was the last to change them.
  @usableFromInline @exclusivity(unchecked) var sweptElements: [Element]?
  /// The members that following the source has affected. This and the next are empty between runs.
  @usableFromInline @exclusivity(unchecked) var touched: [Unmanaged<Item>] = []
  @usableFromInline @exclusivity(unchecked) var departures: Departures<Element, Output>

  /// - Parameter keepsIdentities: Whether users can tell one member from another for the same element. A value then keeps
  ///   its member through an assignment, as an object does, and a ``Sweeper`` forgets none.
  @inlinable
  init(
    of source: KeyPath<Owner, Source>, at site: CallSite, keepsIdentities: Bool = false,
    evaluate: @escaping (Owner, Element) -> Output?
  ) {
    (self.source, self.site, self.evaluate) = (source, site, evaluate)
    departures = Departures(recognising: keepsIdentities ? .of(Element.self) : nil)
    sourcePart = FormulaPart(in: parts)
    sweeper = mayRunDeinit(Element.self) ? Sweeper(watching: sourcePart, keepsIdentities: keepsIdentities) : nil
  }

  deinit {
    sourcePart.retire()
    for member in ordered { member.retire() }
    for member in keyed.values { member.retire() }
    _ = parts.takeStaleParts()
  }

  /// Brings every member up to date. The caller must then call `parts.finishRun`.
  ///
  /// - Parameters:
  ///   - otherPart: One that is in `parts` but is no member.
  ///   - refreshOtherPart: Returns whether every member must be evaluated again.
  ///   - didRefresh: Gets each member whose output or rank may have changed, including those that have left.
  @inlinable @inline(__always)
  func refresh(
    in owner: Owner, besides otherPart: FormulaPart? = nil, on scheduler: Scheduler,
    refreshOtherPart: () -> Bool = { false },
    didRefresh: (Item) -> Void
  ) {
    if _slowPath(scheduler.isSweeping) {
      for member in sweep(on: scheduler) { didRefresh(member) }
      return
    }
    func refresh(_ member: Item) {
      if !member.isRetired, !member.state.isClean {
        discardOutput(of: member, on: scheduler)
        member.refresh(on: scheduler) { member.output = evaluate(owner, member.element) }
      }
      didRefresh(member)
    }
    var stale: [FormulaPart] = parts.takeStaleParts()
    if parts.takeAnnouncement() { stale = invalidateAll(and: [sourcePart, otherPart]) }
    if refreshOtherPart() { stale = invalidateAll(and: []) }
    if !sourcePart.state.isClean { follow(readSource(in: owner, on: scheduler), on: scheduler) }
    // Each member is visited once, since it is seldom in the processor's cache.
    while let part: FormulaPart = stale.popLast() {
      guard part !== sourcePart, part !== otherPart else { continue }
      let member: Item = unsafeDowncast(part, to: Item.self)
      if !member.isTouched { refresh(member) }
    }
    for member in exchange(&touched, with: []) {
      member.borrow { member in
        member.isTouched = false
        refresh(member)
      }
    }
  }

  @usableFromInline
  func invalidateAll(and otherParts: [FormulaPart?]) -> [FormulaPart] {
    let all: [FormulaPart] = otherParts.compactMap { $0 } + ordered + keyed.values.map { $0 }
    for part in all { part.withGraphLock { part.state = .dirty } }
    return all
  }

  /// Keeps the output until the run is over, whichever copy of it is dropped last.
  @inlinable @inline(__always)
  func discardOutput(of member: Item, on scheduler: Scheduler) {
    if !_isPOD(Output.self), outputsMayHoldObjects, let output: Output = member.output {
      scheduler.releaseLater(value: output)
    }
  }

  @inlinable @inline(__always)
  func touch(_ member: Item) {
    if !exchange(&member.isTouched, with: true) { touched.append(.passUnretained(member)) }
  }

  // MARK: - Following the source

  @inlinable
  func follow(_ update: CollectionUpdate<Element>?, on scheduler: Scheduler) {
    if _slowPath(sweptElements != nil) { scheduler.releaseLater(value: sweptElements.take()) }
    switch update {
    case nil: return
    case .elements(let elements): replaceAll(with: elements)
    case .edits(let edits): for edit in edits { apply(edit) }
    case .entries(let entries):
      replace(Array(exchange(&keyed, with: [:])), with: entries)
      if !entries.isEmpty { forgottenRanks = [:] }
    case .entryEdits(let edits):
      for edit in edits {
        let leavers = (edit.oldValue ?? []).compactMap { keyed.index(forKey: $0.key).map { keyed.remove(at: $0) } }
        replace(leavers, with: edit.newValue ?? [])
      }
    }
    for case let member? in departures.takeAll() {
      member.retire()
      discardOutput(of: member, on: scheduler)
      member.output = nil
      touch(member)
      scheduler.releaseLater(object: member)
    }
  }

  @usableFromInline
  func readSource(in owner: Owner, on scheduler: Scheduler) -> CollectionUpdate<Element>? {
    var (value, update): (CollectionFollower<Source>.Contents?, CollectionUpdate<Element>?)
    var isObservable: Bool = true
    sourcePart.refresh(on: scheduler) {
      value = follower.contents(of: owner[keyPath: source])
    } inspect: { [self] recording in
      update = value.map { follower.update(to: $0, from: recording) }
      // A constant is a fine source, but a plain `var` is a mistake.
      isObservable = recording.readCount > 0 || !(source is WritableKeyPath<Owner, Source>)
    }
    wholeSweeps = 0
    if let sweeper { parts.withGraphLock { (sweeper.terminal, sweeper.hasForgotten) = (follower.terminal, false) } }
    if !isObservable { Diagnostics.reportNotObservable(KeyPathShape(source), from: owner, at: site) }
    return update
  }

  @inlinable @inline(__always)
  func admit(_ element: Element) -> Item {
    let member: Item = departures.takeMember(for: element) ?? Item(element, in: parts)
    touch(member)
    return member
  }

  /// Elements that have no order in the source rank by when they joined.
  ///
  /// - Parameter leavers: They have been taken out of `keyed` already.
  @inlinable
  func replace(_ leavers: [(key: AnyHashable, value: Item)], with entries: [CollectionUpdate<Element>.Entry]) {
    var formerRanks: [AnyHashable: Int] = [:]
    for (key, member) in leavers {
      departures.add(member)
      if !entries.isEmpty { formerRanks[key] = member.rank }
    }
    for (key, element) in entries {
      let member: Item = admit(element)
      lastKeyedRank += 1
      member.rank =
        formerRanks[key] ?? (forgottenRanks.isEmpty ? nil : forgottenRanks.removeValue(forKey: key.hashValue))
        ?? lastKeyedRank
      keyed[key] = member
    }
  }

  /// Treats an assignment as one edit, of everything between the elements that have stayed at the start and at the end.
  @inlinable
  func replaceAll(with elements: [Element]) {
    func isSame(_ old: Int, _ new: Int) -> Bool { departures.areSame(elements[new], ordered[old].element) }
    var (start, oldEnd, newEnd): (Int, Int, Int) = (0, ordered.count, elements.count)
    while start < min(oldEnd, newEnd), isSame(start, start) { start += 1 }
    while start < min(oldEnd, newEnd), isSame(oldEnd - 1, newEnd - 1) {
      (oldEnd, newEnd) = (oldEnd - 1, newEnd - 1)
    }

    for member in ordered[start..<oldEnd].reversed() { departures.add(member) }
    let arrivals: [Item] = elements[start..<newEnd].map { admit($0) }
    ordered.rearrange(removingAt: Array(start..<oldEnd), inserting: arrivals, at: Array(start..<newEnd))
    rank([start..<newEnd])
  }

  @inlinable
  func apply(_ edit: Edit<[Element]>) {
    let removed: [Int] = edit.kind == .insertion ? [] : Array((edit.ranges ?? []).joined())
    let insertedRanges: [Range<Int>] = edit.kind == .removal ? [] : edit.splice?.insertedRanges ?? edit.ranges ?? []
    let inserted = Array(insertedRanges.joined())
    let moves: [Splice.Move] = edit.splice?.moves ?? []
    let movers: [Int: Item] = Dictionary(uniqueKeysWithValues: moves.map { ($0.destination, ordered[$0.source]) })
    let moved = Set(moves.map(\.source))

    for index in removed.reversed() where !moved.contains(index) { departures.add(ordered[index]) }
    let arrivals: [Item] = zip(inserted, edit.newValue ?? []).map { movers[$0] ?? admit($1) }
    ordered.rearrange(removingAt: removed, inserting: arrivals, at: inserted)
    rank(insertedRanges)
  }

  // MARK: - Ranks

  /// The gap that is left where there is room. It allows twenty insertions at one place, and 2⁴³ at either end.
  @inlinable static var rankGap: Int { 1 << 20 }

  /// Ranks the members that have just been inserted. Where there is no room for them, their neighbours move apart.
  @inlinable
  func rank(_ ranges: [Range<Int>]) {
    for range in ranges where !range.isEmpty && !spreadRanks(over: range, minimumGap: 1) {
      // A wider window must not take in members that have no rank yet.
      var window: Range<Int> = ranges.count == 1 ? range : ordered.indices
      repeat {
        window = (window.lowerBound - window.count..<window.upperBound + window.count).clamped(to: ordered.indices)
      } while !spreadRanks(over: window, minimumGap: window.count)
      return
    }
  }

  /// Returns false, and changes nothing, if the members on either side are too close together.
  @inlinable
  func spreadRanks(over range: Range<Int>, minimumGap: Int) -> Bool {
    let before: Int? = range.lowerBound > 0 ? ordered[range.lowerBound - 1].rank : nil
    let after: Int? = range.upperBound < ordered.count ? ordered[range.upperBound].rank : nil
    var gap: Int = Self.rankGap
    if let before, let after {
      gap = (after - before) / (range.count + 1)
      guard gap >= minimumGap else { return false }
    }
    var rank: Int = before ?? (after ?? 0) - gap * (range.count + 1)
    for index in range {
      rank += gap
      ordered[index].rank = rank
      touch(ordered[index])
    }
    return true
  }
}
