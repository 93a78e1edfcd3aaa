import KVOKitClassic
import Testing

@Suite struct ManyObserversTests {
  @Test func observersThatDieWithoutRemovingThemselvesDoNotPileUp() throws {
    let (ada, survivor) = (Person("Ada"), Listener())
    try ada.addObserver(survivor, forKeyPath: "age")
    for _ in 0..<500 { try ada.addObserver(Listener(), forKeyPath: "age") }
    #expect(ada.observationInfo.observerCount < 40)
    ada.age = 1
    #expect(survivor.calls.count == 1 && ada.observationInfo.observerCount == 1)
  }

  @Test(arguments: 1...4 as ClosedRange<UInt64>)
  func addingAndRemovingAgreesWithAPlainList(seed: UInt64) throws {
    var state: UInt64 = seed
    func random(below limit: Int) -> Int {
      state = state &* 6_364_136_223_846_793_005 &+ 1
      return Int(state >> 33) % limit
    }
    let ada = Person("Ada")
    var listeners: [Listener] = [Listener(), Listener(), Listener()]
    var expected: [[Int]] = [[], [], []]
    for _ in 0..<300 {
      let (index, number) = (random(below: 3), 1 + random(below: 5))
      switch random(below: 30) {
      case 0:
        (listeners[index], expected[index]) = (Listener(), [])
      case 1...4:
        #expect(ada.removeObserver(listeners[index], forKeyPath: "age") == (expected[index].popLast() != nil))
      case 5...14:
        let removed: Int? = expected[index].lastIndex(of: number).map { expected[index].remove(at: $0) }
        #expect(ada.removeObserver(listeners[index], forKeyPath: "age", context: context(number)) == (removed != nil))
      default:
        try ada.addObserver(listeners[index], forKeyPath: "age", context: context(number))
        expected[index].append(number)
      }
      for listener in listeners { listener.calls = [] }
      ada.age += 1
      #expect(listeners.map { $0.calls.map { Int(bitPattern: $0.context) } } == expected)
    }
  }
}
