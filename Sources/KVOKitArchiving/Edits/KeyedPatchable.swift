import KVOKit

/// A set or a dictionary. A member of a set counts as a key.
protocol KeyedPatchable: Patchable, Collection, Codable {
  associatedtype EntryKey: Codable, Hashable
  associatedtype EntryKeys: Sequence<EntryKey>

  var entryKeys: EntryKeys { get }
  func netChange(after stores: [Edit<Self>]) -> Differences.Entries<EntryKey, Self>
  func entries(like keys: [EntryKey]) -> Self
  /// Of the entries with equal keys, the first is kept.
  init(rehashing entries: [Element])
}

extension KeyedPatchable {
  func steps(after stores: [Edit<Self>], mayReplay: Bool) -> [Step]? {
    let (removed, put): ([EntryKey], Self) = netChange(after: stores)
    return Self.steps(removing: removed, putting: put)
  }

  static func steps(removing removed: [EntryKey], putting put: Self) -> [Step] {
    (removed.isEmpty ? [] : [Step(verb: .remove, content: removed)])
      + (put.isEmpty ? [] : [Step(verb: .put, content: put)])
  }

  func plans(from steps: inout any UnkeyedDecodingContainer) throws -> [Plan] {
    try steps.mapSteps([.remove, .put]) { verb, step in
      guard verb == .remove else {
        let incoming: Self = try step.decode(Self.self)
        return { present in
          let replaced: Self = present.entries(like: Array(incoming.entryKeys))
          return replaced.isEmpty
            ? Edit(.insertion, old: nil, new: incoming) : Edit(.replacement, old: replaced, new: incoming)
        }
      }
      let keys: [EntryKey] = try step.decode([EntryKey].self)
      guard entries(like: keys).count == keys.count else {
        throw ArchiveError(.damaged, "The patch removes a key or a member that the replica does not have.")
      }
      return { Edit(.removal, old: $0.entries(like: keys), new: nil) }
    }
  }
}

extension Set: Patchable, KeyedPatchable where Element: Codable {
  var entryKeys: Self { self }
  func entries(like keys: [Element]) -> Self { subset(like: keys) }
  init(rehashing entries: [Element]) { self.init(entries) }
}

extension Dictionary: Patchable, KeyedPatchable where Key: Codable, Value: Codable {
  var entryKeys: Keys { keys }
  func entries(like keys: [Key]) -> Self { subset(like: keys) }
  init(rehashing entries: [Element]) { self.init(entries.lazy.map { ($0.key, $0.value) }) { first, _ in first } }
}
