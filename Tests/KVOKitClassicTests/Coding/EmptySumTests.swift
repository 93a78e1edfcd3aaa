import Foundation
import KVOKitClassic
import Testing

private final class Line: KVObject {
  @Observed var price: Decimal = 2
  @Observed var weight: Float = 1
  @Observed var count: UInt8 = 1
  @Observed var rebate: Decimal?
  @Observed var rates: [String: Double] = ["tax": 0.5]
  @Observed var parts: [Line] = []

  override class var keys: [KVCKey] {
    [
      KVCKey("price", \Line.price), KVCKey("weight", \Line.weight), KVCKey("count", \Line.count),
      KVCKey("rebate", \Line.rebate), KVCKey("rates", \Line.rates), KVCKey("parts", \Line.parts),
    ]
  }
}

private func typeAndValue(_ result: Any?) -> String {
  result.map { "\(type(of: $0)) \($0)" } ?? "nil"
}

struct EmptySumTests {
  @Test(arguments: [
    "@sum.price", "@sum.weight", "@sum.count", "@sum.rebate", "@sum.rates.tax", "price.@sum.self",
    "rates.tax.@sum.self",
    "@sum.parts.@sum.price", "@sum.parts.@max.weight", "@sum.parts.@avg.count", "@sum.parts.@count",
    "@sum.parts.price.@count",
  ])
  func theSumOfNoElementsHasTheTypeOfTheSumOfSome(path: String) throws {
    let line = Line()
    (line.rebate, line.parts) = (1, [Line()])
    let some = try #require(try [line].value(forKeyPath: path))
    let none = try #require(try [Line]().value(forKeyPath: path))
    #expect(type(of: none) == type(of: some))
    #expect(Double("\(none)") == 0)
  }

  @Test func valuesThatAreAllNilKeepTheirType() throws {
    #expect(try [Line()].value(forKeyPath: "@sum.rebate") as? Decimal == 0)
    #expect(try [Line()].value(forKeyPath: "@avg.rebate") as? Decimal == 0)
    #expect(try [Line]().value(forKeyPath: "@avg.rebate") == nil)
  }

  @Test func aCollectionOfNumbersTellsItsOwnType() throws {
    #expect(try typeAndValue(Box(Set<Double>()).value(forKeyPath: "value.@sum.self")) == "Double 0.0")
    #expect(try typeAndValue(Box([Any]()).value(forKeyPath: "value.@sum.self")) == "Int 0")
    #expect(try typeAndValue([Line]().value(forKeyPath: "@sum.unlisted")) == "Int 0")
  }

  @Test func anObserverGetsOneTypeThroughout() throws {
    let order = Line()
    let log = try Log(order, "parts.@sum.weight")
    order.parts = [Line()]
    order.parts = []
    #expect(log.lines == ["0.0>1.0", "1.0>0.0"])
  }
}
