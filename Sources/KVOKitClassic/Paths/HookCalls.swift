/// The hooks that a write has to call. Only calling one tells whether it accepts, so an earlier one may need undoing.
struct HookCalls {
  private var nilKeys: [(owner: any KeyValueCoding, key: String)] = []
  private var undefinedKeys: [(owner: any KeyValueCoding, key: String, value: Any?)] = []

  var count: Int { nilKeys.count + undefinedKeys.count }

  mutating func addNil(for key: String, of owner: any KeyValueCoding) {
    nilKeys.append((owner, key))
  }

  mutating func addUndefined(_ key: String, value: Any?, of owner: any KeyValueCoding) {
    undefinedKeys.append((owner, key, value))
  }

  /// If a hook throws, the listed keys that hooks have changed get their values back. Hooks for undefined keys come
  /// last because they tend to write to state that is not listed.
  ///
  /// - Parameter mayBeUndone: Whether `finish`, which runs after the hooks, can throw and so undo even a single hook.
  func run(mayBeUndone: Bool, then finish: () throws -> Void) throws {
    let checkpoints: [() -> Void] = count > (mayBeUndone ? 0 : 1) ? makeCheckpoints() : []
    do {
      for (owner, key) in nilKeys { try owner.setNilValueForKey(key) }
      for (owner, key, value) in undefinedKeys { try owner.setValue(value, forUndefinedKey: key) }
      try finish()
    } catch {
      for restore in checkpoints { restore() }
      throw error
    }
  }

  private func makeCheckpoints() -> [() -> Void] {
    var seen: Set<ObjectIdentifier> = []
    let owners: [any KeyValueCoding] = nilKeys.map(\.owner) + undefinedKeys.map(\.owner)
    return owners.filter { seen.insert(ObjectIdentifier($0)).inserted }.flatMap { owner in
      let table: KeyTable = .of(owner)
      return table.names.compactMap { table[$0]?.property.checkpoint(of: owner) }
    }
  }
}
