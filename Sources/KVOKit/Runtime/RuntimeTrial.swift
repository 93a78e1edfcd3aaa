import CKVOKit

/// Tries everything that ``RuntimeLayout`` and ``GetterChain`` assume, on types whose answers are known.
///
/// A wrong assumption must fail the trial and not crash it. So the steps come in an order in which each one reads only
/// within bounds, and follows only pointers, that the steps before it have confirmed.
enum RuntimeTrial {
  private typealias Accessor = RuntimeLayout.Accessor
  private typealias Component = RuntimeLayout.Component

  private static var word: Int { MemoryLayout<Int>.size }

  /// The witnesses of the arguments that a property has in generic code, which are only types. A subscript has others.
  static let genericArgumentWitnesses: UInt? = accessors(of: TrialGeneric<Int>.keyPath).first?.argumentWitnesses

  static func canReadLayouts() -> Bool {
    findsSizes() && findsStoredProperties() && findsAccessors() && skipsArguments() && findsOverrides()
  }

  /// Only for after `canReadLayouts`.
  static func canCallAccessors() -> Bool {
    callsAccessorsOfValue() && callsAccessorsOfObject()
  }

  /// Only for after `canReadLayouts`.
  static func findsOffsets() -> Bool {
    let (object, keyPaths): (TrialBase, [AnyKeyPath]) = (TrialBase(), [\TrialBase.stored, \TrialBase.itself])
    defer { extendLifetime((object, keyPaths)) }
    let address: UnsafeMutableRawPointer = Unmanaged.passUnretained(object).toOpaque()
    return keyPaths.map { kvo_stored_property(address, Unmanaged.passUnretained($0).toOpaque()) }
      == [address + 2 * word, nil]
  }

  // MARK: Reading

  /// Empty unless the whole path is understood.
  private static func components(of keyPath: AnyKeyPath) -> [Component] {
    var found: [Component] = []
    return RuntimeLayout.forEachComponent(of: keyPath) { found.append($0) } ? found : []
  }

  private static func accessors(of keyPath: AnyKeyPath) -> [Accessor] {
    components(of: keyPath).compactMap { if case .accessor(let accessor) = $0 { accessor } else { nil } }
  }

  /// Every later step trusts the size that a key path gives for itself.
  private static func findsSizes() -> Bool {
    RuntimeLayout.componentBytes(of: \TrialBase.stored) == 4
      && RuntimeLayout.componentBytes(of: \TrialBase.inherited) == 3 * word
      && RuntimeLayout.componentBytes(of: \TrialBase.itself) == 4 * word
      && RuntimeLayout.componentBytes(of: \TrialBase.itself.inherited) == 8 * word
  }

  private static func findsStoredProperties() -> Bool {
    let path: [Component] = components(of: \TrialBase.overridden!.stored.second)
    guard path.count == 4, case .optionalForce = path[1], case .stored(2 * word) = path[2], case .stored(word) = path[3]
    else { return false }
    return true
  }

  private static func findsAccessors() -> Bool {
    let path: [Component] = components(of: \TrialBase.overridden?.itself.stored.sum)
    guard path.count == 6, case .accessor(let first) = path[0], case .optionalChain = path[1],
      case .accessor(let second) = path[2], case .accessor(let third) = path[4], case .optionalWrap = path[5],
      case .requirement? = components(of: TrialGeneric<TrialValue>.requirement).first
    else { return false }
    return first.id != second.id && !first.isSettable && second.isSettable && second.argumentWitnesses == nil
      && accessors(of: \TrialSubclass.itself).map(\.id) == [second.id]
      && second.baseType == UInt(bitPattern: ObjectIdentifier(TrialBase.self))
      && third.baseType == UInt(bitPattern: ObjectIdentifier(TrialValue.self))
      && second.isOnObject && !third.isOnObject
  }

  /// An argument that needs more than a word's alignment is not tried, because before Swift 6.3 merely forming such a path
  /// can crash. If its padding is not as expected, that path alone fails to end where it should, and is not understood.
  private static func skipsArguments() -> Bool {
    let paths: [KeyPath<TrialBase, Int>] = [\.[1].inherited, \.itself[1].inherited, \.table[1]!.inherited]
    guard let end: Accessor = accessors(of: \TrialBase.inherited).first,
      let indexWitnesses: UInt = accessors(of: paths[0]).first?.argumentWitnesses,
      let genericArgumentWitnesses, genericArgumentWitnesses != indexWitnesses
    else { return false }
    return paths.allSatisfy { accessors(of: $0).last?.id == end.id }
  }

