import Foundation

/// A number as it is written in decimal, held exactly: its digits times a power of ten.
struct Numeral: NumberSource, Equatable {
  /// Neither `UInt128` nor `Decimal` holds more.
  private static let mostExactDigits: Int = 39

  private let sign: String
  /// Without zeros at either end, and so empty for zero.
  private let digits: String
  private let exponent: Int

  /// Accepts a sign, digits with one optional point, and an exponent, with white space around them. Nothing else.
  init?(_ text: String) {
    var rest: ArraySlice<UInt8> = Array(text.trimmingCharacters(in: .whitespacesAndNewlines).utf8)[...]
    func take(oneOf symbols: String) -> UInt8? {
      rest.first.map(symbols.utf8.contains) == true ? rest.removeFirst() : nil
    }

    let isNegative: Bool = take(oneOf: "+-") == UInt8(ascii: "-")
    var figures: [UInt8] = []
    while let digit: UInt8 = take(oneOf: "0123456789") { figures.append(digit) }
    var point: Int = figures.count
    if take(oneOf: ".") != nil {
      while let digit: UInt8 = take(oneOf: "0123456789") { figures.append(digit) }
    }
    if take(oneOf: "eE") != nil {
      guard let shift = Int32(String(decoding: rest, as: UTF8.self)) else { return nil }
      (point, rest) = (point + Int(shift), [])
    }
    guard rest.isEmpty, !figures.isEmpty else { return nil }

    while figures.last == UInt8(ascii: "0") { figures.removeLast() }
    digits = String(decoding: figures.drop { $0 == UInt8(ascii: "0") }, as: UTF8.self)
    exponent = figures.isEmpty ? 0 : point - figures.count
    sign = isNegative && !figures.isEmpty ? "-" : ""
  }

  var integer: Int128? { wholeSpelling.flatMap { Int128($0) } }
  var unsigned: UInt128? { wholeSpelling.flatMap { UInt128($0) } }

  var decimal: Decimal? {
    guard digits.utf8.count <= Self.mostExactDigits, Int8(exactly: exponent) != nil else { return nil }
    return Decimal(string: spelling).flatMap { Numeral($0.description) == self ? $0 : nil }
  }

  /// Few decimal fractions have an exact binary form, so they get the nearest. A whole number must survive.
  var double: Double? {
    guard let nearest: Double = roundedDouble else { return nil }
    if exponent < 0 { return nearest == 0 ? nil : nearest }
    return Numeral(nearest.description) == self || magnitude.flatMap { Double(exactly: $0) } != nil ? nearest : nil
  }

  var roundedDouble: Double? {
    Double(spelling).flatMap { $0.isFinite ? $0 : nil }
  }

  private var magnitude: UInt128? { integer?.magnitude ?? unsigned }

  private var wholeSpelling: String? {
    guard exponent >= 0, digits.utf8.count + exponent <= Self.mostExactDigits else { return nil }
    return sign + "0" + digits + String(repeating: "0", count: exponent)
  }

  private var spelling: String { "\(sign)\(digits.isEmpty ? "0" : digits)e\(exponent)" }
}
