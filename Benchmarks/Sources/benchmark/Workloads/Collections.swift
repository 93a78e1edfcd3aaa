import Harness
import KVOKit

func collectionWorkloads(_ peers: Peers) -> [Workload] {
  let append = Workload(
    "observed append to 100,000", checksum: { $0 },
    [
      Contestant("KVOKit", .atMost(1, of: "GObject"), prepare: { proxyAppend(to: 100_000, observe: observeEdits) }),
      Contestant("KVOKit, plain `append`", .atMost(1, of: "GObject"), prepare: { plainAppend(to: 100_000) }),
      Contestant("Observation") { stopwatch in
        let list = TrackedNode(length: 1)
        list.items = Array(0..<100_000)
        trackingAgain(stopwatch, read: { list.items.isEmpty ? 0 : 1 }, write: { list.items.append($0) })
      },
    ] + peers.both("append", size: 100_000))

  func atBothSizes(_ name: String, _ prepare: @escaping (Int) -> (Stopwatch) -> Void) -> Workload {
    Workload(
      name, checksum: { $0 },
      [
        Contestant("100,000 elements", prepare: { prepare(100_000) }),
        Contestant("1,000,000 elements", .atMost(1.5, of: "100,000 elements"), prepare: { prepare(1_000_000) }),
      ])
  }
  return [
    append,
    atBothSizes("proxy append") { proxyAppend(to: $0, observe: observeEdits) },
    atBothSizes("plain append, `.new` observer", plainAppend),
    atBothSizes("proxy append under `observeDifferences`") { size in
      proxyAppend(to: size) { $0.observeDifferences(of: \.numbers) { tally($0.insertions.count) } }
    },
    atBothSizes("proxy append under `observeElements`", elementAppend),
    atBothSizes("element write under `observeElements`", elementWrite),
    shuffle(of: 100_000), shuffle(of: 1_000_000),
  ]
}

private func observeEdits(of list: List) -> KeyValueObservation {
  list.observe(\.numbers, options: [.old, .new]) { tally($1.newValue?.count ?? 0) }
}

private func proxyAppend(to size: Int, observe: (List) -> KeyValueObservation) -> (Stopwatch) -> Void {
  let list = List(numbers: size)
  let (numbers, observation): (ArrayProxy<List, Int>, KeyValueObservation) = (
    list.mutableArrayValue(for: \.numbers), observe(list)
  )
  return { stopwatch in
    stopwatch.loop { numbers.append($0) }
    numbers.removeSubranges(RangeSet(size..<numbers.count))
    extendLifetime(observation)
  }
}

private func plainAppend(to size: Int) -> (Stopwatch) -> Void {
  let list = List(numbers: size)
  let observation: KeyValueObservation = list.observe(\.numbers) { tally($1.newValue?.last == nil ? 0 : 1) }
  return { stopwatch in
    stopwatch.loop { list.numbers.append($0) }
    list.numbers.removeLast(stopwatch.iterations)
    extendLifetime(observation)
  }
}

private func elementAppend(to size: Int) -> (Stopwatch) -> Void {
  let list = List(models: size)
  let models: ArrayProxy<List, BaseModel> = list.mutableArrayValue(for: \.models)
  let observation: KeyValueObservation = list.observeElements(of: \.models, \.a, options: [.initial]) { _, _ in tally(1)
  }
  return { stopwatch in
    stopwatch.loop { _ in models.append(BaseModel()) }
    models.removeSubranges(RangeSet(size..<models.count))
    extendLifetime(observation)
  }
}

private func elementWrite(among size: Int) -> (Stopwatch) -> Void {
  let list = List(models: size)
  let observation: KeyValueObservation = list.observeElements(of: \.models, \.a) { _, _ in tally(1) }
  return { stopwatch in
    let model: BaseModel = list.models[size / 2]
    stopwatch.loop { model.a = $0 }
    extendLifetime(observation)
  }
}

func shuffledNumbers(_ size: Int) -> [Int] {
  var random = SeededGenerator()
  return (0..<size).shuffled(using: &random)
}

/// Assigns `shuffled` to a sorted list, by way of `measure`, and returns whether the difference was right.
func differenceOfShuffle(_ shuffled: [Int], measure: (() -> Void) -> Void) -> Bool {
  let list = List(numbers: shuffled.count)
  var difference: CollectionDifference<Int>?
  let observation: KeyValueObservation = list.observeDifferences(of: \.numbers) { difference = $0 }
  measure { list.numbers = shuffled }
  observation.invalidate()
  return difference.flatMap(Array(shuffled.indices).applying) == shuffled
}

private func shuffle(of size: Int) -> Workload {
  let difference = Contestant("difference", .atMost(20, of: "sort"), iterations: 1) { () -> (Stopwatch) -> Void in
    let shuffled: [Int] = shuffledNumbers(size)
    return { stopwatch in stopwatch.record(adding: differenceOfShuffle(shuffled, measure: stopwatch.time) ? 1 : 0) }
  }
  let sort = Contestant("sort", iterations: 1) { () -> (Stopwatch) -> Void in
    let shuffled: [Int] = shuffledNumbers(size)
    return { stopwatch in stopwatch.time { tally(shuffled.sorted()[1]) } }
  }
  return Workload("full shuffle of \(size.formatted())", [difference, sort])
}
