import Foundation
import KVOKitClassic
import Testing

/// Runs `body` with the stack that Apple's systems give every thread but the main one.
private func onSmallStack(_ body: @escaping @Sendable () throws -> Bool) async throws -> Bool {
  try await withCheckedThrowingContinuation { continuation in
    let thread = Thread { continuation.resume(with: Result(catching: body)) }
    thread.stackSize = 512 << 10
    thread.start()
  }
}

private func nest(_ core: Any, times: Int, in wrap: (Any) -> Any) -> Any {
  (0..<times).reduce(core) { inner, _ in wrap(inner) }
}

/// Hides the wrapping from the compiler, which would otherwise take the optional off again.
private func optional(_ value: Any) -> Any {
  func erase(_ value: some Any) -> Any { value }
  return erase(Optional<Any>.some(value))
}

@Suite struct LimitTests {
  @Test func theDeepestArraysNeedOnlyASmallStack() async throws {
    let isRight: Bool = try await onSmallStack {
      let ada = Person("Ada")
      let box: Box<Any> = Box(0)
      try box.setValue(nest(ada, times: 256) { [$0] }, forKey: "value")
      try box.setValue(3, forKeyPath: "value.age")
      let corrected: Any? = try box.validateValue(-1, forKeyPath: "value.age")
      let ages: Any? = try box.value(forKeyPath: "value.age")
      let distinct: Any? = try Box([ages, ages]).value(forKeyPath: "value.@distinctUnionOfObjects.self")
      let sum: Any? = try box.value(forKeyPath: "value." + String(repeating: "@sum.", count: 256) + "age")
      return corrected as? Int == 0 && (distinct as? [Any])?.count == 1 && sum as? Int == 3
    }
    #expect(isRight)
  }

  @Test func theDeepestDictionariesNeedOnlyASmallStack() async throws {
    let isRight: Bool = try await onSmallStack {
      let (shared, path): (Shared, String) = (Shared(), "info" + String(repeating: ".a", count: 256))
      try shared.setValue(nest(1, times: 256) { ["a": $0] }, forKey: "info")
      shared.onTrigger = { [unowned shared] in shared.info["b"] = 1 }
      try shared.setValuesForKeys([path: 2, "trigger": 0])

      let ada = Person("Ada")
      ada.friend = ada
      defer { ada.friend = nil }
      let chain: Any = nest(["age": -1], times: 255) { ["friend": $0] }
      _ = try ada.validateValue(chain, forKey: "friend")
      try ada.setValuesForKeys(["friend": chain], validating: true)
      return try shared.value(forKeyPath: path) as? Int == 2 && ada.ageSets == 1
    }
    #expect(isRight)
  }

  @Test func optionalsMayBeNested256DeepAndNoMore() async throws {
    let isRight: Bool = try await onSmallStack {
      let (deepest, tooDeep): (Any, Any) = (nest(7, times: 256, in: optional), nest(7, times: 600, in: optional))
      let ada = Person()
      try ada.setValue(deepest, forKey: "age")
      let calls: [() throws -> Any?] = [
        { try ada.setValue(optional(deepest), forKey: "age") }, { try ada.setValue([tooDeep], forKey: "scores") },
        { try ada.mutableArrayValue(forKey: "scores").append(tooDeep) },
        { try Box(tooDeep).value(forKeyPath: "value.x") }, { try Box(tooDeep).setValue(1, forKeyPath: "value.x") },
        { try Box([tooDeep]).value(forKeyPath: "value.@sum.self") },
        { try Box([tooDeep]).value(forKeyPath: "value.@max.self") },
        { try Box([tooDeep]).value(forKeyPath: "value.@distinctUnionOfObjects.self") },
      ]
      return ada.age == 7 && calls.allSatisfy { failure($0)?.kind == .limitExceeded }
    }
    #expect(isRight)
  }

  @Test func aValueThatHoldsItsPartsManyTimesIsCutShort() {
    let row: [Int] = Array(repeating: 1, count: 100_000)
    let doubled: Any = nest(1, times: 40) { [$0, $0] }
    let cube: [[[Int]]] = Array(repeating: Array(repeating: row, count: 100_000), count: 100_000)
    let calls: [() throws -> Any?] = [
      { try Box<Any>(0).setValue(doubled, forKey: "value") },
      { try Box<Any>(0).setValuesForKeys(["value": doubled]) },
      { try Box<Any>(0).validateValue(doubled, forKey: "value") },
      { try Box<[Any]>([]).mutableArrayValue(forKey: "value").append(doubled) },
      { try Box([doubled]).value(forKeyPath: "value.@distinctUnionOfObjects.self") },
      { try Box<[[[Double]]]>([]).setValue(cube, forKey: "value") },
      { try Box([[cube]]).value(forKeyPath: "value.@distinctUnionOfSets.self") },
      { try Box([[1], Array(repeating: 1, count: 4_000_000)]).value(forKeyPath: "value.@unionOfArrays.self") },
    ]
    for (index, call) in calls.enumerated() { #expect(failure(call)?.kind == .limitExceeded, "call \(index)") }
  }

  @Test func aPartThatOccursTwiceCountsAtItsGreaterDepth() throws {
    let part: Any = nest(1, times: 200) { [$0] }
    let box: Box<Any> = Box(0)
    try box.setValue([part, nest(part, times: 55) { [$0] }], forKey: "value")
    #expect(
      failure { try box.setValue([part, nest(part, times: 56) { [$0] }], forKey: "value") }?.kind == .limitExceeded)
  }

  @Test func aLargeValueThatNeedsNoWalkIsNotRefused() throws {
    let grid: [[Int]] = Array(repeating: Array(repeating: 1, count: 10_000), count: 10_000)
    let box: Box<[[Int]]> = Box([])
    try box.setValuesForKeys(["value": grid])
    #expect(box.value.count == 10_000)
  }
}
