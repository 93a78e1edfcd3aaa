import Foundation
import Harness
import KVOKit

func memoryFigures() -> [Figure] {
  [
    Figure("allocations for an object with 4 Ints", atMost: 1) { each(\.allocations) { Model() } },
    Figure("bytes for an object with 4 Ints", atMost: 96) { each(\.live_bytes) { Model() } },
    Figure("bytes for the same with Observation") { each(\.live_bytes) { Tracked() } },
    Figure("bytes for an observation, token included", atMost: 192) {
      let model = Model()
      return each(\.live_bytes) { observe(model, times: 1)[0] }
    },
    Figure("bytes for the first observation of a property", atMost: 256) {
      var models: IndexingIterator<[Model]> = (0...sampleSize).map { _ in Model() }.makeIterator()
      return each(\.live_bytes) { observe(models.next()!, times: 1)[0] }
    },
    Figure("allocations for 1,000 sets with 1 observer", atMost: 0) {
      let model = Model()
      let observations: [KeyValueObservation] = observe(model, times: 1)
      defer { extendLifetime(observations) }
      return allocations(in: 1_000) { model.a = $0 }
    },
    Figure("allocations for 10 re-reads of a sum over 10,000", atMost: 0) { rereading(10_000) },
    Figure("allocations for 10 re-reads of a sum over 100,000", atMost: 0) { rereading(100_000) },
    Figure("peak bytes an element, difference of a shuffle of 100,000") { shufflePeak(100_000) },
    Figure("peak bytes an element, difference of a shuffle of 1,000,000") { shufflePeak(1_000_000) },
    Figure("peak under a slow atomic handler, 200,000 writes over 20,000", atMost: 1.25) {
      slowHandlerPeak(writes: 200_000) / slowHandlerPeak(writes: 20_000)
    },
  ]
}

private let sampleSize: Int = 100_000

private func each(_ quantity: KeyPath<heap_use, Int>, of make: () -> AnyObject) -> Double {
  // The first also pays for what the runtime sets up once.
  var kept: [AnyObject] = [make()]
  kept.reserveCapacity(sampleSize + 1)
  let use: heap_use = heapUse {
    for _ in 0..<sampleSize { kept.append(make()) }
  }
  extendLifetime(kept)
  return (Double(use[keyPath: quantity]) / Double(sampleSize) * 10).rounded() / 10
}

private func allocations(in count: Int, writes write: (Int) -> Void) -> Double {
  write(1)
  _ = take_tally()
  let use: heap_use = heapUse {
    for value in 2...count + 1 { write(value) }
  }
  check(take_tally() == triangle(count + 1) - 1, "an observer missed a write")
  return Double(use.allocations)
}

private func rereading(_ count: Int) -> Double {
  let (list, observation): (List, KeyValueObservation) = observedSum(over: count)
  defer { observation.invalidate() }
  return allocations(in: 10) { list.models[0].a = $0 }
}

private func shufflePeak(_ size: Int) -> Double {
  var peak: Int = 0
  check(differenceOfShuffle(shuffledNumbers(size)) { peak = heapUse(of: $0).peak_bytes }, "a difference was wrong")
  return Double(peak) / Double(size)
}

private func slowHandlerPeak(writes: Int) -> Double {
  let (model, heard): (AtomicModel, AtomicModel) = (AtomicModel(), AtomicModel())
  let observation: KeyValueObservation = model.observe(\.a) { _, _ in
    let end: ContinuousClock.Instant = .now + .microseconds(5)
    while .now < end {}
    heard.a += 1
  }
  let use: heap_use = heapUse {
    onThreads(4) {
      for value in 0..<writes / 4 { model.a = value }
    }
  }
  observation.invalidate()
  check(heard.a == writes, "the slow handler missed a write")
  return Double(use.peak_bytes)
}
