import KVOKit

/// Makes those changes of a patch that hash objects.
///
/// The patch may change what the objects are hashed by. So members and keys are removed first, under their old hash values, and
/// are put in last, under their new ones.
struct HashedChanges {
  private let log: StoreLog
  private var settings: [PropertyChange] = []
  private var keyedEdits: [any StagedEdit] = []
  /// Such as that of an array of sets. A feed sends one only if nothing else was written.
  private var otherEdits: [PropertyChange] = []

  /// The patch must not have stored anything yet.
  init(_ changes: [PropertyChange], unheardBy log: StoreLog) {
    self.log = log
    // A set that gets equal members for its old ones lacks them in between, though what it is part of keeps its hash value.
    let swapCount: Int = changes.count(where: \.removesAndPuts)
    for change in changes {
      func keyedEdit<Values: KeyedPatchable>(of _: Values.Type) -> any StagedEdit {
        KeyedEdit<Values>(change, checksAllKeys: swapCount > (change.removesAndPuts ? 1 : 0), unheardBy: log)
      }
      if change.verb == .set {
        settings.append(change)
      } else if let type = change.field.stored.type as? any KeyedPatchable.Type {
        keyedEdits.append(keyedEdit(of: type))
      } else {
        otherEdits.append(change)
      }
    }
  }

  func removeKeys() {
    for edit in keyedEdits { edit.removeKeys() }
  }

  /// Whole values settle first, so that an edit nearly always finds the final hash values, and is heard as an edit.
  ///
  /// - Parameter joining: The values of the patch's new objects.
  func finish(with joining: [HashedValue]) throws {
    let wholeValues: [HashedValue] =
      joining
      + settings.map { change in hashedValue(for: change) { change.freshPlans.first?(change.presentValue)?.newValue } }
    try HashedValue.settle(wholeValues)
    guard !keyedEdits.isEmpty || !otherEdits.isEmpty else { return }

    for change in otherEdits { change.make(change.freshPlans, unheardBy: log) }
    let edits: [any StagedEdit] = keyedEditsInOrder
    for edit in edits { edit.putKeys() }
    try HashedValue.settle(edits.map { hashedValue(for: $0.change, decode: $0.mendedValue) } + wholeValues)
  }

  /// An object's own sets are edited before it is put into another.
  private var keyedEditsInOrder: [any StagedEdit] {
    let incoming: Set<ObjectIdentifier> = Set(
      keyedEdits.flatMap { $0.change.incomingObjects }.map(ObjectIdentifier.init))
    func isOfIncoming(_ edit: any StagedEdit) -> Bool { incoming.contains(ObjectIdentifier(edit.change.member.object)) }
    return keyedEdits.filter(isOfIncoming) + keyedEdits.filter { !isOfIncoming($0) }
  }

  private func hashedValue(for change: PropertyChange, decode: @escaping () -> Any?) -> HashedValue {
    HashedValue(change.field, of: change.member, decode: decode) { [log] value in
      change.make([{ _ in Edit(old: nil, new: .some(value)) }], unheardBy: log)
    }
  }
}
