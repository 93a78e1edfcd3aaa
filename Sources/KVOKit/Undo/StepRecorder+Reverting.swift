// Taking a step back. The caller must be in a batch and in a pause, and have closed the change set under way.

/// A part that is to be taken back.
private struct Undoing {
  enum Kind {
    case editWhileAway, change, reset
  }

  let part: PropertyChanges.Part
  let kind: Kind
}

extension PropertyChanges {
  /// The latest first.
  fileprivate func undoings(_ kind: Undoing.Kind) -> [Undoing] {
    parts.reversed().map { Undoing(part: $0, kind: kind) }
  }
}

extension StepRecorder {
  /// Whether other people's edits may have come between a step and what it changed.
  func isContested(_ step: UndoStep) -> Bool {
    others.lastReshaping > step.time
  }

  /// Takes back what is left of a step, and returns what that did. Nil if nothing was left.
  ///
  /// - Parameter next: The step that would be taken back after it.
  func revert(_ step: UndoStep, before next: UndoStep? = nil) -> UndoStep? {
    var edits = PropertyChanges()
    for absence in step.absences where !absence.edits.isEmpty { edits.append(absence.takeEdits()) }
    let rehearsal: Rehearsal? = isContested(step) ? rehearse(step, and: &edits) : nil
    let referee: Referee = rehearsal?.referee ?? Referee(isNeeded: false)
    noteStranded(by: referee)
    if referee.hasRevisions { next?.inherit(referee.unusedRevisions) }
    let inverse: UndoStep = makeStep()

    // An object is written only once it is back, so that observers of the document hear of that.
    var ready: [Undoing] = []
    var waiting: [ObjectIdentifier: [Undoing]] = [:]
    let all: [Undoing] = edits.undoings(.editWhileAway) + step.changes.undoings(.change) + step.resets.undoings(.reset)
    for undoing in all where rehearsal?.keptLinks.contains(undoing.part.property.id) != true {
      let owner: ObjectIdentifier = undoing.part.property.id.owner
      if journal.covers(owner) { ready.append(undoing) } else { waiting[owner, default: []].append(undoing) }
    }
    func release(_ owner: ObjectIdentifier) {
      let edits: PropertyChanges = absences[owner]?.takeEdits() ?? PropertyChanges()
      ready += edits.undoings(.editWhileAway) + (waiting.removeValue(forKey: owner) ?? [])
      spent.append(edits)
    }

    var remade = PropertyChanges()
    func takeBack(_ undoing: Undoing) {
      let property: PropertyReference = undoing.part.property
      guard let delta: any Delta = revert(undoing.part, property.isWeak ? Referee(isNeeded: false) : referee) else {
        return
      }
      let part = PropertyChanges.Part(property: property, delta: delta)
      switch undoing.kind {
      case .editWhileAway: inverse.resets.append(part)
      case .change: inverse.changes.append(part)
      case .reset: remade.append(part)
      }
    }

    repeat {
      while !ready.isEmpty {
        for undoing in PropertyReference.restoreTogether(exchange(&ready, with: []), of: \.part.property, takeBack) {
          takeBack(undoing)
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
    returnToAbsences(remade, orElseTo: inverse)
    spent.append(edits)
    guard !inverse.changes.isEmpty || !inverse.resets.isEmpty else { return nil }
    didTakeBack(step)
    return inverse
  }

  /// An edit that was made out of the document belongs to no step, since any that brings its object back must take it back.
  private func returnToAbsences(_ edits: PropertyChanges, orElseTo step: UndoStep) {
    for part in edits.parts {
      let owner: ObjectIdentifier = part.property.id.owner
      if !journal.covers(owner), let absence: Absence = absences[owner] {
        absence.edits.append(part)
      } else {
        step.changes.append(part)
      }
    }
  }

  /// A rehearsal writes nothing, so the deltas of one property cannot take turns there, and are joined first.
  private func rehearse(_ step: UndoStep, and edits: inout PropertyChanges) -> Rehearsal {
    step.changes.append(edits.remove(sharedWith: &step.changes))
    step.changes.append(edits.remove(sharedWith: &step.resets))
    step.changes.prepend(step.resets.remove(sharedWith: &step.changes))
    return Rehearsal(of: step, and: edits, after: others, in: journal)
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
