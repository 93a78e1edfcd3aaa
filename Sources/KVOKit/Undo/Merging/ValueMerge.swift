/// Takes back a step's change of a value that someone else may have changed since.
///
/// A single value simply gets its former value. Collections are merged, and so is a struct that leads to objects or to
/// elements with an id. Any other struct may have rules between its properties, which mixing two values would break.
struct ValueMerge {
  /// The value before the step.
  let target: Any
  /// The value that the step left.
  let left: Any
  let current: Any

  /// Nil if the value must stay as it is.
  func result(_ referee: Referee) -> Any? {
    if let merge: (Referee) -> Any? = mergeOfParts, !areSame(left, current) {
      return merge(referee).flatMap { areSame($0, current) ? nil : .some($0) }
    }
    return referee.permits(.slot, taking: current, expected: left, putting: target) ? .some(target) : nil
  }

  private var mergeOfParts: ((Referee) -> Any?)? {
    let type: Any.Type = type(of: current)
    guard Swift.type(of: left) == type, Swift.type(of: target) == type else { return nil }
    if let collection = type as? any MergeableCollection.Type { return { mergeElements(of: collection, $0) } }
    if let optional = current as? any Unwrappable { return optional.unwrapping(self)?.mergeOfParts }
    let layout: ValueLayout = .of(type)
    return layout.isMergedByField ? { mergeFields(layout, $0) } : nil
  }

  /// Acts out what has happened, as if the collection had been a property.
  private func mergeElements(of collection: any MergeableCollection.Type, _ referee: Referee) -> Any? {
    let track: Track = collection.makeTrack(root: nil)
    let delta: any Delta = track.record(Edit(old: target, new: left))
    track.noteOthers(Edit(old: left, new: current))
    return delta.reversal(from: current, referee)?.change.newValue
  }

  private func mergeFields(_ layout: ValueLayout, _ referee: Referee) -> Any? {
    var result: Any?
    for case (let field, let part?) in layout.fields {
      func value(in whole: Any) -> Any { ValueLayout.unboxing(whole) { part.load(from: $1 + field.offset) } }
      let merge = ValueMerge(target: value(in: target), left: value(in: left), current: value(in: current))
      guard !areSame(merge.target, merge.left), let merged: Any = merge.result(referee) else { continue }
      result = layout.replacing(field, in: result ?? current, with: merged)
    }
    return result
  }
}

private protocol Unwrappable {
  /// Nil if one of the three values is.
  func unwrapping(_ merge: ValueMerge) -> ValueMerge?
}

extension Optional: Unwrappable {
  fileprivate func unwrapping(_ merge: ValueMerge) -> ValueMerge? {
    guard let current: Wrapped = self, let target: Wrapped = merge.target as! Self,
      let left: Wrapped = merge.left as! Self
    else { return nil }
    return ValueMerge(target: target, left: left, current: current)
  }
}

extension ValueLayout {
  fileprivate var isMergedByField: Bool {
    guard case .record = shape, !(type is any Collection.Type), fields.allSatisfy(\.field.isStrong) else {
      return false
    }
    return mayHoldObjects
      || fields.contains { _, layout in
        guard case .container(let container) = layout?.shape else { return layout?.isMergedByField == true }
        return container.elementTypes.contains { $0 is any Identifiable.Type }
      }
  }

  fileprivate func replacing(_ field: ClassField, in whole: Any, with part: Any) -> Any {
    func replace<Whole>(in _: Whole.Type) -> Any {
      var copy: Whole = whole as! Whole
      withUnsafeMutablePointer(to: &copy) { address in
        func assign<Part>(_: Part.Type) {
          (UnsafeMutableRawPointer(address) + field.offset).assumingMemoryBound(to: Part.self).pointee = part as! Part
        }
        _openExistential(field.type, do: assign)
      }
      return copy
    }
    return _openExistential(type, do: replace)
  }
}
