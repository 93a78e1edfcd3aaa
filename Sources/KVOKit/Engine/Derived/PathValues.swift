/// What a ``DerivedObserver`` asks of the half of it that knows the type of the value.
@usableFromInline
enum PathStep {
  case readOld
  case readNew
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
  @usableFromInline let read: (AnyObject) -> Value
  @usableFromInline let handler: (AnyObject, KeyValueChange<Value>) -> Void
  @usableFromInline let interest: Interest
  @usableFromInline @exclusivity(unchecked) var old: Value?
  @usableFromInline @exclusivity(unchecked) var new: Value?

  @inlinable
  init(
    _ value: Value?, _ interest: Interest, read: @escaping (AnyObject) -> Value,
    handler: @escaping (AnyObject, KeyValueChange<Value>) -> Void
  ) {
    self.read = read
    self.handler = handler
    self.interest = interest
    new = value
  }

  @inlinable
  func perform(_ step: PathStep, root: AnyObject) {
    switch step {
    case .readOld:
      old = read(root)
    case .readNew:
      new = read(root)
    case .send(let phase, let remembering):
      handler(root, take(phase, remembering: remembering).trimmed(to: interest))
    case .skip(let remembering):
      _ = take(.stored, remembering: remembering)
    case .sendEdit(let edit):
      handler(root, edit.change.map { $0 as? Value }.trimmed(to: interest))
    case .remember(let whole):
      old = whole.change.newValue.flatMap { $0 as? Value }
    }
  }

  @inlinable
  func take(_ phase: ChangePhase, remembering: Bool) -> KeyValueChange<Value> {
    let change = KeyValueChange(phase: phase, old: old.take(), new: new.take())
    if remembering { old = change.newValue ?? change.oldValue }
    return change
  }
}
