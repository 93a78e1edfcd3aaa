/// A read-only property that keeps the result of its formula until something that the formula read has changed.
///
/// ```swift
/// final class Order: KeyValueObservable {
///   @Observed var prices: [Int] = []
///   @Computed({ (order: Order) in order.prices.reduce(0, +) }) var total: Int
/// }
/// ```
///
/// A read always gives what the formula would give now. The formula runs only when the value is needed, and once for each
/// change however many read or observe it. A result that equals the last one is no change; objects are compared by
/// identity. The formula must depend on observable properties alone.
///
/// There are no prior notifications, because only the formula can tell whether the value changes. If the formula makes an
/// object and reads its cached properties, what those read stays an input after that object has died.
///
/// - Complexity: A read after no change is O(1), except that it asks each ``ObservedWeak`` input whether its target lives.
@propertyWrapper
public struct Computed<Owner: KeyValueObservable, Value>: DerivedWrapper {
  @usableFromInline var slot: Slot = Slot()
  @usableFromInline let evaluate: CachedNode.Evaluate
  @usableFromInline let site: CallSite

  /// Takes the formula, which may be a key path.
  @inlinable @inline(__always)
  public init(_ formula: @escaping (Owner) -> Value, fileID: String = #fileID, line: Int = #line) {
    self.init(at: CallSite(fileID, line)) { node, owner, recording in
      let result: Value = formula(unsafeDowncast(owner, to: Owner.self))
      unsafeDowncast(node, to: CachedValue<Value>.self).replaceValue(with: result, from: recording) {
        ValueKind.areSame($1, $2)
      }
    }
  }

  /// Takes the formula of an `Equatable` value, which may be a key path.
  @inlinable @inline(__always)
  public init(_ formula: @escaping (Owner) -> Value, fileID: String = #fileID, line: Int = #line)
  where Value: Equatable {
    self.init(at: CallSite(fileID, line)) { node, owner, recording in
      let result: Value = formula(unsafeDowncast(owner, to: Owner.self))
      unsafeDowncast(node, to: CachedValue<Value>.self).replaceValue(with: result, from: recording) {
        $0.areSame($1, $2)
      }
    }
  }

  @inlinable @inline(__always)
  init(at site: CallSite, evaluate: @escaping CachedNode.Evaluate) {
    (self.site, self.evaluate) = (site, evaluate)
    noteDeclaration()
  }

  /// Unavailable: the wrapper works only in a class.
  @available(*, unavailable, message: "@Computed works only in the KeyValueObservable class that its formula takes")
  public var wrappedValue: Value { fatalError() }

  /// Not API. The compiler routes the property's getter through here.
  @inlinable
  public static subscript(
    _enclosingInstance owner: Owner, wrapped wrapped: KeyPath<Owner, Value>,
    storage storage: ReferenceWritableKeyPath<Owner, Self>
  ) -> Value {
    @inline(__always) get { read(addressOfField(storage, in: owner), in: owner) { wrapped } }
  }

  @inlinable
  func makeNode(at slot: UnsafeMutableRawPointer, in owner: Owner, _ descriptor: PropertyDescriptor) -> CachedValue<
    Value
  > {
    CachedValue(at: slot, in: owner, descriptor, declaredAt: site, evaluate: evaluate)
  }
}
