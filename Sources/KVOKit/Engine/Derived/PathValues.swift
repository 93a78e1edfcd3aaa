/// What a ``DerivedObserver`` asks of the half of it that knows the type of the value.
@usableFromInline
enum PathStep {
  case readOld
  case readNew
  case forgetNew
  /// Hands the values to the handler and forgets them, unless the latest is to be remembered as the next old value.
  case send(ChangePhase, remembering: Bool)
  /// The same without calling the handler.
  case skip(remembering: Bool)
  case sendEdit(ErasedChange)
  case remember(ErasedChange)
}

/// The values of a derived path, between being read and being sent.
///
/// Swift never specialises a virtual method, and unspecialised code looks up type metadata at every turn, which made a
/// derived change ten times slower. So the observer is not generic, and reaches `perform` through a specialised closure.
@usableFromInline
final class PathValues<Value> {
  @usableFromInline let path: Path<Value>
  @usableFromInline let handler: (AnyObject, KeyValueChange<Value>) -> Void
  @usableFromInline let interest: Interest
  @usableFromInline @exclusivity(unchecked) var old: Value?
  @usableFromInline @exclusivity(unchecked) var new: Value?

  @inlinable
  init(
    _ value: Value?, of path: Path<Value>, _ interest: Interest,
    handler: @escaping (AnyObject, KeyValueChange<Value>) -> Void
  ) {
    self.path = path
    self.handler = handler
    self.interest = interest
    new = value
  }

  @inlinable
  func perform(_ step: PathStep, root: AnyObject) {
    switch step {
    case .readOld:
      old = path.value(from: root)
    case .readNew:
      new = path.value(from: root)
    case .forgetNew:
      new = nil
    case .send(let phase, let remembering):
      handler(root, take(phase, remembering: remembering))
    case .skip(let remembering):
      _ = take(.stored, remembering: remembering)
    case .sendEdit(let edit):
      handler(root, edit.change.map { $0 as? Value }.trimmed(to: interest))
    case .remember(let whole):
      old = whole.change.newValue.flatMap { $0 as? Value }
    }
  }

  @inlinable @inline(__always)
  func take(_ phase: ChangePhase, remembering: Bool) -> KeyValueChange<Value> {
    let (before, after): (Value?, Value?) = (old.take(), new.take())
    if remembering { old = after ?? before }
    return KeyValueChange(phase, old: before, new: after, for: interest)
  }
}
