/// Turns the stores in the log into steps, and keeps track of those that belong in none.
final class StepRecorder {
  let log: UndoLog
  let journal: Journal
  let absences: Absence.Table = Absence.Table()
  @exclusivity(unchecked) private(set) var others: OthersEdits = OthersEdits()
  /// Stands for the present contents of the document. It comes back to an earlier number only if those are as they were.
  @exclusivity(unchecked) private(set) var state: Int = 0
  /// The values that have been let go of, which wait here since their `deinit` is the user's code.
  @exclusivity(unchecked) var spent: [Any] = []

  private let tracks: TrackTable = TrackTable()
  @exclusivity(unchecked) private var clock: Int = 0
  @exclusivity(unchecked) private var lastOthersEdit: Int = 0
  @exclusivity(unchecked) private var opening: UndoStep.Opening
  /// No object whose `arrival` is this or later has been put anywhere by someone else, up to the last settlement.
  @exclusivity(unchecked) private var firstArrivalAfterOthers: Int = 0
  @exclusivity(unchecked) private var draft: UndoStep?
  @exclusivity(unchecked) private var asideStores: [RestorableChange] = []

  init(log: UndoLog, journal: Journal) {
    (self.log, self.journal) = (log, journal)
    opening = UndoStep.Opening(arrival: journal.settle().nextArrival)
  }

  // MARK: - States

  func makeStep() -> UndoStep {
    UndoStep(opening: opening, time: tick(), stateBefore: state)
  }

  func enterNewState() {
    state = tick()
  }

  /// The document is as it was before the step, unless someone else has edited it since.
  func didTakeBack(_ step: UndoStep) {
    state = lastOthersEdit < step.time ? step.stateBefore : tick()
  }

  func noteOthersEdit(isInDocument: Bool = true) {
    lastOthersEdit = tick()
    if isInDocument { enterNewState() }
  }

  func noteStranded(by referee: Referee) {
    others.noteStranded(by: referee, at: tick())
  }

  private func tick() -> Int {
    clock += 1
    return clock
  }

  // MARK: - Reading the log

  func readLog() {
    let (entries, hasOtherThreadsEdits): ([UndoLog.Entry], Bool) = log.takeEntries()
    for entry in entries {
      let store: RestorableChange = entry.store
      if entry.author == .history {
        if !store.isAside { others.noteOwn(store) }
      } else if store.isAside {
        asideStores.append(store)
      } else if entry.makesStep {
        if draft == nil { draft = makeStep() }
        let part = PropertyChanges.Part(property: store.property, delta: tracks.record(store))
        if let draft { add(part, to: draft) }
        others.noteOwn(store)
      } else if entry.author == .own, let absence: Absence = absences[store.property.id.owner] {
        absence.edits.append(PropertyChanges.Part(property: store.property, delta: tracks.record(store)))
      } else if !store.change.leavesAllAsItWas {
        noteOthersEdit(isInDocument: store.isCovered)
        tracks.noteOthers(store)
        others.note(store, at: clock)
      }
    }
    if hasOtherThreadsEdits { noteOthersEdit() }
    if !entries.isEmpty { spent.append(entries) }
  }

  /// Ends the change set under way. Its step is nil if it has changed nothing of the history's own.
  func closeChangeSet() -> (step: UndoStep?, aside: AsideChanges) {
    readLog()
    let aside: AsideChanges = asideStores.isEmpty ? AsideChanges() : AsideChanges(exchange(&asideStores, with: []))
    let (step, start): (UndoStep?, Int) = (draft.take(), opening.time)
    let settlement: Journal.Settlement = settle()
    for object in settlement.returned {
      guard let absence: Absence = absences[object] else { continue }
      if let step {
        step.changes.prepend(absence.takeEdits())
        step.returned.insert(absence.object.id)
      } else if journal.covers(absence.object.id) {
        spent.append(absence.takeEdits())
        others.noteReturn(of: absence.object.object, at: clock)
      }
    }
    guard let step else {
      guard others.lastReshaping > start else { return (nil, aside) }
      for departed in settlement.departed { others.noteDeparture(of: departed.object, since: start, at: clock) }
      return (nil, aside)
    }
    if !settlement.departed.isEmpty { hand(settlement.departed.map(absences.absence), to: step) }
    step.changes.removeUnchanged()
    if !step.changes.isEmpty { enterNewState() }
    return (step.changes.isEmpty ? nil : step, aside)
  }

  /// Finds out which objects have left the document or come back.
  func settle() -> Journal.Settlement {
    let settlement: Journal.Settlement = journal.settle()
    tracks.endChangeSet()
    if others.lastPlacing > opening.time { firstArrivalAfterOthers = settlement.nextArrival }
    opening = UndoStep.Opening(time: clock, arrival: settlement.nextArrival)
    if !settlement.departed.isEmpty { spent.append(settlement.departed) }
    return settlement
  }

  // MARK: - Joining steps

  func join(_ later: UndoStep, to step: UndoStep) {
    for part in later.changes.parts { add(part, to: step) }
    if !later.returned.isEmpty { step.returned.formUnion(later.returned) }
    guard !later.absences.isEmpty else { return }
    hand(later.absences, to: step)
    spent.append(later)
  }

  private func add(_ part: PropertyChanges.Part, to step: UndoStep) {
    if lastOthersEdit > step.time { step.changes.delta(of: part.property.id)?.leaveOutEdits(before: part.delta) }
    step.changes.append(part)
  }

  /// An object that one step both added and removed was in the document neither before nor after, and is let go of.
  private func hand(_ departed: [Absence], to step: UndoStep) {
    guard !departed.isEmpty else { return }
    let firstOwnArrival: Int =
      others.lastPlacing > opening.time ? .max : max(step.opening.arrival, firstArrivalAfterOthers)
    let passing: Set<ObjectIdentifier> = Set(
      departed.map(\.object).filter { $0.arrival >= firstOwnArrival && !journal.covers($0.id) }.map(\.id))
    step.absences += departed.filter { !passing.contains($0.object.id) }
    if !passing.isEmpty { step.changes.removeAll { passing.contains($0.owner) } }
  }
}

extension Edit<Any> {
  fileprivate var leavesAllAsItWas: Bool {
    if let oldValue, let newValue, splice == nil, areSame(oldValue, newValue) { return true }
    return kind != .setting && [oldValue, newValue].allSatisfy { ($0 as? any Collection)?.isEmpty != false }
  }
}
