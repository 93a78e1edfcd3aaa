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
  private let recorder: Subscription.ID
  private let outer: Pause?

  private init(of recorder: Subscription.ID, inside outer: Pause?) {
    (self.recorder, self.outer) = (recorder, outer)
  }

  /// Whether the running code is in a pause of this recorder, or answers a write that was.
  static func isInForce(for recorder: Subscription.ID) -> Bool {
    guard let innermost: Pause = Scheduler.withCurrent(\.provenance.pause) else { return false }
    return sequence(first: innermost, next: \.outer).contains { $0.recorder == recorder }
  }

  static func run<Result, Failure>(for recorder: Subscription.ID, _ body: () throws(Failure) -> Result)
    throws(Failure) -> Result
  {
    guard !isInForce(for: recorder) else { return try body() }
    let scheduler: Scheduler = .current
    let outer: Pause? = scheduler.provenance.pause
    scheduler.provenance.pause = Pause(of: recorder, inside: outer)
    defer { scheduler.provenance.pause = outer }
    return try body()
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
