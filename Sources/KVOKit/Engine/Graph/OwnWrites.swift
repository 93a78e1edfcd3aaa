/// The inputs of an effect that are written during its own run, with the values that it read.
///
/// If they are as they were by the end of the run, as after `page = min(page, last)`, the effect need not run again.
///
/// One that sets a flag, reads it and clears it never ends on the value that it read. It runs once more, in case something else
/// had set the flag, such as a `deinit`. If that run leaves the flag as it found it, a third would do just the same.
final class OwnWrites {
  private struct Input {
    let node: Node
    let version: Version
    let value: Any
  }

  /// The properties of the objects that the run has made.
  fileprivate(set) var ofNewObjects: Set<WordKey> = []
  private var written: [WordKey: Input] = [:]
  /// For each input that is as it was: the version that the effect read, and the present one.
  private var unchanged: [WordKey: (read: Version, present: Version)] = [:]
  /// The inputs that the last run has changed, until they are first written in this one.
  var changedByLastRun: Set<WordKey> = []
  /// The values that those had then, if nothing but the effect's own body has written them since.
  private var found: [WordKey: Any] = [:]
  /// What the run has read so far. It is filled only as writes ask for it.
  private var read: Set<WordKey> = []
  private var lastEdgeSeen: Edge?
  private var newReadsSeen: Int = 0

  fileprivate func willStore(
    to node: Node, value: () -> Any, in recording: Recording, of effect: Dependent, isByBody: Bool
  ) {
    while lastEdgeSeen != recording.lastMatch, let edge: Edge = lastEdgeSeen?.nextInput ?? effect.firstInput {
      read.insert(edge.sourceKey)
      lastEdgeSeen = edge
    }
    for new in recording.newReads.elements[newReadsSeen...] { read.insert(new.node.borrow { WordKey($0) }) }
    newReadsSeen = recording.newReads.count

    let key = WordKey(node)
    if read.contains(key), written[key] == nil {
      written[key] = Input(node: node, version: node.version, value: value())
    }
    if changedByLastRun.remove(key) != nil {
      if isByBody { found[key] = .some(value()) }
    } else if !isByBody || node.wasLastWrittenByAnotherThread, let former: Any = found.removeValue(forKey: key) {
      Scheduler.current.releaseLater(value: former)
    }
  }

  /// It may take an atomic property's lock, so it comes before the graph lock is taken.
  ///
  /// - Returns: The others.
  func findUnchangedInputs(on scheduler: Scheduler) -> Set<WordKey> {
    var changed: Set<WordKey> = []
    for (key, input) in written {
      let present: Node.Snapshot? = input.node.snapshot(on: scheduler)
      func isPresent(_ value: Any) -> Bool {
        // No later run could read an object that has died.
        present.map { areSame(value, $0.value) } ?? true
      }
      if isPresent(input.value) || found[key].map(isPresent) == true {
        unchanged[key] = (input.version, present?.version ?? input.node.version)
      } else {
        changed.insert(key)
      }
    }
    return changed
  }

  /// The caller must hold the graph lock.
  func excuse(_ edge: Edge) {
    if let (read, present) = unchanged[edge.sourceKey], edge.version == read { edge.version = present }
  }
}

extension Node {
  /// Lets the effects that this thread is running keep the value that a store is about to replace.
  final func noteComingStoreInEffects(value: () -> Any, on scheduler: Scheduler) {
    scheduler.withGraph { context in
      for reference in context.recordings.elements[..<context.recordingsInUse] {
        let recording: Recording = reference.takeUnretainedValue()
        guard let effect: Dependent = recording.effect?.node.takeUnretainedValue() else { continue }
        let isByBody: Bool =
          scheduler.runningHandler?.borrow { $0.id } == effect.order && !ReadMode.current.contains(.calledByEngine)
        recording.makeOwnWrites().willStore(to: self, value: value, in: recording, of: effect, isByBody: isByBody)
      }
    }
  }
}

extension Recording {
  func noteFirstRead(of node: Node, inEmptySlot word: UInt) {
    if let effect, word > effect.firstSlotWord { makeOwnWrites().ofNewObjects.insert(WordKey(node)) }
  }
}
