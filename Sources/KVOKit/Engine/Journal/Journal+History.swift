// What an undo history needs of its journal. It must be able to cut a change set short, so it is given each store at once,
// and itself asks which objects have left.

/// The client of such a journal.
protocol StoreRecorder: AnyObject {
  /// Comes on the writer's thread, and must run no user code. It returns whether it wants to be told of the set's end.
  func record(_ store: RestorableChange) -> Bool
  /// Comes before any observer is given the change set.
  func endSet(isInLoop: Bool)
  /// If not, the objects that other threads remove are let go of at once. The journal's lock is held.
  var hasUseForDepartures: Bool { get }
  /// One whose `endSet` runs the user's code must come after the others, or its writes would join their set.
  var turnOrder: Subscription.ID { get }
}

extension StoreRecorder {
  var turnOrder: Subscription.ID { 0 }
}

/// An object whose stores a journal goes on hearing for as long as this lives, even while it is out of the document.
final class KeptObject {
  private let member: Coverage.Member
  private let journal: Journal
  let object: AnyObject

  /// The caller must hold the journal's lock. Nil for the root.
  fileprivate init?(_ member: Coverage.Member, in journal: Journal) {
    guard let object: AnyObject = member.object else { return nil }
    (self.member, self.journal, self.object) = (member, journal, object)
    journal.coverage.keep(member)
  }

  deinit { journal.lock.withLock { journal.coverage.stopKeeping(member) } }

  var id: ObjectIdentifier { member.id }
  /// How many objects had joined the document before this one first did.
  var arrival: Int { member.arrival }
}

extension Journal {
  /// What has happened to the document's objects since the last settlement.
  struct Settlement {
    var departed: [KeptObject] = []
    /// Those that were kept, and have been in the document again.
    var returned: [ObjectIdentifier] = []
    var nextArrival: Int
  }

  var root: AnyObject? { subscription.root?.object }

  func covers(_ object: ObjectIdentifier) -> Bool {
    lock.withLock { coverage.members[WordKey(object)]?.isCovered == true }
  }

  func keep(_ object: ObjectIdentifier) -> KeptObject? {
    lock.withLock { coverage.members[WordKey(object)].flatMap { KeptObject($0, in: self) } }
  }

  func takeReturned() -> [ObjectIdentifier] {
    lock.withLock { exchange(&coverage.returned, with: []) }
  }

  /// Stops covering what can no longer be reached.
  func settle() -> Settlement {
    lock.withLock {
      var settlement = Settlement(returned: exchange(&coverage.returned, with: []), nextArrival: coverage.arrivalCount)
      guard !coverage.cutOff.isEmpty else { return settlement }
      coverage.repairRoutes()
      settlement.departed = coverage.cutOff.compactMap { KeptObject($0, in: self) }
      _ = coverage.removeUnreachable()
      return settlement
    }
  }

  /// Goes through the properties and constants of an object that the journal follows, or would.
  func forEachLink(of object: AnyObject, _ body: (PropertyID, _ targets: [AnyObject]) -> Void) {
    for field in lock.withLock({ coverage.chosenFields(of: object) })?.links ?? [] {
      var value: Any?
      field.withValue(in: object) { value = .some($0) }
      body(PropertyID(owner: ObjectIdentifier(object), offset: field.offset), ObjectSearch.objects(in: value))
    }
  }

  /// Returns what `record` does.
  func tell(_ recorder: any StoreRecorder, of store: Store, to property: Property) -> Bool {
    let field: WrappedField = store.field
    let heard: (member: Coverage.Member, isCovered: Bool, isAside: Bool)? = lock.withLock {
      coverage.members[WordKey(store.owner)].map {
        ($0, $0.isCovered, $0.fields?.aside.contains(field) == true)
      }
    }
    guard let heard else { return false }
    let reference = PropertyReference(
      to: field, of: heard.member, in: self, isAtomic: property.kind == .atomic, isManual: store.whole != nil)
    return recorder.record(
      RestorableChange(
        property: reference, change: (store.whole ?? store).change, isCovered: heard.isCovered, isAside: heard.isAside))
  }

  /// Follows a store that is in none of the recorder's change sets.
  func followElsewhere(_ store: Store, for recorder: any StoreRecorder, on scheduler: Scheduler) {
    guard store.field.isLink else { return }
    let chores: [Coverage.Chore] = lock.withLock { follow(store).chores }
    scheduler.followUp { [self] in
      finish(chores)
      extendLifetime(lock.withLock { recorder.hasUseForDepartures ? [] : coverage.removeUnreachable() })
    }
  }
}

extension Turn {
  /// A number that no other living thread has.
  static var currentThread: UInt { Scheduler.withCurrent { $0.id } }
}
