import Synchronization

/// Finds the derived wrappers that a `Decodable` class gives its properties as their initial values.
///
/// Initial values are made before the body of `init(from:)` runs. So this calls that initialiser once, with a decoder that
/// fails at the first request, and notes the wrappers that are made meanwhile. A class that is never decoded has nothing
/// to register.
@usableFromInline
enum DeclaredWrappers {
  /// For each type of wrapper, a dictionary from property names to wrappers. A wrapper's type includes its owner's.
  private static let known: Locked<[ObjectIdentifier: Any]> = Locked([:])
  private static let trialCount: Atomic<Int> = Atomic(0)
  private static let madeInTrial: TaskLocal<Locked<[Any]>?> = TaskLocal(wrappedValue: nil)

  @usableFromInline static var isTrialRunning: Bool { trialCount.load(ordering: .relaxed) > 0 }

  @usableFromInline
  static func note(_ wrapper: Any) {
    madeInTrial.get()?.withLock { $0.append(wrapper) }
  }

  /// Empty unless every property of the class that has this type of wrapper is declared with one.
  static func byName<Wrapper>(in owner: AnyClass) -> [String: Wrapper] {
    let key = ObjectIdentifier(Wrapper.self)
    if let wrappers = known.withLock({ $0[key] }) as? [String: Wrapper] { return wrappers }
    let names: [String] = ClassField.all(of: owner).filter { $0.type == Wrapper.self }.map(\.wrappedName)
    let made: [Wrapper] = makeInitialValues(of: owner).compactMap { $0 as? Wrapper }
    guard made.count == names.count else { return [:] }
    // Initial values are made in the order of the fields.
    let wrappers = [String: Wrapper](uniqueKeysWithValues: zip(names, made))
    known.withLock { if $0[key] == nil { $0[key] = wrappers } }
    return wrappers
  }

  private static func makeInitialValues(of owner: AnyClass) -> [Any] {
    guard let decodable = owner as? any Decodable.Type else { return [] }
    let made: Locked<[Any]> = Locked([])
    trialCount.add(1, ordering: .relaxed)
    defer { trialCount.subtract(1, ordering: .relaxed) }
    madeInTrial.withValue(made) { _ = try? decodable.init(from: FailingDecoder()) }
    return made.replace(with: [])
  }
}

private struct FailingDecoder: Decoder {
  private struct Failure: Error {}

  let codingPath: [any CodingKey] = []
  let userInfo: [CodingUserInfoKey: Any] = [:]

  func container<Key>(keyedBy type: Key.Type) throws -> KeyedDecodingContainer<Key> { throw Failure() }
  func unkeyedContainer() throws -> any UnkeyedDecodingContainer { throw Failure() }
  func singleValueContainer() throws -> any SingleValueDecodingContainer { throw Failure() }
}
