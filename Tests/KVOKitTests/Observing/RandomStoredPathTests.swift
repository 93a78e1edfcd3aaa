import KVOKit
import Testing

private class Stop: KeyValueObservable {
  @Observed var number = 0
  @Observed var name: String?
  @Observed var numbers: [Int] = []
  @Observed var next: Stop?
}

/// Its getters give something other than what is stored.
private final class Detour: Stop {
  let other = Stop()

  override var number: Int {
    get { super.number + 1_000 }
    set { super.number = newValue }
  }
  override var next: Stop? {
    get { super.next.map { _ in other } }
    set { super.next = newValue }
  }
}

/// A write to the end of a path of stored properties calls no getter. That must not show, however the path has moved.
struct RandomStoredPathTests {
  /// What an observer has been told last, which each change must start from.
  private final class Follower<Value: Equatable> {
    private(set) var known: Value
    private var observation: KeyValueObservation?

    init(_ root: Stop, _ path: KeyPath<Stop, Value>) {
      known = root[keyPath: path]
      observation = root.onChange(of: path) { [unowned self] old, new in
        #expect(old == known)
        known = new
      }
    }
  }

  @Test(arguments: seeds(100))
  func observersHearWhatTheGettersGive(seed: UInt64) {
    var random = SeededGenerator(state: seed)
    let root = Stop()
    let (middles, ends) = ([Stop(), Stop(), Detour()], [Stop(), Stop(), Detour()])
    let all = middles + ends + [(middles[2] as! Detour).other]
    (root.next, middles[0].next) = (middles[0], ends[0])
    let (number, name) = (Follower(root, \.next?.next?.number), Follower(root, \.next?.next?.name))
    let (numbers, near) = (Follower(root, \.next?.next?.numbers), Follower(root, \.next?.number))

    func write() {
      let stop = random.below(2) == 0 ? root.next?.next ?? all[0] : all[random.below(all.count)]
      switch random.below(12) {
      case 0: root.next = random.below(8) == 0 ? nil : middles[random.below(3)]
      case 1: middles[random.below(3)].next = random.below(8) == 0 ? nil : ends[random.below(3)]
      case 2, 3: stop.number += 1
      case 4, 5: stop.name = random.below(3) == 0 ? nil : "a name too long to be inline \(random.below(9))"
      case 6: stop.numbers.append(random.below(9))
      case 7: stop.mutableArrayValue(for: \.numbers).append(random.below(9))
      case 8: stop.withChange(of: \.number) { stop.number = random.below(9) }
      default: stop.number = random.below(9)
      }
    }
    for _ in 0..<150 {
      if random.below(5) == 0 { withBatchedChanges { for _ in 0..<4 { write() } } } else { write() }
      let end = root.next?.next
      #expect(number.known == end?.number && name.known == end?.name && numbers.known == end?.numbers)
      #expect(near.known == root.next?.number)
      checkInvariants([root] + all)
    }
  }

  @Test func anUnwrappedEndIsNotTakenForItsOptional() {
    let (root, end) = (Stop(), Stop())
    (root.next, end.name) = (end, "first")
    let (forced, count) = (Follower(root, \.next!.name!), Follower(root, \.next?.name?.count))
    for name in ["second", "and a third"] {
      end.name = name
      #expect(forced.known == name && count.known == name.count)
    }
  }
}
