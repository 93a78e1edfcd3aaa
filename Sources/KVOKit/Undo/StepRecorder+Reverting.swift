// Taking a step back. The caller must be in a batch and in a pause, and have closed the change set under way.

extension StepRecorder {
  /// Whether other people's edits may have come between a step and what it changed.
  func isContested(_ step: UndoStep) -> Bool {
    others.lastReshaping > step.time
  }

  /// Takes back what is left of a step, and returns what that did. Nil if nothing was left.
  ///
  /// - Parameter next: The step that would be taken back after it.
  func revert(_ step: UndoStep, before next: UndoStep? = nil) -> UndoStep? {
    for absence in step.absences where !absence.edits.isEmpty { step.changes.append(absence.takeEdits()) }
    let rehearsal: Rehearsal? = isContested(step) ? Rehearsal(of: step, after: others, in: journal) : nil
    let referee: Referee = rehearsal?.referee ?? Referee(isNeeded: false)
    noteStranded(by: referee)
    if referee.hasRevisions { next?.inherit(referee.unusedRevisions) }
    let inverse: UndoStep = makeStep()

    // An object is written only once it is back, so that observers of the document hear of that.
    var ready: [PropertyChanges.Part] = []
    var waiting: [ObjectIdentifier: PropertyChanges] = [:]
    for part in step.changes.parts.reversed() where rehearsal?.keptLinks.contains(part.property.id) != true {
      let owner: ObjectIdentifier = part.property.id.owner
      if journal.covers(owner) { ready.append(part) } else { waiting[owner, default: PropertyChanges()].append(part) }
    }
    func release(_ owner: ObjectIdentifier) {
      var changes: PropertyChanges = waiting.removeValue(forKey: owner) ?? PropertyChanges()
      if let absence: Absence = absences[owner] { changes.append(absence.takeEdits()) }
      for part in changes.parts { ready.append(part) }
      spent.append(changes)
    }

    func takeBack(_ part: PropertyChanges.Part) {
      if let delta: any Delta = revert(part, part.property.isWeak ? Referee(isNeeded: false) : referee) {
        inverse.changes.append(PropertyChanges.Part(property: part.property, delta: delta))
      }
    }

    repeat {
      while !ready.isEmpty {
        for part in PropertyReference.restoreTogether(exchange(&ready, with: []), of: \.property, takeBack) {
          takeBack(part)
          for owner in journal.takeReturned() {
            inverse.returned.insert(owner)
            release(owner)
          }
        }
      }
      waiting.keys.filter(journal.covers).forEach(release)
      guard ready.isEmpty else { continue }
      // Anything else that is still away has been removed by other people.
      for visitor in step.visitors where waiting[visitor] != nil {
        inverse.returned.insert(visitor)
        inverse.absences += absences[visitor].map { [$0] } ?? []
        release(visitor)
      }
    } while !ready.isEmpty

    readLog()
    inverse.absences += settle().departed.map(absences.absence)
    guard !inverse.changes.isEmpty else { return nil }
    didTakeBack(step)
    return inverse
  }

  private func revert(_ part: PropertyChanges.Part, _ referee: Referee) -> (any Delta)? {
    var inverse: (any Delta)?
    write(part.property) { current in
      part.delta.reversal(from: current, referee).map { reversal in
        Restoration(change: reversal.change) { inverse = reversal.commit() }
      }
    }
    return inverse
  }

  /// Gives the properties in `restoringAlso` their last values in `changes`.
  func restore(_ changes: AsideChanges) {
    for (property, kept) in changes.newValues {
      write(property) { current in
        areSame(current, kept.value) ? nil : Restoration(change: Edit(old: nil, new: .some(kept.value))) {}
      }
    }
  }

  private func write(_ property: PropertyReference, plan: (Any) -> Restoration?) {
    property.restore { current in
      // A prior handler or another thread may have written.
      readLog()
      return plan(current).map { restoration in
        Restoration(change: restoration.change) { [log] in
          restoration.willStore()
          log.restoring = property.id
        }
      }
    }
    log.restoring = nil
  }
}
