/// Which parts of a value a step has changed. It keeps typing in one field from being coalesced with typing in another.
enum Footprint {
  /// The value has no parts, or elements have been inserted, removed or moved.
  case whole
  /// By the offset of a struct's property, or the number or hash of an element. A key itself might keep the root alive.
  case parts([Int: Footprint])

  /// What is nested deeper counts as one field, so that no value needs a deep stack.
  private static let maximumDepth: Int = 16

  init(from old: KeptValue, to new: KeptValue) {
    if case .text = new { self = .whole } else { self.init(from: old.value, to: new.value, depth: 0) }
  }

  fileprivate init(from old: Any, to new: Any, depth: Int) {
    let type: Any.Type = type(of: new)
    self = .whole
    guard type != String.self, type == Swift.type(of: old), depth < Self.maximumDepth else { return }
    let layout: ValueLayout = .of(type)
    if type is any Collection.Type {
      if let collection = old as? any CollectionOfFields { self = collection.footprint(to: new, depth: depth + 1) }
    } else if case .record = layout.shape {
      var parts: [Int: Footprint] = [:]
      for case (let field, let part?) in layout.fields {
        let (before, after): (Any, Any) = (part.value(of: field, in: old), part.value(of: field, in: new))
        if !areSame(before, after) { parts[field.offset] = Footprint(from: before, to: after, depth: depth + 1) }
      }
      self = .parts(parts)
    } else if case .some(let before, let oldCase, _)? = Payload(of: old),
      case .some(let after, oldCase, _)? = Payload(of: new)
    {
      self.init(from: before, to: after, depth: depth + 1)
    }
  }

  /// Whether a later change stays within the parts that this one changed.
  func includes(_ later: @autoclosure () -> Footprint) -> Bool {
    guard case .parts(let own) = self, case .parts(let others) = later() else { return true }
    return others.allSatisfy { key, part in own[key]?.includes(part) == true }
  }
}

private protocol CollectionOfFields {
  func footprint(to new: Any, depth: Int) -> Footprint
}

extension Array: CollectionOfFields {
  fileprivate func footprint(to new: Any, depth: Int) -> Footprint {
    let difference = ArrayDifference(Edit(old: self, new: new as? Self))
    guard difference.removed.isEmpty, difference.inserted.isEmpty else { return .whole }
    var parts: [Int: Footprint] = [:]
    for (index, old, new) in difference.edited {
      let key = ElementKey(of: old)
      parts[key.isUnique ? key.hashValue : index] = Footprint(from: old, to: new, depth: depth)
    }
    return .parts(parts)
  }
}

extension Dictionary: CollectionOfFields {
  fileprivate func footprint(to new: Any, depth: Int) -> Footprint {
    var parts: [Int: Footprint] = [:]
    for (old, new) in differences(to: new as! Self) {
      guard let key: Key = (old ?? new)?.key else { continue }
      parts[key.hashValue] = Footprint(from: old?.value as Any, to: new?.value as Any, depth: depth)
    }
    return .parts(parts)
  }
}
