/// When other people last put each object somewhere or removed it. The times are by the clock of the ``StepRecorder``.
struct OthersEdits {
  struct Record {
    fileprivate let handle: WeakHandle
    /// The properties that it is in because of them.
    var placed: [PropertyID: Int] = [:]
    /// From a collection, or from the document along with whatever held it.
    var removed: Int = 0
    /// From a single value, such as a selection.
    fileprivate var unset: Int = 0
    /// From one of `ownPlaces`.
    var takenOver: Int = 0
    /// Into the document, after a step had taken it out.
    var broughtBack: Int = 0
    /// The properties that it is in because of a step or an undo.
    fileprivate var ownPlaces: Set<PropertyID> = []
  }

  /// That of their latest store to a property that is a collection or holds objects.
  private(set) var lastReshaping: Int = 0
  private(set) var lastPlacing: Int = 0
  /// When an undo last could not take an element with an id from where its step had put it. If a move was two steps, the
  /// earlier one must then not put it back.
  private(set) var strays: [ElementKey: Int] = [:]
  private var records: [WordKey: Record] = [:]
  private var sweeps: SweepSchedule = SweepSchedule()

  subscript(object: AnyObject) -> Record? {
    records[WordKey(object)].flatMap { $0.handle.isDead ? nil : $0 }
  }

  mutating func note(_ store: RestorableChange, at time: Int) {
    let property: PropertyReference = store.property
    if property.layout.hasParts { lastReshaping = time }
    let isSlot: Bool = property.isLink && withoutOptionals(property.type) is AnyClass
    Self.forEachMove(in: store) { object, isPlaced in
      if isPlaced { lastPlacing = time }
      update(object) { record in
        record.placed[property.id] = isPlaced ? time : nil
        guard !isPlaced else { return }
        if isSlot { record.unset = time } else { record.removed = time }
        if record.ownPlaces.remove(property.id) != nil { record.takenOver = time }
      }
    }
  }

  /// A move that is two writes is two steps. To see that others have undone one half, the history must know its own places.
  mutating func noteOwn(_ store: RestorableChange) {
    let property: PropertyID = store.property.id
    Self.forEachMove(in: store) { object, isPlaced in
      guard isPlaced || self[object] != nil else { return }
      update(object) { if isPlaced { $0.ownPlaces.insert(property) } else { $0.ownPlaces.remove(property) } }
    }
  }

  private static func forEachMove(in store: RestorableChange, _ body: (AnyObject, _ isPlaced: Bool) -> Void) {
    guard store.property.isLink else { return }
    var balances: [WordKey: (object: AnyObject, gain: Int)] = [:]
    let (old, new): (Any?, Any?) = store.change.differingParts
    for (value, gain) in [(old, -1), (new, 1)] {
      for object in ObjectSearch.objects(in: value) { balances[WordKey(object), default: (object, 0)].gain += gain }
    }
    for (object, gain) in balances.values where gain != 0 { body(object, gain > 0) }
  }

  /// The object has left the document through what they have done since `start`.
  mutating func noteDeparture(of object: AnyObject, since start: Int, at time: Int) {
    update(object) { if $0.unset <= start { $0.removed = time } }
  }

  /// What an undo could not move because of them counts as put there by them.
  mutating func noteStranded(by referee: Referee, at time: Int) {
    for (key, tally) in referee.tallies where tally.isMissing {
      if case .id = key { strays[key] = time }
    }
    for (property, objects) in referee.stranded {
      lastPlacing = time
      for object in objects.values { update(object) { ($0.placed[property], $0.takenOver) = (time, time) } }
    }
  }

  mutating func noteReturn(of object: AnyObject, at time: Int) {
    update(object) { $0.broughtBack = time }
  }

  private mutating func update(_ object: AnyObject, _ body: (inout Record) -> Void) {
    let isNew: Bool = self[object] == nil
    if isNew { records[WordKey(object)] = Record(handle: WeakHandle(object)) }
    if let index: [WordKey: Record].Index = records.index(forKey: WordKey(object)) { body(&records.values[index]) }
    guard isNew, sweeps.countInsertion() else { return }
    records = records.filter { !$0.value.handle.isDead }
    sweeps.didSweep(leaving: records.count)
  }
}

extension ValueLayout {
  /// Whether a value can have elements or objects in it.
  fileprivate var hasParts: Bool {
    if mayHoldObjects { return true }
    if case .enumeration(let payloads) = shape { return !payloads.isEmpty }
    guard case .container = shape else { return fields.contains { $0.layout?.hasParts == true } }
    let unwrapped: Any.Type = withoutOptionals(type)
    return unwrapped == type || ValueLayout.of(unwrapped).hasParts
  }
}