  private static func findsOverrides() -> Bool {
    let both: [Accessor] = accessors(of: \TrialBase.overridden?.inherited)
    return both.count == 2 && RuntimeLayout.ClassHeader(TrialBase.self)?.instanceSize == 4 * word
      && RuntimeLayout.isOverridden(both[0].id, of: TrialBase.self, in: TrialSubclass.self)
      && !RuntimeLayout.isOverridden(both[1].id, of: TrialBase.self, in: TrialSubclass.self)
      && RuntimeLayout.canBeOverridden(both[1].id, in: TrialSubclass.self)
      && accessors(of: \TrialBase.itself).allSatisfy { !RuntimeLayout.canBeOverridden($0.id, in: TrialSubclass.self) }
  }

  // MARK: Calling

  /// The getter and the setter of a key path of one step.
  private static func functions(of keyPath: AnyKeyPath) -> (getter: UnsafeRawPointer, setter: UnsafeRawPointer)? {
    defer { _fixLifetime(keyPath) }
    guard let accessor: Accessor = accessors(of: keyPath).first, accessor.isSettable, accessor.argumentWitnesses == nil
    else { return nil }
    return (
      RuntimeLayout.function(at: accessor.getterPosition, in: .passUnretained(keyPath)),
      RuntimeLayout.function(at: accessor.getterPosition + 1, in: .passUnretained(keyPath))
    )
  }

  /// These accessors touch only integers, and each pointer that they get is valid. If they expect their arguments in
  /// another order, or by value, they give a wrong answer and do no harm.
  private static func callsAccessorsOfValue() -> Bool {
    guard let (getter, setter) = functions(of: \TrialValue.sum) else { return false }
    var (base, sum): (TrialValue, TrialValue) = (TrialValue(first: 3, second: 4), TrialValue(first: 0, second: 0))
    withUnsafeMutablePointer(to: &base) { kvo_call_getter(getter, $0, &sum) }
    guard sum.first == 7 else { return false }
    sum.first = 10
    withUnsafeMutablePointer(to: &base) { kvo_call_setter(setter, &sum, $0) }
    return base.first == 6 && base.second == 4
  }

  /// What is left to try is ownership: the accessors must borrow their arguments, and the getter return a new reference.
  private static func callsAccessorsOfObject() -> Bool {
    guard let (getter, setter) = functions(of: \TrialBase.itself) else { return false }
    // The spare references keep the object alive even if the accessors consume their arguments.
    var object: Unmanaged<TrialBase> = .passRetained(TrialBase()).retain().retain().retain()
    var result: Unmanaged<TrialBase>?
    let countBefore: UInt = retainCount(of: object)
    kvo_call_getter(getter, &object, &result)
    guard result?.toOpaque() == object.toOpaque() else { return false }
    kvo_call_setter(setter, &result, &object)
    guard retainCount(of: object) == countBefore + 1 else { return false }
    let wasSet: Bool = object.takeUnretainedValue().stored.first == 1
    for _ in 0..<5 { object.release() }
    return wasSet
  }

  @inline(never)
  private static func retainCount(of object: Unmanaged<TrialBase>) -> UInt {
    _getRetainCount(object.takeUnretainedValue())
  }
}

private protocol TrialProtocol {
  var sum: Int { get }
}

private struct TrialGeneric<Value> {
  var value: Value? { nil }

  // These are not optimised, since a key path that was specialised for one type would be an ordinary one.
  static var keyPath: AnyKeyPath {
    @inline(never) @_optimize(none) @_semantics("optimize.sil.specialize.generic.never") get { \Self.value }
  }
}

extension TrialGeneric where Value: TrialProtocol {
  static var requirement: AnyKeyPath {
    @inline(never) @_optimize(none) @_semantics("optimize.sil.specialize.generic.never") get { \Value.sum }
  }
}

struct TrialValue: TrialProtocol {
  var first: Int
  var second: Int

  var sum: Int {
    get { first &+ second }
    set { first = newValue &- second }
  }
}

// Visible to the linker, so that the optimiser neither finalises these classes nor strips their methods.
@usableFromInline
class TrialBase {
  final var stored: TrialValue = TrialValue(first: 0, second: 0)

  @usableFromInline var inherited: Int { 1 }
  @usableFromInline var overridden: TrialBase? { nil }

  final var table: [Int: TrialBase] { [:] }
  final var itself: TrialBase {
    get { self }
    set { stored.first = newValue === self ? 1 : 2 }
  }

  final subscript(index: Int) -> TrialBase { self }
}

@usableFromInline
class TrialSubclass: TrialBase {
  @usableFromInline override var overridden: TrialBase? { self }
}
