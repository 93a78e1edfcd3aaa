import Foundation
import KVOKit

/// Turns the stores in a document's log into patches.
///
/// A patch has three parts. The objects that have joined are written whole, as they are now, so their stores are passed
/// over. Each other property that was stored in gets one change, however many stores it had. Last come the numbers of the
/// objects that have left. One that comes back later is a new object to a replica.
final class PatchWriter {
  private typealias Member = DocumentWriter.Member

  private struct Change {
    let member: Member
    let field: ArchivedField
    var stores: [Edit<Any>] = []
    var value: Any = ()
    /// Nil if the value is sent whole.
    var steps: [Step]?

    var property: PropertyKey { PropertyKey(owner: member.id, offset: field.stored.offset) }
    /// What it sends, for a search to find the objects in.
    var content: Any { steps.map { $0.compactMap { $0.content.map { $0 as Any } } } ?? value }
  }

  private let document: DocumentWriter
  private let version: Int
  private let handler: (Result<Data, ArchiveError>) -> Void
  /// It keeps the writer.
  private weak var log: StoreLog?
  /// Only for `archive`, which one thread may call while another is delivering a write to an atomic property.
  private let lock: NSRecursiveLock = NSRecursiveLock()
  private var position: FeedPosition = .ofNewFeed()
  private var weakLinks: WeakLinks = WeakLinks()
  /// What the patches that could not be made would have had. These properties are sent whole.
  private var unsent: (properties: Set<PropertyKey>, departures: [Int], error: ArchiveError)?

  init(_ document: DocumentWriter, version: Int, handler: @escaping (Result<Data, ArchiveError>) -> Void) {
    (self.document, self.version, self.handler) = (document, version, handler)
    document.noteWeakTargets = { [unowned self] targets, member, field in
      weakLinks.set(targets, for: PropertyKey(owner: member.id, offset: field.stored.offset))
    }
  }

  func start(on root: AnyObject, ignoring ignored: [AnyKeyPath], _ request: Request) throws(ArchiveError)
    -> KeyValueObservation
  {
    lock.lock()
    defer { lock.unlock() }
    let (log, observation): (StoreLog, KeyValueObservation) = StoreLog.start(on: root, ignoring: ignored, request) {
      _ in
      self.lock.withLock { _ = self.sendPatch() }
    }
    self.log = log
    // Only encoding finds the weak links in values, and shows that all of the document can be sent.
    _ = try withoutTracking { () throws(ArchiveError) in
      try document.archive(document.admitRoot(), version: version, position: position)
    }
    return observation
  }

  func archive() throws(ArchiveError) -> Data {
    lock.lock()
    defer { lock.unlock() }
    guard let root: AnyObject = document.root.object else { throw ArchiveError(.feedEnded, "The root has died.") }
    defer { extendLifetime(root) }
    // What the handler writes must be sent too.
    while withoutTracking(sendPatch) {}
    if let error: ArchiveError = unsent?.error { throw error }
    return try document.archive(
      document.members.values.sorted { $0.number < $1.number }, version: version, position: position)
  }

  /// Returns whether there was anything to send.
  private func sendPatch() -> Bool {
    guard let log, let root: AnyObject = document.root.object else { return false }
    defer { extendLifetime(root) }
    guard let result: Result<Data, ArchiveError> = makePatch(from: log) else { return false }
    handler(result)
    return true
  }

  private func makePatch(from log: StoreLog) -> Result<Data, ArchiveError>? {
    let entries: [StoreLog.Entry] = log.takeEntries()
    guard !entries.isEmpty else { return nil }
    let departed: [AnyObject] = log.takeDeparted()
    let leaving: [Member] = departed.compactMap { document.members[ObjectIdentifier($0)] }
    for member in leaving { member.isLeaving = true }
    let departures: [Int] = (unsent?.departures ?? []) + leaving.map(\.number)
    defer { leaving.forEach(forget) }

    var changes: [Change] = gather(entries)
    let stored: [PropertyKey] = changes.map(\.property)
    var joining: [Member] = []
    do {
      changes = changes.compactMap {
        plan($0, mayReplay: leaving.count == departed.count, isAlone: $0.stores.count == entries.count)
      }
      for change in changes { try document.admitObjects(in: change.content, of: change.field, in: change.member) }
      try document.explore()
      joining = document.takeNewcomers()
      add(weakLinksTo: joining + leaving, to: &changes)
      let patch: Data = try encode(joining, changes, departures)
      position.number += 1
      unsent = nil
      return .success(patch)
    } catch {
      let affected: [Member] = leaving + joining + document.takeNewcomers()
      let properties: [PropertyKey] = stored + affected.flatMap { weakLinks.properties(referringTo: $0.id) }
      affected.forEach(forget)
      let stillWanted: Set<PropertyKey> = (unsent?.properties ?? []).union(properties).filter { change(for: $0) != nil }
      unsent = (stillWanted, departures, error)
      return .failure(error)
    }
  }

