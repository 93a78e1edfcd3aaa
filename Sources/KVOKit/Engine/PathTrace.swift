/// Which nodes one read of a path touched, and when each was last stored.
struct PathTrace: Sendable {
  struct Input: Equatable {
    let node: ObjectIdentifier
    let version: Version
    let isShared: Bool
    /// By this thread's clock. Nil if another thread may have made the store.
    let time: UInt64?

    static func == (lhs: Input, rhs: Input) -> Bool {
      lhs.node == rhs.node && lhs.version == rhs.version
    }
  }

  let inputs: [Input]
  /// Whether the path's value is that of one of the inputs, rather than something computed from them.
  let endsInInput: Bool
  /// The last input, if the path leads through links to a value that only a store there can change. It is retained so
  /// that no other node can take its address.
  let linkedEnd: (any AnyObject & Sendable)?
  /// Whose clock the times are by.
  let thread: UInt
  /// After every earlier store on this thread, and before every later one.
  let time: UInt64

  /// Threads that write without pause would otherwise keep a read from returning.
  private static var maximumReads: Int { 100 }

  /// Reads again if another thread has written between two of the path's reads.
  static func read<Root: AnyObject, Value>(_ keyPath: KeyPath<Root, Value>, of root: Root) -> (Value, PathTrace) {
    for _ in 1..<maximumReads {
      let (value, trace, mayBeTorn): (Value, PathTrace, Bool) = readOnce(keyPath, of: root)
      if !mayBeTorn { return (value, trace) }
    }
    let (value, trace, _): (Value, PathTrace, Bool) = readOnce(keyPath, of: root)
    return (value, trace)
  }

  /// Whether this thread could run a handler now.
  static var canDeliver: Bool { Scheduler.withCurrent { $0.canDeliver } }

  /// Delivers the changes that wait at the properties which a path reads, ahead of those that wait elsewhere.
  static func deliverWaitingChanges<Root: AnyObject, Value>(behind keyPath: KeyPath<Root, Value>, of root: Root) {
    let scheduler: Scheduler = .current
    let properties: [Property] = scheduler.record {
      root[keyPath: keyPath]
    } then: { _, recording in
      recording.nodes.compactMap(\.asProperty)
    }
    for property in properties { property.drainIfIdle(on: scheduler) }
    scheduler.flush()
  }

  private static func readOnce<Root: AnyObject, Value>(_ keyPath: KeyPath<Root, Value>, of root: Root)
    -> (Value, PathTrace, mayBeTorn: Bool)
  {
    let scheduler: Scheduler = .current
    return scheduler.record {
      root[keyPath: keyPath]
    } then: { value, recording in
      let inputs: [Input] = recording.newReads.elements.map { read in
        let node: Node = read.node.takeUnretainedValue()
        let isShared: Bool = node.traits.contains(.shared)
        let isByThisClock: Bool = !isShared || (node as? LockedProperty)?.wasLastWrittenByAnotherThread == false
        return Input(
          node: ObjectIdentifier(node), version: read.version, isShared: isShared,
          time: isByThisClock ? read.version.time : nil)
      }
      let ending: PathEnding = .keyPath(KeyPathShape(keyPath))
      let terminal: Node? = ending.terminal(in: recording, from: root, ifUnsure: true)
      let isLinked: Bool =
        inputs.count > 1 && [.observed, .atomic].contains(terminal?.asProperty?.kind)
        && terminal.flatMap { ending.isEnd($0, from: root) } == true
      let trace = PathTrace(
        inputs: inputs, endsInInput: terminal != nil, linkedEnd: isLinked ? terminal : nil, thread: scheduler.id,
        time: Version.initial.next(on: scheduler).time)
      return (value, trace, recording.mayBeTorn)
    }
  }
}

extension Recording {
  /// Whether another thread has changed one of several shared inputs since it was read. Only with no edges to follow.
  fileprivate var mayBeTorn: Bool {
    guard traits.contains(.mayTear), !traits.contains(.open) else { return false }
    return hasStaleRead
      || newReads.elements.contains { read in
        let node: Node = read.node.takeUnretainedValue()
        guard node.traits.contains(.shared), written?.contains(ObjectIdentifier(node)) != true else { return false }
        return node.asCached?.state.isClean == false || node.version != read.version
      }
  }
}

/// How many observable reads the running getters have made so far, or nil if nothing is recording them.
package func recordedReadCount() -> Int? {
  Recording.withCurrent { $0.readCount }
}
