/// The inputs of an effect that are written during its own run, with the values that it read.
///
/// If they are as they were by the end of the run, as after `page = min(page, last)`, the effect need not run again.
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
  /// What the run has read so far. It is filled only as writes ask for it.
  private var read: Set<WordKey> = []
  private var lastEdgeSeen: Edge?
  private var newReadsSeen: Int = 0

  fileprivate func willStore(to node: Node, value: () -> Any, in recording: Recording, of effect: Dependent) {
    while lastEdgeSeen != recording.lastMatch, let edge: Edge = lastEdgeSeen?.nextInput ?? effect.firstInput {
      read.insert(edge.sourceKey)
      lastEdgeSeen = edge
    }
    for new in recording.newReads.elements[newReadsSeen...] { read.insert(new.node.borrow { WordKey($0) }) }
    newReadsSeen = recording.newReads.count

    guard read.contains(WordKey(node)), written[WordKey(node)] == nil else { return }
    written[WordKey(node)] = Input(node: node, version: node.version, value: value())
  }

  /// It may take an atomic property's lock, so it comes before the graph lock is taken.
  func findUnchangedInputs(on scheduler: Scheduler) {
    for (key, input) in written {
      let present: Node.Snapshot? = input.node.snapshot(on: scheduler)
      // No later run could read an object that has died.
      guard present.map({ areSame(input.value, $0.value) }) ?? true else { continue }
      unchanged[key] = (input.version, present?.version ?? input.node.version)
    }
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
        recording.makeOwnWrites().willStore(to: self, value: value, in: recording, of: effect)
      }
    }
  }
}

extension Recording {
  func noteFirstRead(of node: Node, inEmptySlot word: UInt) {
    if let effect, word > effect.firstSlotWord { makeOwnWrites().ofNewObjects.insert(WordKey(node)) }
  }
}
