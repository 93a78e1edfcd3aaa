import KVOKitClassic
import Testing

private final class Cart: KVObject {
  @Observed var prices: [Int] = []
  @Observed var next: Cart?
  @Computed({ (cart: Cart) in
    cart.evaluations += 1
    return cart.prices.reduce(0, +) + cart.fee
  }) var total: Int
  @Computed({ (cart: Cart) in cart.prices.filter { $0 > 9 } }) var dear: [Int]
  @Computed({ (cart: Cart) in cart.next?.last ?? cart.next }) var last: Cart?
  @Arranged(\Cart.prices, sortedBy: { $1 }) var sorted: [Int]
  @Aggregated(\Cart.prices, maxOf: { $0 }) var dearest: Int?
  var (evaluations, fee) = (0, 0)

  override class var keys: [KVCKey] {
    [
      KVCKey("prices", \Cart.prices), KVCKey("next", \Cart.next), KVCKey("total", readOnly: \Cart.total),
      KVCKey("dear", readOnly: \Cart.dear), KVCKey("last", readOnly: \Cart.last),
      KVCKey("sorted", readOnly: \Cart.sorted), KVCKey("dearest", readOnly: \Cart.dearest),
    ]
  }
}

private final class Till: KVObject {
  var heard: [String] = []

  override func observeValue(
    forKeyPath keyPath: String?, of object: Any?, change: [KeyValueChangeKey: Any]?, context: UnsafeMutableRawPointer?
  ) {
    heard.append("\(keyPath ?? "") \(change?[.oldKey] ?? "")>\(change?[.newKey] ?? "")")
  }
}

struct ComputedKeyTests {
  private let cart: Cart = Cart()

  @Test func itIsReadByNameFromItsCacheAndCannotBeSet() throws {
    try cart.setValue([5, 10], forKey: "prices")
    for _ in 0..<3 { #expect(try cart.value(forKey: "total") as? Int == 15) }
    #expect(failure { try cart.setValue(1, forKey: "total") }?.description.contains("read-only") == true)
    #expect((cart.total, cart.evaluations) == (15, 1))
  }

  @Test func itsObserversByNameShareOneRunAndHearNoEqualResult() throws {
    let (outer, till) = (Cart(), Till())
    outer.next = cart
    let logs = [try Log(cart, "total"), try Log(outer, "next.total")]
    try cart.addObserver(till, forKeyPath: "total", options: [.old, .new], context: nil)
    cart.prices = [1, 2]
    cart.prices = [3]
    #expect(logs.map(\.lines) == [["0>3"], ["0>3"]] && till.heard == ["total 0>3"])
    #expect(cart.evaluations == 3)
  }

  @Test func aPathMayGoOnThroughIt() throws {
    let (second, third) = (Cart(), Cart())
    let (sum, lastTotal) = (try Log(cart, "dear.@sum.self"), try Log(cart, "last.total"))
    cart.prices = [10, 20]
    cart.prices.append(1)
    cart.next = second
    third.prices = [7]
    second.next = third
    second.prices = [1]
    #expect(sum.lines == ["0>30"] && lastTotal.lines == ["nil>0", "0>7"])
  }

  @Test func liveCollectionsAreObservedByNameWithTheirEdits() throws {
    let outer = Cart()
    (outer.next, cart.prices) = (cart, [5, 1])
    let (sorted, dearest) = (try Log(outer, "next.sorted"), try Log(cart, "dearest"))
    try cart.mutableArrayValue(forKey: "prices").append(3)
    cart.prices = [8]
    outer.next = nil
    #expect(sorted.lines == [">[3]", "[1, 3, 5]>[8]", "[8]>nil"] && dearest.lines == ["5>8"])
    #expect(sorted.changes.map(\.indexes) == [RangeSet(1..<2), nil, nil])
  }

  @Test func announcingItByNameRunsItAgain() throws {
    let total = try Log(cart, "total")
    try cart.willChangeValue(forKey: "total")
    cart.fee = 2
    try cart.didChangeValue(forKey: "total")
    #expect(total.lines == ["0>2"])
  }
}
