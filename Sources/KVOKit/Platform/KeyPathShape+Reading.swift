import CKVOKit

// The standard library takes about 100 ns for each step of a key path, most of it in looking up type metadata, and that
// was most of the cost of a derived change. So the commonest paths, which only pass from object to object, are followed
// here by calling the same getters directly.

extension KeyPathShape {
  /// The value of the path. `root` and `Value` must be of the key path's own types.
  ///
  /// - Parameter fallback: Reads the path through the standard library.
  @inlinable @inline(__always)
  package func read<Value>(from root: AnyObject, else fallback: (AnyObject) -> Value) -> Value {
    guard isChainOfGetters else { return fallback(root) }
    return withUnsafeTemporaryAllocation(of: Value.self, capacity: 1) { buffer in
      let result: UnsafeMutablePointer<Value> = buffer.baseAddress.unsafelyUnwrapped
      let outcome: Outcome = callGetters(from: root, into: result)
      if outcome != .complete {
        (Value.self as! any OptionalLayout.Type).complete(at: result, hasPayload: outcome == .needsWrapping)
      }
      return result.move()
    }
  }

  @usableFromInline
  enum Outcome {
    case complete
    /// The result is an optional, of which only the payload is there.
    case needsWrapping
    case metNil
  }

  @usableFromInline
  func callGetters(from root: AnyObject, into result: UnsafeMutableRawPointer) -> Outcome {
    var object: Unmanaged<AnyObject>? = .passUnretained(root)
    var isOwned: Bool = false
    var pending: UnsafeRawPointer?
    var outcome: Outcome = .complete

    // Only the step after a getter tells whether it was the last, so each is called one step late.
    RuntimeLayout.forEachComponent(of: keyPath) { component in
      switch component {
      case .accessor(_, let getter, _):
        if let link: UnsafeRawPointer = exchange(&pending, with: getter), var base: Unmanaged<AnyObject> = object {
          kvo_call_getter(link, &base, &object)
          if exchange(&isOwned, with: true) { base.release() }
        }
      case .optionalWrap:
        outcome = .needsWrapping
      case .optionalChain, .other:
        break
      }
    }
    defer { extendLifetime(root) }
    guard let getter: UnsafeRawPointer = pending, var base: Unmanaged<AnyObject> = object else { return .metNil }
    kvo_call_getter(getter, &base, result)
    if isOwned { base.release() }
    return outcome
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
