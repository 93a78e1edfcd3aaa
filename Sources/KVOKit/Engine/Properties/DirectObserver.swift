import Synchronization

/// A member of a ``Property``'s list of direct observers.
///
/// Being in the list counts as one running call, which keeps the handler alive. So a delivery needs no locked instruction
/// for each observer. The price is that an observer that another thread ends during a delivery is released after it.
@usableFromInline
class ListedObserver: Subscription, @unchecked Sendable {
  /// What the thread that has claimed the property's delivery is doing with this observer. No other may look.
  @usableFromInline
  enum Call: UInt8 {
    case none, running
    /// The handler has ended its own observation, and is to be released when it returns.
    case last
  }

  @usableFromInline @exclusivity(unchecked) final var call: Call = .none
  /// The property's lock guards this and `previous`.
  @exclusivity(unchecked) final var isListed: Bool = true
  @usableFromInline let next: Atomic<Unmanaged<ListedObserver>?> = Atomic(nil)
  /// That of the first observer is the last.
  @exclusivity(unchecked) final var previous: Unmanaged<ListedObserver>?
  /// Alive for as long as `isListed` is true.
  private let property: Unmanaged<Property>

  /// The caller must then add the observer to the property.
  @usableFromInline
  init(_ request: Request, of property: Property) {
    self.property = .passUnretained(property)
    super.init(request, isInCall: true)
  }

  // Swift 6.3's optimiser crashes on the `deinit` of a subclass with an `Atomic`, if it is copied into another module.
  @inline(never) @_semantics("optimize.no.crossmodule") deinit {}

  final var livingProperty: Property? { withAddressLock(property.toOpaque()) { isListed ? property.ifAlive() : nil } }

  /// Runs `action` on the observer's actor, after the calls that are on their way there. Returns false if there are none.
  func afterMovedCalls(_ action: @escaping () -> Void) -> Bool { false }

  private enum Removal {
    case done, leftToAnother
    /// The claimant keeps the observer until its delivery is over, but the handler is not running.
    case releaseHandler
  }

  final override func detach() {
    let removal: Removal = withAddressLock(property.toOpaque()) {
      guard exchange(&isListed, with: false) else { return .leftToAnother }
      return property.borrow(leave)
    }
    if removal != .leftToAnother { endCall() }
    if removal == .done { Unmanaged.passUnretained(self).release() }
  }

  private func leave(_ property: Property) -> Removal {
    property.unlink(self)
    let isOurDelivery: Bool = property.delivery.claimant == Scheduler.withCurrent { $0.id }
    guard property.delivery.deferIfClaimed(cleanUp(endingCall: !isOurDelivery)) else { return .done }
    guard isOurDelivery else { return .leftToAnother }
    if call == .none { return .releaseHandler }
    call = .last
    return .leftToAnother
  }

  private func cleanUp(endingCall: Bool) -> () -> Void {
    {
      if endingCall { self.endCall() }
      Unmanaged.passUnretained(self).release()
    }
  }

  final func propertyDidDie() {
    end()
    endCall()
    Unmanaged.passUnretained(self).release()
  }
}

/// An observer of one stored or atomic property.
@usableFromInline
class DirectObserver<Value>: ListedObserver, @unchecked Sendable {
  @usableFromInline @exclusivity(unchecked) final var handler: Callback<KeyValueChange<Value>>

  @inlinable
  init(_ request: Request, of property: Property, handler: @escaping (AnyObject, KeyValueChange<Value>) -> Void) {
    self.handler = Callback(handler)
    super.init(request, of: property)
  }

  @inlinable @inline(__always)
  final func receive(_ write: Write<Value>, from owner: AnyObject, on scheduler: Scheduler) {
    send(KeyValueChange(.stored, old: write.old, new: write.new, for: interest), from: owner, on: scheduler)
  }

  /// Only for whoever has claimed the property's delivery.
  @inlinable @inline(__always)
  final func send(_ change: KeyValueChange<Value>, from owner: AnyObject, on scheduler: Scheduler) {
    if hasEnded { return }
    let outer: Unmanaged<Subscription>? = exchange(&scheduler.runningHandler, with: .passUnretained(self))
    call = .running
    handler(owner, change)
    scheduler.runningHandler = outer
    if _slowPath(exchange(&call, with: .none) == .last) { endCall() }
  }

  @usableFromInline
  override func releaseHandler() {
    handler.release()
  }
}
