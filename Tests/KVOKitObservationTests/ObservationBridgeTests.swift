import KVOKitObservation
import Synchronization
import Testing

private final class Model: ObservationTrackable, @unchecked Sendable {
  @Observed var plain: Int = 0
  @Observed var items: [Int] = []
  @ObservedManually var manual: Int = 0
  @ObservedWeak var peer: Model?
  @ObservedAtomic var atomic: Int = 0
  @ObservedAtomic var tags: Set<Int> = []
  @Computed({ (model: Model) in model.plain / 2 + model.atomic / 2 }) var half: Int
  @Computed({ (model: Model) in model.half + (model.peer?.half ?? 0) }) var layered: Int
  @Arranged(\Model.items, where: { $1 >= $0.plain }) var large: [Int]
  @Aggregated(\Model.large, sumOf: { $0 }) var total: Int
  @Sectioned(\Model.items, by: { $1 % 2 }) var sections: [LiveSection<Int, Int>]
  var hidden: Int = 0

  var external: Int {
    accessValue(for: \.external)
    return hidden
  }
}

private final class Tally: Sendable {
  let calls: Atomic<Int> = Atomic(0)
}

/// How often `withObservationTracking` reports `write`, having seen `read`.
private func callbacks(reading read: () -> Any?, whenWriting write: () -> Void) -> Int {
  let tally = Tally()
  _ = withObservationTracking(read) { tally.calls.add(1, ordering: .relaxed) }
  write()
  return tally.calls.load(ordering: .relaxed)
}

struct ObservationBridgeTests {
  private let model: Model = Model()

  @Test func theElementsOfASectionAreTrackedApartFromTheOthers() {
    model.items = [0, 1]
    let (even, items) = (model.sections[0], model.mutableArrayValue(for: \.items))
    #expect(callbacks(reading: { even.elements }, whenWriting: { items.append(2) }) == 1)
    #expect(callbacks(reading: { even.elements }, whenWriting: { items.append(3) }) == 0)
  }

  @Test func everyWrapperIsTracked() {
    #expect(callbacks(reading: { model.plain }, whenWriting: { model.plain = 1 }) == 1)
    #expect(callbacks(reading: { model.plain }, whenWriting: { model.plain += 1 }) == 1)
    #expect(callbacks(reading: { model.peer }, whenWriting: { model.peer = model }) == 1)
    #expect(callbacks(reading: { model.atomic }, whenWriting: { model.atomic = 1 }) == 1)
    #expect(callbacks(reading: { model.atomic }, whenWriting: { model.withLock(\.$atomic) { $0 += 1 } }) == 1)
  }

  @Test func proxyEditsAreTracked() {
    #expect(callbacks(reading: { model.items }, whenWriting: { model.mutableArrayValue(for: \.items).append(1) }) == 1)
    #expect(callbacks(reading: { model.tags }, whenWriting: { model.mutableSetValue(for: \.tags).insert(1) }) == 1)
  }

  @Test func aCallbackMayWriteToTheCollectionThatIsAboutToBeEdited() {
    let (count, callbacks): (Tally, Tally) = (Tally(), Tally())
    model.items = [1, 2]
    let observation = model.observeDifferences(of: \.items) { difference in
      count.calls.add(difference.insertions.count - difference.removals.count, ordering: .relaxed)
    }
    _ = withObservationTracking {
      model.items
    } onChange: {
      // Observation itself calls this again for the write inside it.
      if callbacks.calls.add(1, ordering: .relaxed).oldValue == 0 { model.items = [] }
    }
    model.mutableArrayValue(for: \.items).append(3)
    #expect(model.items == [3])
    #expect(count.calls.load(ordering: .relaxed) == -1)
    observation.invalidate()
  }

  @Test func announcementsAreTrackedAndSilentWritesAreNot() {
    #expect(callbacks(reading: { model.manual }, whenWriting: { model.manual = 1 }) == 0)
    #expect(callbacks(reading: { model.manual }, whenWriting: { model.withChange(of: \.manual) {} }) == 1)
    #expect(callbacks(reading: { model.external }, whenWriting: { model.withChange(of: \.external) {} }) == 1)
  }

