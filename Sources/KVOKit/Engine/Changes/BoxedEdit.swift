/// An edit on its way through code that does not know the type of the collection.
///
/// It is a class, since each copy of an `Edit<Any>` costs as much as ten writes.
@usableFromInline
final class BoxedEdit {
  @usableFromInline let edit: Edit<Any>

  @inlinable @inline(__always)
  init<Value>(_ edit: Edit<Value>) {
    self.edit = edit.erased
  }
}

/// A collection for which several edits can be told as one.
protocol CombiningEdits {
  /// The edit that has the same result as all of these, one after the other.
  static func combining(_ edits: [Edit<Self>]) -> Edit<Self>
}

extension [BoxedEdit] {
  /// The notifications that these edits make for an observer.
  func notifications(for interest: Interest) -> [BoxedEdit] {
    if interest.contains(.wholeEdits) { return count > 1 ? combined : self }
    guard contains(where: { $0.edit.splice != nil }) else { return self }
    return reduce(into: []) { steps, box in box.edit.forEachStep { steps.append(BoxedEdit($0)) } }
  }

  private var combined: [BoxedEdit] {
    func combine<Edited: CombiningEdits>(_: Edited) -> BoxedEdit {
      BoxedEdit(Edited.combining(map { $0.edit.typed() }))
    }
    guard let elements = (self[0].edit.newValue ?? self[0].edit.oldValue) as? any CombiningEdits else { return self }
    return [combine(elements)]
  }
}
