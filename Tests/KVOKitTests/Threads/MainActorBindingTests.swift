import KVOKit
import Testing

@MainActor
private final class Gauge {
  var number: Int = -1 {
    didSet {
      MainActor.assertIsolated()
      history.append(number)
      didWrite(number)
    }
  }
  var optionalNumber: Int?
  var text: String = ""
  var history: [Int] = []
  var didWrite: (Int) -> Void = { _ in }
}

@MainActor
struct MainActorBindingTests {
  private let counter: Counter = Counter()
  private let queue: ManualQueue = ManualQueue()

  @Test func writesFromOtherThreadsReachTheTargetOnTheMainActor() async {
    let gauge = Gauge()
    let binding = counter.bindOnMainActor(\.count, to: gauge, \.number)
    await withCheckedContinuation { arrival in
      gauge.didWrite = { if $0 == 400 { arrival.resume() } }
      runTogether(threads: 4) { [counter] _ in for _ in 0..<100 { counter.increment() } }
    }
    #expect(gauge.history == [0, 400])
    binding.invalidate()
  }

  @Test func aValueMayBeWrappedOrConvertedAndAConversionThatThrowsChangesNothing() {
    let gauge = Gauge()
    let bindings = [
      counter.bindOnMainActor(\.count, to: gauge, \.optionalNumber, on: queue),
      counter.bindOnMainActor(\.count, to: gauge, \.text, on: queue) { count in
        guard count >= 0 else { throw Failure() }
        return "\(count) %"
      },
    ]
    #expect(gauge.optionalNumber == 0 && gauge.text == "0 %")
    for count in [5, -1] {
      counter.count = count
      queue.runAll()
      #expect(gauge.optionalNumber == count && gauge.text == "5 %")
    }
    extendLifetime(bindings)
  }

  @Test func nilIsCopiedLikeAnyOtherValue() {
    let gauge = Gauge()
    counter.next = Counter()
    let binding = counter.bindOnMainActor(\.next?.count, to: gauge, \.optionalNumber, on: queue)
    #expect(gauge.optionalNumber == 0)
    counter.next = nil
    queue.runAll()
    #expect(gauge.optionalNumber == nil)
    binding.invalidate()
  }

  @Test func theBindingDoesNotRetainItsTargetAndEndsWithIt() {
    let binding = counter.bindOnMainActor(\.count, to: Gauge(), \.number, on: queue)
    counter.count = 1
    queue.runAll()
    #expect(!binding.isActive && counter.observationInfo.observerCount == 0)
  }
}
