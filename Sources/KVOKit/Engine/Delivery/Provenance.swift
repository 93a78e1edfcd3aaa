import Synchronization

/// The scopes that a write was made in. Its handlers run in the same ones, however long they have had to wait, so what they
/// write in response can be traced back to it.
///
/// Where several writes are delivered as one, the latest counts.
struct Provenance {
  var origin: Origin?
  var pause: Pause?
}

/// What a batch was marked with. Its stores share it.
final class Origin {
  let value: any Sendable

  private init(_ value: any Sendable) {
    self.value = value
  }

  /// Runs `body` as a batch whose stores have this origin, unless it is nil.
  static func batching<Result, Failure>(_ value: some Sendable, _ body: () throws(Failure) -> Result) throws(Failure)
    -> Result
  {
    let scheduler: Scheduler = .current
    return try scheduler.batching { () throws(Failure) in
      let outer: Origin? = scheduler.origin
      if case Optional<Any>.some = value as Any { scheduler.origin = Origin(value) }
      defer { scheduler.origin = outer }
      return try body()
    }
  }
}

/// A scope whose writes one recorder, such as an undo history, is to leave out.
final class Pause {
  enum State: UInt8, AtomicRepresentable {
    case inForce
    /// It comes into force if its code throws, and otherwise lapses.
    case pending
    case lapsed
  }

  private let recorder: Subscription.ID
  private let outer: Pause?
  /// Atomic because another thread may deliver a write to an atomic property while the scope is still open.
  private let rawState: Atomic<State>

  private init(_ state: State, of recorder: Subscription.ID, inside outer: Pause?) {
    self.recorder = recorder
    rawState = Atomic(state)
    // Or a long chain of handlers would make as long a chain of pauses.
    self.outer = outer?.first { $0.state != .lapsed }
  }

  private var state: State {
    get { rawState.load(ordering: .relaxed) }
    set { rawState.store(newValue, ordering: .relaxed) }
  }

  private func first(where isWanted: (Pause) -> Bool) -> Pause? {
    sequence(first: self, next: \.outer).first(where: isWanted)
  }

  /// Whether the running code is in a pause of this recorder, or answers a write that was.
  static func isInForce(for recorder: Subscription.ID) -> Bool {
    Scheduler.withCurrent { $0.provenance.pause?.first { $0.recorder == recorder && $0.state == .inForce } != nil }
  }

  static func run<Result, Failure>(_ state: State, for recorder: Subscription.ID, _ body: () throws(Failure) -> Result)
    throws(Failure) -> Result
  {
    guard !isInForce(for: recorder) else { return try body() }
    let scheduler: Scheduler = .current
    let outer: Pause? = scheduler.provenance.pause
    let pause = Pause(state, of: recorder, inside: outer)
    scheduler.provenance.pause = pause
    defer { scheduler.provenance.pause = outer }
    do {
      let result: Result = try body()
      if state == .pending { pause.state = .lapsed }
      return result
    } catch {
      pause.state = .inForce
      throw error
    }
  }
}

extension Scheduler {
  /// That of a write made now.
  var provenanceOfWrite: Provenance { Provenance(origin: origin ?? provenance.origin, pause: provenance.pause) }

  /// Runs the delivery of a write that has had to wait.
  @inline(__always)
  func answering(_ write: Provenance, _ deliver: () -> Void) {
    let outer: Provenance = exchange(&provenance, with: write)
    deliver()
    provenance = outer
  }
}
