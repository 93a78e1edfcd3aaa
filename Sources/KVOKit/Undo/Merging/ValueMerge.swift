/// Takes back a step's change of a value that someone else may have changed since.
///
/// A single value simply gets its former value. Collections and tuples are merged, and so is a struct that is
/// ``MergeableByProperty``, or leads to objects or to elements with an id. Any other struct may have rules between its
/// properties, which mixing two values would break. The runtime does not even tell which of them are private.
struct ValueMerge {
  /// The value before the step.
  let target: Any
  /// The value that the step left.
  let left: Any
  let current: Any

  /// Nil if the value must stay as it is.
  func result(_ referee: Referee) -> Any? {
    if referee.hasRevisions || !areSame(left, current), let merge: (Referee) -> Any? = mergeOfParts {
      return merge(referee).flatMap { areSame($0, current) ? nil : .some($0) }
    }
    return referee.permits(.slot, taking: current, expected: left, putting: target) ? .some(target) : nil
  }

  private var mergeOfParts: ((Referee) -> Any?)? {
    let type: Any.Type = type(of: current)
    guard Swift.type(of: left) == type, Swift.type(of: target) == type else { return nil }
    if let collection = type as? any MergeableCollection.Type { return { mergeElements(of: collection, $0) } }
    if let payload = Payload(of: current) { return mergeOfPayloads(payload) }
    let layout: ValueLayout = .of(type)
    return layout.isMergedByField ? { mergeFields(layout, $0) } : nil
  }

  private func mergeOfPayloads(_ payload: Payload) -> ((Referee) -> Any?)? {
    switch (Payload(of: target), Payload(of: left), payload) {
    case (.some(let old, let oldCase, _)?, .some(let new, let newCase, _)?, .some(let now, let name, let rewrap)):
      guard oldCase == name, newCase == name else { return nil }
      return ValueMerge(target: old, left: new, current: now).mergeOfParts.map { merge in { merge($0).map(rewrap) } }
    case (.blank?, .some?, .some):
      return ValueMerge(keepingAdditionsTo: left, in: current)?.mergeOfParts
    case (.some?, .blank?, .some):
      // They have begun a new collection where the step left none.
      return Self.emptied(current).flatMap { ValueMerge(target: target, left: $0, current: current).mergeOfParts }
    case (.some?, .some?, .blank) where Self.emptied(left) != nil:
      // They have removed the collection, and all that was in it.
      return { referee in
        referee.noteFailure(.element, taking: left, putting: target)
        return nil
      }
    default:
      return nil
    }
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
      func value(in whole: Any) -> Any { part.value(of: field, in: whole) }
      let merge = ValueMerge(target: value(in: target), left: value(in: left), current: value(in: current))
      guard !areSame(merge.target, merge.left), let merged: Any = merge.result(referee) else { continue }
      result = layout.replacing(field, in: result ?? current, with: merged)
    }
    return result
  }
}

extension ValueMerge {
  /// For a collection that the step brought into being. Nil unless others have added to it, so that it must stay.
  init?(keepingAdditionsTo left: Any, in current: Any) {
    guard !areSame(left, current), let empty: Any = Self.emptied(left) else { return nil }
    self.init(target: empty, left: left, current: current)
    let rest: Any = result(Referee(isNeeded: false)) ?? current
    guard let nothing: Any = Self.emptied(rest), !areSame(rest, nothing) else { return nil }
  }

  /// Nil unless the value is a collection, which may be inside optionals and enums.
  private static func emptied(_ value: Any) -> Any? {
    if let collection = type(of: value) as? any MergeableCollection.Type { return collection.init() }
    guard case .some(let content, _, let rewrap)? = Payload(of: value) else { return nil }
    return emptied(content).map(rewrap)
  }
}

extension KeptValue {
  /// This value from before a step, with the edits by which others turned what the step left into what it found later.
  /// That is what an undo would have given just then.
  func adoptingEdits(from left: KeptValue, to found: KeptValue) -> KeptValue {
    guard case .whole(let target) = self, case .whole(let left) = left, case .whole(let current) = found,
      !areSame(left, current)
    else { return self }
    let (merge, referee): (ValueMerge, Referee) = (
      ValueMerge(target: target, left: left, current: current), Referee(isNeeded: true)
    )
    // All that the referee hears of is in this one value, so it does not matter which property that is.
    referee.rehearsing = (PropertyID(owner: ObjectIdentifier(referee), offset: 0), isInDocument: true)
    var result: Any?
    repeat {
      referee.beginRehearsal()
      result = merge.result(referee)
    } while referee.forbidHalfMoves(mayReturn: { _, _ in true })
    return .whole(result ?? current)
  }
}

extension ValueLayout {
  fileprivate var isMergedByField: Bool {
    guard case .record = shape, fields.allSatisfy(\.field.isStrong) else { return false }
    return type is any MergeableByProperty.Type || isTuple || isRecordOfMovables
  }

  /// The name of a struct that is nested in an extension may begin with a bracket too.
  private var isTuple: Bool { _typeName(type).hasPrefix("(") && _typeName(type).hasSuffix(")") }

  /// Whether it is a struct that leads to objects or to elements with an id.
  private var isRecordOfMovables: Bool {
    guard case .record = shape, !(type is any Collection.Type), fields.allSatisfy(\.field.isStrong) else {
      return false
    }
    return mayHoldObjects
      || fields.contains { _, layout in
        guard case .container(let container) = layout?.shape else { return layout?.isRecordOfMovables == true }
        return container.elementTypes.contains { $0 is any Identifiable.Type }
      }
  }

  /// A copy of one property of a struct or a tuple. This is the layout of the property.
  func value(of field: ClassField, in whole: Any) -> Any {
    ValueLayout.unboxing(whole) { load(from: $1 + field.offset) }
  }

  func replacing(_ field: ClassField, in whole: Any, with part: Any) -> Any {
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
