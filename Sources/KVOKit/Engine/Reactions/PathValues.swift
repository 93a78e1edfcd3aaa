/// What a ``PathObserver`` asks of the half of it that knows the type of the value.
@usableFromInline
enum PathStep {
  case readOld
  case readNew
  /// These two do the same without calling a getter.
  case takeOld(StoredEnd)
  case takeNew(StoredEnd)
  case forgetNew
  /// Hands the values to the handler, if there is a phase, and forgets them. With `remembering`, the latest one is kept as
  /// the next old value.
  case finish(ChangePhase?, remembering: Bool)
  case sendEdit(BoxedEdit)
  indirect case remember(Any)
}

/// The values of a path, between being read and being sent.
///
/// Swift never specialises a virtual method, and unspecialised code looks up type metadata at every turn, which made a
/// path's change ten times slower. So the observer is not generic, and reaches `perform` through a specialised closure.
@usableFromInline
final class PathValues<Value> {
  @usableFromInline let reader: PathReading<Value>
  @usableFromInline let handler: (AnyObject, KeyValueChange<Value>) -> Void
  @usableFromInline let interest: Interest
  @usableFromInline @exclusivity(unchecked) var old: Value?
  @usableFromInline @exclusivity(unchecked) var new: Value?

  @inlinable
  init(
    _ value: Value?, of reader: PathReading<Value>, _ interest: Interest,
    handler: @escaping (AnyObject, KeyValueChange<Value>) -> Void
  ) {
    self.reader = reader
    self.handler = handler
    self.interest = interest
    new = value
  }

  @inlinable
  func perform(_ step: PathStep, root: AnyObject) {
    switch step {
    case .readOld:
      old = reader.value(from: root)
    case .readNew:
      new = reader.value(from: root)
    case .takeOld(let end):
      old = .some(end.value())
    case .takeNew(let end):
      new = .some(end.value())
    case .forgetNew:
      new = nil
    case .finish(let phase, let remembering):
      let (before, after): (Value?, Value?) = (old.take(), new.take())
      if remembering { old = after ?? before }
      if let phase { handler(root, KeyValueChange(phase, old: before, new: after, for: interest)) }
    case .sendEdit(let box):
      handler(root, box.edit.map { $0 as? Value }.trimmed(to: interest))
    case .remember(let whole):
      old = whole as? Value
    }
  }

  /// Reads and finishes in one step, for a ``CachedValueObserver``. The value must be clean.
  @inlinable @inline(__always)
  func sendValue(of cache: Unmanaged<CachedNode>, from root: AnyObject) {
    let after: Value = cache.assuming(CachedValue<Value>.self).borrow { $0.value.unsafelyUnwrapped }
    handler(root, KeyValueChange(old: interest.contains(.old) ? exchange(&old, with: after) : nil, new: after))
  }
}

/// How to get from an observed object to the observed value.
@usableFromInline
struct PathReading<Value> {
  /// Nil if the path is not one key path.
  @usableFromInline let shape: KeyPathShape?
  @usableFromInline let read: (AnyObject) -> Value

  @inlinable
  init(shape: KeyPathShape?, read: @escaping (AnyObject) -> Value) {
    (self.shape, self.read) = (shape, read)
  }

  @inlinable @inline(__always)
  func value(from root: AnyObject) -> Value {
    // Not `KeyPathShape.read`, since unwrapping the shape would retain its key path for each read.
    guard let getters: GetterChain = shape?.getters else { return read(root) }
    return getters.read(.passUnretained(shape.unsafelyUnwrapped.keyPath), from: root)
  }
}
