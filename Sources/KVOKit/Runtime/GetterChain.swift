import CKVOKit

/// The getters of a short key path that only passes from object to object.
///
/// The standard library takes about 100 ns for each step of a key path, mostly in looking up type metadata, which would be
/// most of the cost of a derived change. This calls the same getters directly. It holds only where they lie in the key
/// path, so that it fits in a register, and each method must be given that key path.
///
/// A chain is made only in ``RuntimeMode/direct``.
@usableFromInline
struct GetterChain {
  @usableFromInline
  enum Outcome {
    case complete
    /// The result is an optional, of which only the payload is there.
    case needsWrapping
    case metNil
  }

  /// A byte for each step, the last one lowest.
  private var positions: UInt32 = 0
  private var wrapsResult: Bool = false
  private var isAfterGetter: Bool = false

  init() {}

  /// Returns false if the component does not fit in such a chain.
  mutating func append(_ component: RuntimeLayout.Component) -> Bool {
    // A link must be one word, so it is unwrapped at most once. And only the end of the path may be wrapped.
    let followsGetter: Bool = exchange(&isAfterGetter, with: false)
    switch component {
    case .accessor(let accessor):
      guard positions >> 24 == 0, !wrapsResult, accessor.getterPosition <= 0xFF, accessor.argumentWitnesses == nil,
        accessor.isOnObject
      else { return false }
      (positions, isAfterGetter) = (positions << 8 | UInt32(accessor.getterPosition), true)
    case .optionalChain where followsGetter: break
    case .optionalWrap where followsGetter: wrapsResult = true
    default: return false
    }
    return true
  }

  /// The object that the last getter is called on.
  func lastObject(of keyPath: Unmanaged<AnyKeyPath>, from root: AnyObject) -> AnyObject? {
    var links = GetterChain()
    links.positions = positions >> 8
    return links.positions == 0 ? root : links.read(keyPath, from: root) as AnyObject?
  }

  /// The value of the path. `root` and `Value` must be of the key path's own types.
  @inlinable @inline(__always)
  func read<Value>(_ keyPath: Unmanaged<AnyKeyPath>, from root: AnyObject) -> Value {
    withUnsafeTemporaryAllocation(of: Value.self, capacity: 1) { buffer in
      let result: UnsafeMutablePointer<Value> = buffer.baseAddress.unsafelyUnwrapped
      let outcome: Outcome = callGetters(of: keyPath, from: root, into: result)
      if outcome != .complete {
        (Value.self as! any OptionalLayout.Type).complete(at: result, hasPayload: outcome == .needsWrapping)
      }
      return result.move()
    }
  }

  /// Only for a writable key path of one step. `value` and `root` must be of its own types.
  @usableFromInline
  func callSetter(of keyPath: Unmanaged<AnyKeyPath>, on root: AnyObject, with value: UnsafeRawPointer) {
    var base: Unmanaged<AnyObject> = .passUnretained(root)
    kvo_call_setter(RuntimeLayout.function(at: Int(positions) + 1, in: keyPath), value, &base)
    _fixLifetime(root)
  }

  @usableFromInline
  func callGetters(of keyPath: Unmanaged<AnyKeyPath>, from root: AnyObject, into result: UnsafeMutableRawPointer)
    -> Outcome
  {
    defer { _fixLifetime(root) }
    var object: Unmanaged<AnyObject> = .passUnretained(root)
    var isOwned: Bool = false
    func call(_ position: UInt32, into result: UnsafeMutableRawPointer) {
      var base: Unmanaged<AnyObject> = object
      kvo_call_getter(RuntimeLayout.function(at: Int(position & 0xFF), in: keyPath), &base, result)
      if exchange(&isOwned, with: true) { object.release() }
    }

    var shift: Int = (31 &- positions.leadingZeroBitCount) & ~7
    while shift > 0 {
      var next: Unmanaged<AnyObject>?
      call(positions &>> shift, into: &next)
      guard let next else { return .metNil }
      (object, shift) = (next, shift &- 8)
    }
    call(positions, into: result)
    return wrapsResult ? .needsWrapping : .complete
  }
}
