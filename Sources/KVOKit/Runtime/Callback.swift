/// A closure that can be released early.
///
/// Calling a closure in a `var` retains and releases it, which costs as much as all the rest of a delivery to one
/// observer. A noncopyable one can only be borrowed, and `Subscription.beginCall` is what keeps it alive meanwhile.
@usableFromInline
struct Callback<Argument>: ~Copyable {
  @usableFromInline var closure: ((AnyObject, Argument) -> Void)?

  @inlinable
  init(_ closure: @escaping (AnyObject, Argument) -> Void) {
    self.closure = closure
  }

  @inlinable @inline(__always)
  borrowing func callAsFunction(_ object: AnyObject, _ argument: Argument) {
    closure?(object, argument)
  }

  @inline(__always)
  mutating func release() {
    closure = nil
  }
}
