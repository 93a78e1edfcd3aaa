import Foundation
import KVOKitClassic
import Testing

/// What a property that starts as `start` holds after it is given `value`, or nil if that is refused.
private func stored<Value: Equatable>(_ value: Any?, over start: Value) -> Value? {
  let box: Box<Value> = Box(start)
  guard failure({ try box.setValue(value, forKey: "value") }) != nil else { return box.value }
  #expect(box.value == start)
  return nil
}

private func parsed(_ text: String) throws -> Any? {
  try json("{\"value\": \(text)}")["value"]
}

@Suite struct ConversionTests {
  @Test func numbersConvertWhenTheyFitExactly() throws {
    #expect(stored(3.0, over: 0) == 3)
    #expect(stored(255, over: UInt8(0)) == 255)
    #expect(stored(Int8(-3), over: 0.0) == -3)
    #expect(stored(Float(0.5), over: 0.0) == 0.5)
    #expect(stored(Decimal(12), over: 0) == 12)
    #expect(stored(NSNumber(value: Int8(1)), over: 0) == 1)
    #expect(stored(try parsed("18446744073709551615"), over: UInt64(0)) == .max)
    #expect(stored(try parsed("9007199254740993.0"), over: 0) == 9_007_199_254_740_993)
    #expect(stored(try parsed("19.99"), over: Decimal(0)) == Decimal(string: "19.99"))
    #expect(stored(try parsed("3.14159265358979323846"), over: 0.0) == .pi)
  }

  @Test func numbersThatWouldLoseSomethingAreRefused() throws {
    for value in [3.9, Double.nan, Double.infinity, UInt64.max, Double(Int.max), Decimal.nan, true] as [Any] {
      #expect(stored(value, over: 7) == nil, "\(value)")
    }
    #expect(stored(300, over: UInt8(7)) == nil)
    #expect(stored(-1, over: UInt(7)) == nil)
    #expect(stored(Int.max, over: 7.0) == nil)
    #expect(stored(1e300, over: Decimal(7)) == nil)
    #expect(stored(try parsed("true"), over: 7) == nil)
    #expect(stored(5, over: "") == nil)
  }

  @Test func floatMayRoundButNotOverflow() {
    #expect(stored(0.1, over: Float(0)) == 0.1)
    #expect(stored(16_777_217, over: Float(0)) == 16_777_216)
    #expect(stored(Double.infinity, over: Float(0)) == .infinity)
    #expect(stored(Double.nan, over: Float(0))?.isNaN == true)
    #expect(stored(1e300, over: Float(0)) == nil)
  }

  @Test func aStringThatIsWhollyANumberConverts() {
    for text in ["42", " 42\n", "+42", "042", "42.0", "4.2e1", "4200E-2"] { #expect(stored(text, over: 0) == 42) }
    #expect(stored("-9223372036854775808", over: 0) == .min)
    #expect(stored("-0", over: UInt(1)) == 0)
    #expect(stored("-.5", over: 0.0) == -0.5)
    #expect(stored("1e23", over: 0.0) == 1e23)
    #expect(stored("0.10", over: Decimal(0)) == Decimal(string: "0.1"))
    #expect(stored("9007199254740993", over: 0.0) == nil)
    #expect(stored("1.0000000000000000001", over: 0) == nil)
  }

  @Test(arguments: ["", " ", "abc", "1,5", "1 2", "12px", "0x10", "nan", "inf", "-", ".", "1e", "1e999", "1e-999", "٣"])
  func anyOtherStringIsNoNumber(text: String) {
    #expect(stored(text, over: 7) == nil)
    #expect(stored(text, over: 7.0) == nil)
    #expect(stored(text, over: Decimal(7)) == nil)
  }

  @Test func booleansComeFromWordsAndFromZeroAndOne() throws {
    for value in ["true", "YES", " 1 ", 1, 1.0, try parsed("true")] as [Any?] {
      #expect(stored(value, over: false) == true)
    }
    for value in ["False", "no", "0", 0, try parsed("0")] as [Any?] { #expect(stored(value, over: true) == false) }
    for value in [2, -1, 0.5, "on", "", try parsed("2")] as [Any?] { #expect(stored(value, over: true) == nil) }
  }

  @Test func rawValuesBecomeTheirCases() {
    #expect(stored("admin", over: Role.member) == .admin)
    #expect(stored("2", over: ChangeKind.setting) == .insertion)
    #expect(stored("admin", over: Role?.none) == .admin)
    #expect(stored("boss", over: Role.member) == nil)
  }

  @Test func nullBecomesNil() {
    #expect(stored(NSNull(), over: Int?.some(1)) == .some(nil))
    #expect(stored(NSNull(), over: 1) == nil)
  }

  @Test func collectionsConvertElementByElement() throws {
    #expect(stored(try parsed(#"[1, "2", null]"#), over: [Int?]()) == [1, 2, nil])
    #expect(stored(try parsed(#"{"a": ["admin"]}"#), over: [String: Set<Role>]()) == ["a": [.admin]])
    #expect(stored(NSArray(array: [1, "2"]), over: [Double]()) == [1, 2])
    #expect(stored(NSDictionary(dictionary: ["1": "x"]), over: [Int: String]()) == [1: "x"])
    #expect(stored(NSSet(array: ["1"]), over: Set<Int>()) == [1])
    #expect(stored(["1": 1, "01": 2], over: [Int: Int]()) == nil)
    #expect(stored([1, 2.5], over: [7]) == nil)
    #expect(stored(1, over: [7]) == nil)
  }

  @Test func onlyWhatIsHashableGoesIntoASetOfAnything() throws {
    #expect(stored([1, "a"] as [Any], over: Set<AnyHashable>()) == [1, "a"])
    #expect(stored([["a": 1] as [String: Any]], over: Set<AnyHashable>()) == nil)
  }

  @Test func aLongNumberFromJSONCanBeHashed() throws {
    let digits: String = "0.12345678901234567890123"
    let (list, expected): (Any?, Decimal) = (
      try parsed("[\(digits), \(digits)]"), try #require(Decimal(string: digits))
    )
    #expect(stored(list, over: Set<AnyHashable>()) == [expected])
    #expect(try (Box(list).value(forKeyPath: "value.@distinctUnionOfObjects.self") as? [Any])?.count == 1)
  }

  @Test func anObjectOfASubclassIsAccepted() {
    let ada = Person()
    #expect(stored(ada, over: KVObject()) == ada)
    #expect(stored(KVObject(), over: ada) == nil)
  }
}
