import KVOKit
import Testing

private final class Shop: KeyValueObservable {
  @Observed var order: Order = Order()
  @ObservedAtomic var smuggled: Smuggled<Order> = Smuggled(value: Order())
  @Computed(\Shop.order) var cachedOrder: Order
  @Aggregated(\Shop.order.items, sumOf: { $0 }) var total: Int
  @Observed var storage: [Int] = []

  var announced: [Int] { storage }
  var accessed: [Int] {
    accessValue(for: \.accessed)
    return storage
  }

  func append(_ element: Int, announcing keyPath: KeyPath<Shop, [Int]>) {
    let end = RangeSet(storage.count..<storage.count + 1)
    willChange(.insertion, valuesAt: end, for: keyPath)
    storage.append(element)
    didChange(.insertion, valuesAt: end, for: keyPath)
  }
}

/// Makes the notifications of `body` wait, without merging them as a batch would.
private func whileWaiting(_ body: () -> Void) {
  func hold(_: inout Int) { body() }
  hold(&Account().balance)
}

/// What the observer of a path hears of edits when it cannot be called for each at once.
@Suite(.disabled(if: isFallback)) struct WaitingEditTests {
  private let shop: Shop = Shop()

  @Test func editsAloneArriveOneByOneThroughAnyKindOfLink() {
    shop.smuggled = Smuggled(value: shop.order)
    let paths: [KeyPath<Shop, [Int]>] = [\.order.items, \.cachedOrder.items, \.smuggled.value.items]
    let transcripts: [Transcript] = paths.map { Transcript(shop, $0) }
    whileWaiting { for number in 1...2 { shop.order.mutableArrayValue(for: \.items).append(number) } }
    shop.order.mutableArrayValue(for: \.items).removeFirst()
    for transcript in transcripts {
      #expect(transcript.take() == ["insertion [0] _→[1]", "insertion [1] _→[2]", "removal [0] [1]→_"])
    }
  }

  @Test func editsWithAnyOtherWriteAreOneSettingFromTheLastValueHeard() {
    let (transcript, items) = (Transcript(shop, \.order.items), shop.order.mutableArrayValue(for: \.items))
    whileWaiting {
      items.append(1)
      shop.order.items.append(2)
      items.append(3)
    }
    items.append(4)
    whileWaiting {
      items.removeFirst()
      shop.order = Order([9])
    }
    #expect(transcript.take() == ["[]→[1, 2, 3]", "insertion [3] _→[4]", "[1, 2, 3, 4]→[9]"])
  }

  @Test func aDifferenceLeadsToTheArrayAsItIsDuringTheCall() {
    let order = Order()
    let padding = order.observe(\.items) { order, _ in
      if order.items.count < 3 { order.mutableArrayValue(for: \.items).append(0) }
    }
    var rows: [Int]? = []
    let list = order.observeDifferences(of: \.items) { difference in
      rows = rows?.applying(difference)
      #expect(rows == order.items)
    }
    order.mutableArrayValue(for: \.items).append(7)
    order.items = [8]
    #expect(rows == [8, 0, 0])
    extendLifetime((padding, list))
  }

  @Test(arguments: [false, true]) func anUnannouncedWriteIsNotLostAmongAnnouncedEdits(callsAccessValue: Bool) {
    let keyPath: KeyPath<Shop, [Int]> = callsAccessValue ? \.accessed : \.announced
    let transcript = Transcript(shop, keyPath)
    whileWaiting { for number in 1...2 { shop.append(number, announcing: keyPath) } }
    #expect(transcript.take() == ["insertion [0] _→[1]", "insertion [1] _→[2]"])
    whileWaiting {
      shop.append(3, announcing: keyPath)
      shop.storage[0] = 0
    }
    whileWaiting {
      shop.storage[0] = 1
      shop.append(4, announcing: keyPath)
    }
    #expect(transcript.take() == ["[1, 2]→[0, 2, 3]", "[0, 2, 3]→[1, 2, 3, 4]"])
  }

  @Test func anObserverThatHasSeenTheResultOfABracketDoesNotGetItsEdit() {
    shop.willChange(.insertion, valuesAt: RangeSet(0..<1), for: \.accessed)
    shop.storage.append(1)
    let transcript = Transcript(shop, \.accessed)
    shop.didChange(.insertion, valuesAt: RangeSet(0..<1), for: \.accessed)
    #expect(transcript.take() == ["[1]→[1]"])
  }

  @Test func aSilentStoreDoesNotSpoilTheNextAnnouncedEdit() {
    let (transcript, order) = (Transcript(shop, \.order.log), shop.order)
    order.log = [1]
    order.willChange(.insertion, valuesAt: RangeSet(1..<2), for: \.log)
    order.log.append(2)
    order.didChange(.insertion, valuesAt: RangeSet(1..<2), for: \.log)
    #expect(transcript.take() == ["insertion [1] _→[2]"])
  }

  @Test func announcingWhatIsComputedFromACollectionLeavesItsEditsAlone() {
    let (transcript, order) = (Transcript(shop, \.order.items, [.old]), shop.order)
    order.mutableArrayValue(for: \.items).append(1)
    _ = transcript.take()
    whileWaiting {
      order.mutableArrayValue(for: \.items).append(2)
      order.withChange(of: \.evenItems) {}
    }
    #expect(["insertion [1] _→_", "[1]→_"].contains(transcript.take().first ?? ""))
  }

  @Test func aLiveCollectionDoesNotMakeAPlainAppendCopyItsSource() {
    var storage: UnsafePointer<Int>? { shop.order.items.withUnsafeBufferPointer(\.baseAddress) }
    shop.order.items.reserveCapacity(10)
    #expect(shop.total == 0)
    let original: UnsafePointer<Int>? = storage
    shop.order.items.append(5)
    #expect(storage == original && shop.total == 5)
  }

  @Test(arguments: seeds(3)) func whatThreadsDoToAnAtomicCollectionReplays(seed: UInt64) {
    let (parent, counter, heard) = (Counter(), Counter(), Log<KeyValueChange<[Int]>>())
    parent.next = counter
    let observation = parent.observe(\.next!.items, options: [.old, .new]) { heard.add($1) }
    runTogether(threads: 3) { thread in
      var random = SeededGenerator(state: seed * 3 + UInt64(thread))
      for number in 0..<300 {
        switch random.below(10) {
        case 0: counter.items = [number]
        case 1: parent.next = counter
        default: counter.mutableArrayValue(for: \.items).append(number)
        }
      }
    }
    #expect([Int]().replaying(heard.take()) == counter.items)
    counter.mutableArrayValue(for: \.items).append(0)
    #expect(heard.take().map(\.kind) == [.insertion])
    observation.invalidate()
  }
}
