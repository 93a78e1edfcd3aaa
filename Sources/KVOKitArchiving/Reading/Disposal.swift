import KVOKit

/// Releases objects that a reader has made and that are in no document, so that nobody else can take them apart.
enum Disposal {
  /// Each object goes before those that it holds, so a long chain needs no deep stack. Cycles would never go, so the links
  /// of the objects that remain are set back to what `init()` gives.
  static func release(_ members: consuming [MemberTable.Member]) {
    guard !members.isEmpty else { return }
    let positions = [ObjectIdentifier: Int](zip(members.map { ObjectIdentifier($0.object) }, 0...)) { first, _ in first
    }
    let targets: [[Int]] = members.map { $0.targets.compactMap { positions[ObjectIdentifier($0)] } }
    var holderCounts: [Int] = Array(repeating: 0, count: members.count)
    for target in targets.joined() { holderCounts[target] += 1 }

    var remaining: [MemberTable.Member?] = exchange(&members, with: [])
    var unheld: [Int] = remaining.indices.filter { holderCounts[$0] == 0 }
    while let position: Int = unheld.popLast() {
      remaining[position] = nil
      for target in targets[position] {
        holderCounts[target] -= 1
        if holderCounts[target] == 0 { unheld.append(target) }
      }
    }

    withBatchedChanges {
      for case let member? in remaining {
        let blank: AnyObject = member.type.type.init()
        for field in member.links { field.store(field.value(in: blank), in: member.object) }
      }
    }
  }
}
