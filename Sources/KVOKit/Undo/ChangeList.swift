/// The changes that lead one property from one value to another. It has at most one setting, since two settings make
/// whatever lies between them irrelevant in both directions.
struct ChangeList {
  private(set) var changes: [Edit<Any>] = []
  private var settingIndex: Int?

  /// The changes that have to be made. Those before a setting are needed only on the way back.
  var essentials: [Edit<Any>] { Array(changes[(settingIndex ?? 0)...]) }

  /// The list that leads back.
  var inverse: ChangeList {
    ChangeList(changes: changes.reversed().map(\.inverse), settingIndex: settingIndex.map { changes.count - 1 - $0 })
  }

  mutating func append(_ change: Edit<Any>) {
    guard change.kind == .setting else { return changes.append(change) }
    guard let settingIndex else {
      settingIndex = changes.count
      return changes.append(change)
    }
    changes.replaceSubrange(settingIndex..., with: [Edit(old: changes[settingIndex].oldValue, new: change.newValue)])
  }

  mutating func append(contentsOf later: ChangeList?) {
    for change in later?.changes ?? [] { append(change) }
  }
}
