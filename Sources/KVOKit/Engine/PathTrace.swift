/// Which nodes one read of a path touched, and when each was last stored.
struct PathTrace: Sendable {
  struct Input: Equatable {
    let node: ObjectIdentifier
    /// By this thread's clock. Nil if other threads may store it too.
    let time: UInt64?
    /// It wraps around.
    let storeCount: UInt8
  }

  let inputs: [Input]
  /// Whether the path's value is that of one of the inputs, rather than something computed from them.
  let endsInInput: Bool
  /// Whose clock the times are by.
  let thread: UInt
  /// After every earlier store on this thread, and before every later one.
  let time: UInt64

  static func read<Root: AnyObject, Value>(_ keyPath: KeyPath<Root, Value>, of root: Root) -> (Value, PathTrace) {
    let scheduler: Scheduler = .current
    return scheduler.record {
      root[keyPath: keyPath]
    } then: { value, recording in
      let inputs: [Input] = recording.newReads.elements.map { read in
        let node: Node = read.node.takeUnretainedValue()
        let time: UInt64? = node.traits.contains(.shared) ? nil : read.version.time
        return Input(node: ObjectIdentifier(node), time: time, storeCount: read.version.storeCount)
      }
      let terminal: Node? = PathEnding.keyPath(KeyPathShape(keyPath)).terminal(
        in: recording, from: root, ifUnsure: true)
      let now: UInt64 = Version.initial.next(on: scheduler).time
      return (value, PathTrace(inputs: inputs, endsInInput: terminal != nil, thread: scheduler.id, time: now))
    }
  }
}

/// How many observable reads the running getters have made so far, or nil if nothing is recording them.
package func recordedReadCount() -> Int? {
  Recording.withCurrent { $0.readCount }
}
