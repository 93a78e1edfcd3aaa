import KVOKit
import Testing

/// A subscript's argument that reports each time it is compared or hashed.
private struct Key: Hashable, Sendable {
  let number: Int
  var collides: Bool = false
  let onUse: @Sendable () -> Void

  static func == (lhs: Key, rhs: Key) -> Bool {
    lhs.onUse()
    return lhs.number == rhs.number
  }

  func hash(into hasher: inout Hasher) {
    onUse()
    if !collides { hasher.combine(number) }
  }
}

private final class Sheet: KeyValueObservable {
  @Observed var entries: [Key: Int] = [:]
  var plain: Int?

  subscript(row: Key) -> Int {
    accessValue(for: \.[row])
    return row.number
  }

  subscript(member: Holder) -> Int {
    accessValue(for: \.[member])
    return 0
  }
}

private struct Holder: Hashable {
  let number: Int
  let member: Census.Member

  static func == (lhs: Holder, rhs: Holder) -> Bool { lhs.number == rhs.number }
  func hash(into hasher: inout Hasher) { hasher.combine(number) }
}

private class Box<Value>: KeyValueObservable {
  @Observed var value: Value?
}

private final class SubBox<Value>: Box<Value> {}

/// Many keys on one object. Work is measured by how often the keys are compared or hashed.
struct GrowthTests {
  private func expectLinear(_ work: ([Key]) -> Void, sourceLocation: SourceLocation = #_sourceLocation) {
    let uses: [Int] = [30, 300].map { count in
      let log: Log<Void> = Log()
      work((0..<count).map { Key(number: $0) { log.add(()) } })
      return log.count
    }
    #expect(uses[0] > 0 && uses[1] <= 12 * uses[0], sourceLocation: sourceLocation)
  }

  @Test func aControllerFindsEachOfManyPathsAtOnce() {
    expectLinear { keys in
      let sheet = Sheet()
      let controller: KVOController<Sheet> = KVOController(observer: sheet)
      for isNew in [true, false] {
        for key in keys { #expect(controller.observe(sheet, keyPath: \.entries[key]) { _, _, _ in } == isNew) }
      }
      for key in keys { controller.unobserve(sheet, keyPath: \.entries[key]) }
      #expect(sheet.observationInfo.observerCount == 0)
    }
  }

  @Test func bindingManyPathsOfOneObjectIsLinear() {
    expectLinear { keys in
      let (sheet, cells) = (Sheet(), keys.map { _ in Sheet() })
      let bindings = zip(keys, cells).map { sheet.bind(\.entries[$0], to: $1, \.plain) }
      #expect(bindings.allSatisfy { $0.isActive })
      extendLifetime((sheet, cells))
    }
  }

  @Test func observingManyAnnouncedSubscriptsIsLinear() {
    expectLinear { keys in
      let sheet = Sheet()
      var heard: [Int] = []
      let observations = keys.map { key in sheet.observe(\.[key]) { _, _ in heard.append(key.number) } }
      for key in keys { sheet.withChange(of: \.[key]) {} }
      #expect(heard == keys.map(\.number))
      extendLifetime(observations)
    }
  }

  @Test func theKeysOfEndedObservationsDoNotPileUp() {
    let (sheet, cell, census) = (Sheet(), Sheet(), Census())
    for number in 0..<500 {
      let key = Holder(number: number, member: census.member())
      sheet.bind(\.[key], to: cell, \.plain).invalidate()
    }
    #expect(census.living < 50)
    extendLifetime((sheet, cell))
  }

  @Test func aKeyMayUseTheControllerWhileItIsComparedOrHashed() {
    let (sheet, other) = (Sheet(), Sheet())
    let controller = Smuggled(value: KVOController(observer: sheet))
    let bystander = Smuggled(value: other)
    // This would deadlock under the controller's lock.
    let keys: [Key] = (0..<40).map { Key(number: $0, collides: true) { controller.value.unobserve(bystander.value) } }
    for key in keys { #expect(controller.value.observe(sheet, keyPath: \.entries[key]) { _, _, _ in }) }
    for key in keys { controller.value.unobserve(sheet, keyPath: \.entries[key]) }
    #expect(sheet.observationInfo.observerCount == 0)
  }

  @Test(arguments: 0..<4 as Range<UInt64>)
  func aControllerAgreesWithASetOfObjectsAndKeys(seed: UInt64) {
    var random = SeededGenerator(state: seed)
    let (observer, sheets) = (Sheet(), [Sheet(), Sheet(), Sheet()])
    let controller: KVOController<Sheet> = KVOController(observer: observer)
    var expected: [Set<Int>] = [[], [], []]
    for _ in 0..<300 {
      let (index, number) = (random.below(3), random.below(24))
      let key = Key(number: number, collides: number < 8) {}
      switch random.below(30) {
      case 0:
        controller.unobserve(sheets[index])
        expected[index] = []
      case 1...10:
        controller.unobserve(sheets[index], keyPath: \.entries[key])
        expected[index].remove(number)
      default:
        let isNew: Bool = controller.observe(sheets[index], keyPath: \.entries[key]) { _, _, _ in }
        #expect(isNew == expected[index].insert(number).inserted)
      }
      #expect(sheets[index].observationInfo.observerCount == expected[index].count)
    }
    extendLifetime(observer)
  }

  @Test(.disabled(if: isFallback, "It compares key paths as Swift does"))
  func aPropertyIsOneKeyFromGenericAndConcreteCode() {
    func paths<Value>(_: Value.Type) -> (KeyPath<Box<Value>, Value?>, KeyPath<SubBox<Value>, Value?>) {
      (\.value, \.value)
    }
    let box: SubBox<Int> = SubBox()
    let controller: KVOController<SubBox<Int>> = KVOController(observer: box)
    #expect(controller.observe(box, keyPath: paths(Int.self).1) { _, _, _ in })
    #expect(!controller.observe(box as Box<Int>, keyPath: paths(Int.self).0) { _, _, _ in })
    #expect(!controller.observe(box, keyPath: \.value) { _, _, _ in })
  }
}