  @Test(arguments: [false, true]) func aCachedValueIsTrackedByItsResultAndNotByItsInputs(isObserved: Bool) {
    let observation: KeyValueObservation? = isObserved ? model.observe(\.half) { _, _ in } : nil
    #expect(callbacks(reading: { model.half }, whenWriting: { model.plain = 1 }) == 0)
    #expect(callbacks(reading: { model.half }, whenWriting: { model.plain = 2 }) == 1)
    #expect(callbacks(reading: { model.half }, whenWriting: { model.atomic = 1 }) == 0)
    #expect(callbacks(reading: { model.half }, whenWriting: { model.atomic = 2 }) == 1)
    observation?.invalidate()
  }

  @Test func anEqualResultLeavesACachedValueTracked() {
    #expect(callbacks(reading: { model.layered }, whenWriting: { for number in 0...2 { model.plain = number } }) == 1)
  }

  @Test func aCachedValueIsTrackedThroughOthersAndFollowsItsLinks() {
    let peer = Model()
    #expect(callbacks(reading: { model.layered }, whenWriting: { model.peer = peer }) == 0)
    #expect(callbacks(reading: { model.layered }, whenWriting: { peer.plain = 2 }) == 1)
    #expect(callbacks(reading: { model.layered }, whenWriting: { model.peer = nil }) == 1)
    #expect(callbacks(reading: { model.layered }, whenWriting: { peer.plain = 4 }) == 0)
    #expect(model.observationInfo.observerCount == 0)
  }

  @Test func aCachedValueIsComparedAtTheEndOfABatch() {
    func write(_ numbers: Int...) {
      withBatchedChanges { for number in numbers { model.plain = number } }
    }
    #expect(callbacks(reading: { model.half }, whenWriting: { write(8, 0) }) == 0)
    #expect(callbacks(reading: { model.half }, whenWriting: { write(8, 6) }) == 1)
  }

  @Test func aCachedValueThatWasReadInABatchIsTrackedFromWhatWasSeen() {
    let tally = Tally()
    _ = model.half
    withBatchedChanges {
      model.plain = 8
      _ = withObservationTracking({ model.half }, onChange: { tally.calls.add(1, ordering: .relaxed) })
      model.plain = 0
    }
    #expect(tally.calls.load(ordering: .relaxed) == 1)
  }

  @Test func liveCollectionsAreTrackedByTheirResults() {
    model.items = [3, 5]
    #expect(callbacks(reading: { model.large }, whenWriting: { model.plain = 2 }) == 0)
    #expect(callbacks(reading: { model.large }, whenWriting: { model.plain = 4 }) == 1)
    #expect(callbacks(reading: { model.total }, whenWriting: { model.items.append(1) }) == 0)
    #expect(callbacks(reading: { model.total }, whenWriting: { model.items.append(9) }) == 1)
  }

  @Test func onlyWhatWasReadIsTracked() {
    #expect(callbacks(reading: { model.plain }, whenWriting: { model.atomic = 1 }) == 0)
    #expect(callbacks(reading: { model.plain }, whenWriting: { Model().plain = 1 }) == 0)
  }

  @Test func theCallbackComesBeforeTheStore() {
    let seen: Tally = Tally()
    model.plain = 7
    _ = withObservationTracking({ model.plain }, onChange: { seen.calls.store(model.plain, ordering: .relaxed) })
    model.plain = 8
    #expect(seen.calls.load(ordering: .relaxed) == 7)
  }

  @Test func keyValueObservingStillWorksAndTrackingIsNoObserver() {
    let heard: Tally = Tally()
    let observation = model.observe(\.plain) { _, _ in heard.calls.add(1, ordering: .relaxed) }
    model.plain = 1
    #expect(heard.calls.load(ordering: .relaxed) == 1)
    #expect(model.observationInfo.observerCount == 1)
    observation.invalidate()
  }

  @available(macOS 26, iOS 26, tvOS 26, watchOS 26, visionOS 26, *)
  @MainActor @Test func observationsSeesEachKindOfChange() async {
    let model: Model = model
    let writes: [() -> Void] = [
      { model.plain = 1 }, { model.atomic = 1 }, { model.mutableArrayValue(for: \.items).append(0) },
      { model.withChange(of: \.manual) { model.manual = 1 } }, { model.peer = model },
      { model.withChange(of: \.external) { model.hidden = 1 } },
    ]
    var seen: [Int] = []
    let sums = Observations {
      model.plain + model.atomic + model.items.count + model.manual + (model.peer == nil ? 0 : 1) + model.external
    }
    for await sum in sums {
      seen.append(sum)
      guard sum < writes.count else { break }
      writes[sum]()
    }
    #expect(seen == Array(0...writes.count))
  }
}
