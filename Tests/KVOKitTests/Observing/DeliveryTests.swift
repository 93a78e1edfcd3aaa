import KVOKit
import Testing

struct DeliveryTests {
  @Test func handlersRunAfterTheStoreAndBeforeDidSetAndTheSetterReturns() {
    final class Model: KeyValueObservable {
      let log: Log<String> = Log()
      @Observed var value: Int = 0 { didSet { log.add("didSet") } }
    }
    let model = Model()
    let observation = model.observe(\.value) { model, _ in model.log.add("handler sees \(model.value)") }
    model.value = 1
    #expect(model.log.entries == ["handler sees 1", "didSet"])
    observation.invalidate()
  }

  @Test func equalWritesAndMutationsInPlaceNotify() {
    let account = Account()
    let (balance, daily) = (Transcript(account, \.balance), Transcript(account, \.limits.daily))
    account.balance = 0
    account.balance += 2
    account.limits.monthly = 9
    account.limits.daily += 1
    #expect(balance.take() == ["0→0", "0→2"])
    #expect(daily.take() == ["0→0", "0→1"])
  }

  @Test(arguments: 0..<16 as Range<UInt>, [false, true])
  func everyCombinationOfOptionsGivesWhatItAsksFor(rawOptions: UInt, isDerived: Bool) {
    let options = ObservingOptions(rawValue: rawOptions)
    let account = Account()
    account.balance = 1
    let transcript = Transcript(account, isDerived ? \.total : \.balance, options)
    func new(_ value: Int) -> String { options.contains(.new) ? "\(value)" : "_" }
    let old: String = options.contains(.old) ? "1" : "_"

    #expect(transcript.take() == (options.contains(.initial) ? ["initial _→\(new(1))"] : []))
    account.balance = 2
    #expect(transcript.take() == (options.contains(.prior) ? ["prior \(old)→_"] : []) + ["\(old)→\(new(2))"])
  }

  @Test func rawValuesAreCocoas() {
    #expect([ObservingOptions.new, .old, .initial, .prior].map(\.rawValue) == [1, 2, 4, 8])
    #expect([ChangeKind.setting, .insertion, .removal, .replacement].map(\.rawValue) == [1, 2, 3, 4])
  }

  @Test func aPriorNotificationSeesTheOldState() {
    let account = Account()
    var seen: [Int] = []
    let observation = account.observe(\.balance, options: [.prior]) { account, _ in seen.append(account.balance) }
    account.balance = 5
    account.balance += 1
    #expect(seen == [0, 5, 5, 6])
    observation.invalidate()
  }

  @Test func aNilValueIsPresent() {
    let account = Account()
    let (direct, nested) = (Transcript(account, \.owner), Transcript(account, \.owner?.name))
    account.owner = nil
    #expect(direct.take() == ["nil→nil"])
    #expect(nested.take() == ["nil→nil"])
  }

  @Test func observersOfOnePathRunInRegistrationOrderEvenAfterRelinking() {
    let account = Account()
    var order: [Int] = []
    var observations: [KeyValueObservation] = []
    func register(_ number: Int) {
      account.observe(\.owner?.name) { _, _ in
        order.append(number)
        // This one links to the new owner before the second and third have.
        if observations.count == 3 { register(3) }
      }.store(in: &observations)
    }
    for number in 0..<3 { register(number) }
    account.owner = Person()
    account.owner?.name = "Ada"
    #expect(order == [0, 1, 2, 0, 1, 2, 3])
    observations = []
  }

  @Test func anObserverAddedDuringAChangeHearsOnlyLaterWrites() {
    let account = Account()
    var late: [Transcript] = []
    let observation = account.observe(\.balance) { account, change in
      guard change.newValue == 1 else { return }
      account.balance = 2
      late = [Transcript(account, \.balance), Transcript(account, \.total)]
      account.balance = 3
    }
    account.balance = 1
    #expect(late.map { $0.take() } == [["2→3"], ["2→3"]])
    observation.invalidate()
  }

  @Test func anObserverRemovedDuringAChangeHearsNoMoreOfIt() {
    let account = Account()
    var victims: [Transcript] = []
    let observation = account.observe(\.balance) { _, _ in
      for victim in victims { victim.observation?.invalidate() }
    }
    victims = [Transcript(account, \.balance), Transcript(account, \.total)]
    account.balance = 1
    #expect(victims.map { $0.take() } == [[], []])
    observation.invalidate()
  }

  @Test func onChangeFiresOnlyWhenTheValueDiffers() {
    let account = Account()
    var heard: [[Bool]] = []
    let observation = account.onChange(of: \.isOverdrawn, initial: true) { heard.append([$0, $1]) }
    for balance in [5, -1, -2, 0] { account.balance = balance }
    #expect(heard == [[false, false], [false, true], [true, false]])
    observation.invalidate()
  }

  @Test func severalPathsSayWhichChanged() {
    let account = Account()
    var heard: [String] = []
    let observation = account.observe(keyPaths: [\.balance, \.owner?.name], options: [.initial, .old, .new]) {
      heard.append("\($1 == \Account.balance ? "balance" : "name") \($2.text)")
    }
    account.balance = 1
    account.owner = Person("Ada")
    #expect(heard == ["balance initial _→0", "name initial _→nil", "balance 0→1", "name nil→Ada"])
    #expect(account.observationInfo.observerCount == 1)
    observation.invalidate()
    #expect(account.observationInfo.observerCount == 0)
  }

  @Test func anExpressionIsTrackedAcrossObjects() {
    let (savings, current) = (Account(), Account())
    var heard: [[Int]] = []
    let observation = trackChanges(of: { savings.balance + current.balance }, { heard.append([$0, $1]) })
    savings.balance = 10
    withBatchedChanges {
      savings.balance -= 4
      current.balance += 4
    }
    current.balance = 5
    #expect(heard == [[0, 10], [10, 11]])
    observation.invalidate()
  }
}
