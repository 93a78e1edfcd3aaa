import Foundation
import KVOKit
import Testing

private struct Uncodable: Equatable {
  let width: Int
}

private class Rectangle: KeyValueObservable, Codable {
  @Computed({ (shape: Rectangle) in shape.width * shape.height }) var area: Int
  @Observed var width: Int
  @Observed var height: Int
  @Observed var inner: Rectangle?
  @Computed({ (shape: Rectangle) in 2 * (shape.width + shape.height) }) var perimeter: Int
  @Computed({ (shape: Rectangle) in Uncodable(width: shape.width) }) var uncodable: Uncodable
  @Computed({ (shape: Rectangle) in shape.inner?.area }) var innerArea: Int?
}

private final class Square: Rectangle {
  @Computed({ (shape: Square) in shape.width }) var side: Int
}

private final class Scores<Score: Codable & Comparable & AdditiveArithmetic>: KeyValueObservable, Codable {
  @Observed var all: [Score] = []
  @Arranged(\Scores.all, sortedBy: { _, score in score }) var rising: [Score]
  @Arranged(\Scores.all, where: { _, score in score > .zero }) var positive: [Score]
  @Aggregated(\Scores.all, sumOf: { $0 }) var total: Score
  @Aggregated(\Scores.all, maxOf: { $0 }) var best: Score?
}

@MainActor
private final class Label: KeyValueObservable, @MainActor Codable {
  @Observed var text = ""
  @Computed({ (label: Label) in label.text.count }) var length: Int
}

private final class Scaled: KeyValueObservable, Codable {
  @Observed var base = 1
  @Computed<Scaled, Int> var scaled: Int

  init(factor: Int) {
    _scaled = Computed { $0.base * factor }
  }
}

private final class Contended: KeyValueObservable, Codable {
  @Observed var number = 0
  @Computed({ (owner: Contended) in owner.number + 1 }) var next: Int
  @Computed({ (owner: Contended) in owner.number - 1 }) var previous: Int
}

private func decode<Value: Decodable>(_ type: Value.Type, _ text: String) throws -> Value {
  try JSONDecoder().decode(type, from: Data(text.utf8))
}

private func json(_ value: some Encodable) throws -> String {
  let encoder = JSONEncoder()
  encoder.outputFormatting = .sortedKeys
  return String(decoding: try encoder.encode(value), as: UTF8.self)
}

struct DerivedCodableTests {
  @Test func eachDerivedPropertyKeepsItsOwnFormulaAndHasNoKey() throws {
    let text = #"{"height":4,"inner":{"height":2,"width":1},"width":3}"#
    let shape = try decode(Rectangle.self, text)
    #expect([shape.area, shape.perimeter, shape.innerArea, shape.inner?.perimeter] == [12, 14, 2, 6])
    #expect(shape.uncodable == Uncodable(width: 3))
    #expect(try json(shape) == text)

    let areas = Transcript(shape, \.area)
    shape.width = 5
    #expect(areas.take() == ["12→20"])
  }

  @Test func aStoredValueForADerivedKeyIsPassedOver() throws {
    let square = try decode(Square.self, #"{"area":"stale","height":3,"width":3}"#)
    #expect(square.area == 9 && square.perimeter == 12 && square.side == 3)
  }

  @Test func liveCollectionsOfDecodedObjectsShareNothing() throws {
    let both = try decode([Scores<Int>].self, #"[{"all":[3,-1,2]},{"all":[7]}]"#)
    #expect(both.map(\.rising) == [[-1, 2, 3], [7]])
    #expect(both.map(\.total) == [4, 7])
    both[1].all.append(-9)
    #expect(both.map(\.positive) == [[3, 2], [7]])
    #expect(both.map(\.total) == [4, -2])
    #expect(both.map(\.best) == [3, 7])
    #expect(try json(both[0]) == #"{"all":[3,-1,2]}"#)
    #expect(try decode(Scores<Double>.self, #"{"all":[0.5,1]}"#).total == 1.5)
  }

  @MainActor @Test func anIsolatedConformanceDecodes() throws {
    #expect(try JSONDecoder().decode(Label.self, from: Data(#"{"text":"four"}"#.utf8)).length == 4)
  }

  @Test func aFormulaThatAnInitialiserAssignsIsNotGuessed() throws {
    let text = try json(Scaled(factor: 2))
    #expect(text == #"{"base":1}"#)
    let error = #expect(throws: DecodingError.self) { try decode(Scaled.self, text) }
    #expect("\(error as Any)".contains("Scaled.scaled"))
  }

  @Test func threadsMayDecodeAndMakeObjectsAtOnce() {
    DispatchQueue.concurrentPerform(iterations: 16) { number in
      #expect(Contended().next == 1)
      let decoded = try? decode(Contended.self, #"{"number":\#(number)}"#)
      #expect(decoded?.next == number + 1 && decoded?.previous == number - 1)
    }
  }
}
