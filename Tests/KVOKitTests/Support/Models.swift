import KVOKit

final class Person: KeyValueObservable {
  @Observed var name: String
  @Observed var age: Int = 0
  @Observed var friend: Person?

  init(_ name: String = "") {
    self.name = name
  }
}

final class Account: KeyValueObservable {
  struct Limits: Equatable {
    var daily: Int = 0
    var monthly: Int = 0
  }

  @Observed var balance: Int = 0
  @Observed var bonus: Int = 0
  @Observed var owner: Person?
  @Observed var limits: Limits = Limits()
  @Observed var prices: [String: Int] = [:]
  @ObservedManually var progress: Int = 0
  @ObservedWeak var auditor: Person?
  var plain: Int = 0

  var total: Int { balance + bonus }
  var isOverdrawn: Bool { balance < 0 }
}

final class Order: KeyValueObservable {
  @Observed var items: [Int]
  @Observed var tags: Set<Int> = []
  @Observed var people: [Person] = []
  @Observed var next: Order?
  @ObservedManually var log: [Int] = []

  var evenItems: [Int] { items.filter { $0.isMultiple(of: 2) } }
  var sameItems: [Int] { items }
  var totalAge: Int { people.reduce(0) { $0 + $1.age } }

  init(_ items: [Int] = []) {
    self.items = items
  }
}

final class Counter: SharedObservable, @unchecked Sendable {
  @ObservedAtomic var count: Int = 0
  @ObservedAtomic var other: Int = 0
  @ObservedAtomic var items: [Int] = []
  @ObservedAtomic var tags: Set<Int> = []
  @ObservedAtomic var next: Counter?

  var sum: Int { count + other }

  func increment() {
    withLock(\.$count) { $0 += 1 }
  }
}
