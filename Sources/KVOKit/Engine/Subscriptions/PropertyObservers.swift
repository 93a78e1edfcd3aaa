import Synchronization

/// The observers of one property: the part of a ``Source`` that they share and that may outlive it.
///
/// Unchecked because the list's lock guards `counts`, and `isChanging` is as thread-safe as the property itself.
@usableFromInline
final class PropertyObservers: SubscriptionList, @unchecked Sendable {
  /// What the observers need between them, so that a write does no work that none of them asked for.
  @usableFromInline
  struct Needs: OptionSet {
    @usableFromInline let rawValue: UInt8

    @inlinable
    init(rawValue: UInt8) {
      self.rawValue = rawValue
    }

    @inlinable static var directDelivery: Needs { Needs(rawValue: 1) }
    @inlinable static var links: Needs { Needs(rawValue: 2) }
    @inlinable static var prior: Needs { Needs(rawValue: 4) }
    /// The old value of a setting.
    @inlinable static var old: Needs { Needs(rawValue: 8) }
    /// The whole collection before an edit.
    @inlinable static var oldBeforeEdit: Needs { Needs(rawValue: 16) }
    /// The whole collection after an edit.
    @inlinable static var newAfterEdit: Needs { Needs(rawValue: 32) }
    /// A linked path wants old values. Over an atomic property it remembers them, and must be given the result of an edit.
    @inlinable static var lastValue: Needs { Needs(rawValue: 64) }

    fileprivate init(of interest: Interest) {
      self = interest.contains(.prior) ? .prior : []
      if interest.contains(.link) {
        formUnion(interest.contains(.old) ? [.links, .lastValue] : .links)
        return
      }
      formUnion(interest.contains(.old) ? [.directDelivery, .old] : .directDelivery)
      if interest.contains(.wholeValues) {
        formUnion(interest.contains(.old) ? [.oldBeforeEdit, .newAfterEdit] : .newAfterEdit)
      }
    }
  }

  /// Counts the writes. A path that recorded one version is out of date at another.
  @usableFromInline let version: Atomic<UInt> = Atomic(0)
  /// When `countWrite` last ran, by the writing thread's clock.
  @usableFromInline let lastStoreTick: Atomic<UInt> = Atomic(0)
  /// Whether a change is open, so that paths over the property must not be read yet.
  @usableFromInline @exclusivity(unchecked) var isChanging: Bool = false
  @usableFromInline let isAtomic: Bool

  @usableFromInline let rawNeeds: Atomic<UInt8> = Atomic(0)
  @usableFromInline let newestDirectID: Atomic<Subscription.ID> = Atomic(0)
  /// How many observers have each bit of `Needs`.
  @exclusivity(unchecked) private var counts: SIMD8<Int32> = .zero

  init(isAtomic: Bool) {
    self.isAtomic = isAtomic
  }

  /// Empty if nobody observes. Sequentially consistent, like `version` for atomic properties: of a writer and a path
  /// that attaches at the same moment, at least one sees the other.
  @inlinable var needs: Needs { Needs(rawValue: rawNeeds.load(ordering: .sequentiallyConsistent)) }

  /// The direct observers that are attached now, and none that attaches later.
  @inlinable var audience: Range<Subscription.ID> { 0..<newestDirectID.load(ordering: .relaxed) &+ 1 }

  /// For properties that one thread writes at a time, which saves a locked instruction.
  @inlinable
  func countWrite() {
    version.store(version.load(ordering: .relaxed) &+ 1, ordering: .relaxed)
    lastStoreTick.store(Scheduler.withCurrent { $0.nextTick() }, ordering: .relaxed)
  }

  override func tally(_ subscription: Subscription, by delta: Int32) {
    let own = Needs(of: subscription.interest)
    if own.contains(.directDelivery), subscription.id > newestDirectID.load(ordering: .relaxed) {
      newestDirectID.store(subscription.id, ordering: .relaxed)
    }
    var combined: UInt8 = rawNeeds.load(ordering: .relaxed) | own.rawValue
    // Through memory, since indexing the vector itself copies all of it, which was a third of subscribing.
    withUnsafeMutableBytes(of: &counts) { bytes in
      let counts: UnsafeMutableBufferPointer<Int32> = bytes.assumingMemoryBound(to: Int32.self)
      for bit in counts.indices where own.rawValue & 1 &<< bit != 0 {
        counts[bit] += delta
        if counts[bit] == 0 { combined ^= 1 &<< bit }
      }
    }
    if isAtomic {
      rawNeeds.store(combined, ordering: .sequentiallyConsistent)
    } else {
      rawNeeds.store(combined, ordering: .relaxed)
    }
  }
}