  private func forget(_ member: Member) {
    document.forget(member)
    for field in member.fields { weakLinks.set([], for: PropertyKey(owner: member.id, offset: field.stored.offset)) }
  }

  // MARK: - The changes

  /// Nil if the property is not of an object that a replica has and keeps.
  private func change(for property: PropertyKey) -> Change? {
    guard let member: Member = document.members[property.owner], !member.isLeaving else { return nil }
    // An empty constant may have the same offset as a wrapper, but cannot change.
    return member.fields.first { $0.stored.offset == property.offset && $0.mayChange }
      .map { Change(member: member, field: $0) }
  }

  /// One change for each property, in the order of their first stores.
  private func gather(_ entries: [StoreLog.Entry]) -> [Change] {
    var changes: [Change] = (unsent?.properties ?? []).compactMap(change)
    var positions: [PropertyKey: Int] = Dictionary(uniqueKeysWithValues: zip(changes.map(\.property), 0...))
    for entry in entries {
      let property = PropertyKey(owner: entry.owner, offset: entry.offset)
      if positions[property] == nil, let change: Change = change(for: property) {
        positions[property] = changes.count
        changes.append(change)
      }
      if let position: Int = positions[property] { changes[position].stores.append(entry.change) }
    }
    return changes
  }

  /// Works out what to send. Nil if the stores have come to nothing.
  ///
  /// - Parameter isAlone: Whether no other property was stored in, so that every object has kept its hash value.
  private func plan(_ change: Change, mayReplay: Bool, isAlone: Bool) -> Change? {
    var change: Change = change
    let (member, field): (Member, ArchivedField) = (change.member, change.field)
    change.value = document.presentValue(of: field, in: member)
    if field.stored.mayRunAhead {
      change.stores = [Edit(old: member.writtenValues.updateValue(change.value, forKey: field.stored.offset), new: nil)]
    }
    let sentHashSum: Int? = field.hashing == .inKeys ? member.hashSums.removeValue(forKey: field.stored.offset) : nil
    // Steps would not show which weak targets the rest of the value has.
    if field.stored.isWeak || weakLinks.has(change.property) || unsent?.properties.contains(change.property) == true {
      return change
    }
    if field.hashing == .inKeys, let keyed = change.value as? any KeyedPatchable {
      (change.steps, member.hashSums[field.stored.offset]) = keyed.steps(
        after: change.stores, sentHashSum: sentHashSum, mayHaveRehashed: !isAlone)
      return change.steps?.isEmpty == true ? nil : change
    }
    // No comparison with the old value would show that a member of a set inside it has another hash value now.
    if field.hashing != nil, !isAlone { return change }
    if let patchable: any Patchable.Type = field.patchable {
      change.steps = patchable.steps(
        to: change.value, after: change.stores, mayReplay: mayReplay || !field.stored.isLink)
      return change.steps?.isEmpty == true ? nil : change
    }
    return Differences.areSame(Differences.value(before: change.stores, endingIn: change.value), change.value)
      ? nil : change
  }

  private func add(weakLinksTo members: [Member], to changes: inout [Change]) {
    let properties: [PropertyKey] = members.flatMap { weakLinks.properties(referringTo: $0.id) }
    guard !properties.isEmpty else { return }
    for property in Set(properties).subtracting(changes.map(\.property)) {
      guard var change: Change = change(for: property) else { continue }
      change.value = document.value(of: change.field, in: change.member)
      changes.append(change)
    }
  }

  private func encode(_ joining: [Member], _ changes: [Change], _ departures: [Int]) throws(ArchiveError) -> Data {
    let array: Data = try document.references.encode { [document, position] encoder in
      var patch: any UnkeyedEncodingContainer = encoder.unkeyedContainer()
      try patch.encode(Format.number)
      try patch.encode(position.feed)
      try patch.encode(position.number + 1)
      try document.encode(joining, to: patch.nestedUnkeyedContainer())
      var list: any UnkeyedEncodingContainer = patch.nestedUnkeyedContainer()
      for change in changes {
        var parts: any UnkeyedEncodingContainer = list.nestedUnkeyedContainer()
        try parts.encode(change.steps == nil ? ChangeVerb.set : .edit)
        try parts.encode(change.member.number)
        try parts.encode(change.field.name)
        try document.encode(change.content, as: change.steps, of: change.field, in: change.member) {
          try parts.encode($0)
        }
      }
      try patch.encode(departures)
    }
    return Checksum.appended(to: array)
  }
}
