/// The change of a property that is set as a whole.
final class ValueDelta: Delta {
  private(set) var old: KeptValue
  private(set) var new: KeptValue
  private var keep: (Any) -> KeptValue

  let size: Int = 1

  convenience init(_ setting: Edit<Any>, keeping keep: @escaping (Any) -> KeptValue) {
    self.init(old: keep(setting.oldValue ?? ()), new: keep(setting.newValue ?? ()), keeping: keep)
  }

  private init(old: KeptValue, new: KeptValue, keeping keep: @escaping (Any) -> KeptValue) {
    (self.old, self.new, self.keep) = (old, new, keep)
  }

  var footprint: Footprint { Footprint(from: old, to: new) }

  func leaveOutEdits(before later: any Delta) {
    if let later = later as? ValueDelta { old = old.adoptingEdits(from: new, to: later.old) }
  }

  func append(_ later: any Delta) {
    if let later = later as? ValueDelta { (new, keep) = (later.new, later.keep) }
  }

  func cancelOut() -> Bool {
    old.isSame(as: new)
  }

  func reversal(from current: Any, _ referee: Referee) -> Reversal? {
    var value: Any = old.value
    // A text has no parts to merge, and reading its other version would be as much work again.
    if !(value is String) {
      guard let merged: Any = ValueMerge(target: value, left: new.value, current: current).result(referee) else {
        return nil
      }
      value = merged
    }
    return Reversal(change: Edit(old: nil, new: .some(value))) { [keep] in
      ValueDelta(Edit(old: .some(current), new: .some(value)), keeping: keep)
    }
  }
}
