import CKVOKit

/// The getters of a short key path that only passes from object to object.
///
/// The standard library takes about 100 ns for each step of a key path, mostly in looking up type metadata, which would be
/// most of the cost of a derived change. This calls the same getters directly.
@usableFromInline
struct GetterChain {
  @usableFromInline
  enum Outcome {
    case complete
    /// The result is an optional, of which only the payload is there.
    case needsWrapping
    case metNil
  }

  private typealias Getters = (UnsafeRawPointer?, UnsafeRawPointer?, UnsafeRawPointer?, UnsafeRawPointer?)

  /// The last step comes first.
  private var getters: Getters = (nil, nil, nil, nil)
  private var wrapsResult: Bool = false
  private var isAfterGetter: Bool = false

  init() {}

  private init(getters: Getters) {
    self.getters = getters
  }

  /// Returns false if the component does not fit in such a chain.
  mutating func append(_ component: RuntimeLayout.Component) -> Bool {
    // A link must be one word, so it is unwrapped at most once. And only the end of the path may be wrapped.
    let followsGetter: Bool = exchange(&isAfterGetter, with: false)
    switch component {
    case .accessor(_, let getter?, isOnObject: true) where getters.3 == nil && !wrapsResult:
      (getters, isAfterGetter) = ((getter, getters.0, getters.1, getters.2), true)
    case .optionalChain where followsGetter: break
    case .optionalWrap where followsGetter: wrapsResult = true
    default: return false
    }
    return true
  }

  /// The object that the last getter is called on.
  func lastObject(from root: AnyObject) -> AnyObject? {
    let links = GetterChain(getters: (getters.1, getters.2, getters.3, nil))
    return getters.1 == nil ? root : links.read(from: root) as AnyObject?
  }

  /// The value of the path. `root` and `Value` must be of the key path's own types.
  @inlinable @inline(__always)
  func read<Value>(from root: AnyObject) -> Value {
    withUnsafeTemporaryAllocation(of: Value.self, capacity: 1) { buffer in
      let result: UnsafeMutablePointer<Value> = buffer.baseAddress.unsafelyUnwrapped
      let outcome: Outcome = callGetters(from: root, into: result)
      if outcome != .complete {
        (Value.self as! any OptionalLayout.Type).complete(at: result, hasPayload: outcome == .needsWrapping)
      }
      return result.move()
    }
  }

  @usableFromInline
  func callGetters(from root: AnyObject, into result: UnsafeMutableRawPointer) -> Outcome {
    defer { extendLifetime(root) }
    var object: Unmanaged<AnyObject>? = .passUnretained(root)
    var isOwned: Bool = false
    func call(_ getter: UnsafeRawPointer?, into result: UnsafeMutableRawPointer) -> Bool {
      guard let getter, var base: Unmanaged<AnyObject> = object else { return false }
      kvo_call_getter(getter, &base, result)
      if exchange(&isOwned, with: true) { base.release() }
      return true
    }
    func follow(_ link: UnsafeRawPointer?) {
      var next: Unmanaged<AnyObject>?
      if call(link, into: &next) { object = next }
    }

    follow(getters.3)
    follow(getters.2)
    follow(getters.1)
    return !call(getters.0, into: result) ? .metNil : wrapsResult ? .needsWrapping : .complete
  }
}

@usableFromInline
protocol OptionalLayout {
  static func complete(at address: UnsafeMutableRawPointer, hasPayload: Bool)
}

extension Optional: OptionalLayout {
  @inlinable
  static func complete(at address: UnsafeMutableRawPointer, hasPayload: Bool) {
    let value: Wrapped? = hasPayload ? .some(address.assumingMemoryBound(to: Wrapped.self).move()) : .none
    address.initializeMemory(as: Self.self, to: value)
  }
}
