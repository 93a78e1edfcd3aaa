import Foundation

/// A number that can be had in other types. Each form is nil if it would lose something.
protocol NumberSource {
  var integer: Int128? { get }
  /// For the whole numbers that are too large for ``integer``.
  var unsigned: UInt128? { get }
  var decimal: Decimal? { get }
  var double: Double? { get }
  /// Nil only if the number is out of range.
  var roundedDouble: Double? { get }
}

extension NumberSource {
  func whole<Whole: BinaryInteger>(as _: Whole.Type) -> Whole? {
    integer.flatMap { Whole(exactly: $0) } ?? unsigned.flatMap { Whole(exactly: $0) }
  }

  /// A type narrower than `Double` may round, but not overflow.
  func floating<Floating: BinaryFloatingPoint>(as _: Floating.Type) -> Floating? {
    let mayRound: Bool = Floating.significandBitCount < Double.significandBitCount
    guard let source: Double = mayRound ? roundedDouble : double else {
      return mayRound ? nil : integer.flatMap { Floating(exactly: $0) } ?? unsigned.flatMap { Floating(exactly: $0) }
    }
    let result = Floating(source)
    return result.isFinite == source.isFinite ? result : nil
  }
}

/// A value of any number type, `NSNumber` included. Booleans are not numbers.
enum Number: NumberSource {
  case whole(Int128)
  /// Above `Int128.max`.
  case large(UInt128)
  case binary(Double)
  case decimal(Decimal)

  init?(_ value: Any) {
    if let integer: Int = exactly(value) {
      self = .whole(Int128(integer))
    } else if let double: Double = exactly(value) {
      self = .binary(double)
    } else if let number: Number = Number.uncommon(value) {
      self = number
    } else {
      return nil
    }
  }

  /// The number that a string spells: exact if it is whole, and otherwise the nearest `Double`.
  init?(spelledBy text: String) {
    guard let numeral = Numeral(text),
      let number: Number = numeral.integer.map(Number.whole) ?? numeral.double.map(Number.binary)
        ?? numeral.unsigned.map(Number.large)
    else { return nil }
    self = number
  }

  private static func uncommon(_ value: Any) -> Number? {
    if let decimal: Decimal = exactly(value) { return .decimal(decimal) }
    if type(of: value) is NSNumber.Type {
      guard boolean(from: value) == nil, let boxed = value as? NSNumber else { return nil }
      if let decimal = boxed as? NSDecimalNumber { return .decimal(decimal.decimalValue) }
      return switch UnicodeScalar(UInt8(truncatingIfNeeded: boxed.objCType.pointee)) {
      case "f", "d": .binary(boxed.doubleValue)
      case "Q", "L": .whole(Int128(boxed.uint64Value))
      default: .whole(Int128(boxed.int64Value))
      }
    }
    if let integer = value as? any BinaryInteger {
      return Int128(exactly: integer).map(Number.whole) ?? UInt128(exactly: integer).map(Number.large)
    }
    guard let floating = value as? any BinaryFloatingPoint else { return nil }
    return floating.isNaN ? .binary(.nan) : Double(exactly: floating).map(Number.binary)
  }

  var integer: Int128? {
    switch self {
    case .whole(let integer): integer
    case .large: nil
    case .binary(let double): Int128(exactly: double)
    case .decimal(let decimal): Numeral(decimal.description)?.integer
    }
  }

  var unsigned: UInt128? {
    switch self {
    case .whole(let integer): UInt128(exactly: integer)
    case .large(let integer): integer
    case .binary(let double): UInt128(exactly: double)
    case .decimal(let decimal): Numeral(decimal.description)?.unsigned
    }
  }

  var decimal: Decimal? {
    switch self {
    case .large(let integer): Numeral(integer.description)?.decimal
    case .whole(let integer): Int(exactly: integer).map { Decimal($0) } ?? Numeral(integer.description)?.decimal
    // By way of its shortest spelling, so that 0.1 stays 0.1.
    case .binary(let double): double.isNaN ? .nan : Numeral(double.description)?.decimal
    case .decimal(let decimal): decimal
    }
  }

  var double: Double? {
    switch self {
    case .whole(let integer): Double(exactly: integer)
    case .large(let integer): Double(exactly: integer)
    case .binary(let double): double
    case .decimal(let decimal): decimal.isNaN ? .nan : Numeral(decimal.description)?.double
    }
  }

  var roundedDouble: Double? { approximation }

  var approximation: Double {
    switch self {
    case .whole(let integer): Double(integer)
    case .large(let integer): Double(integer)
    case .binary(let double): double
    case .decimal(let decimal): Numeral(decimal.description)?.roundedDouble ?? .nan
    }
  }

  var isNaN: Bool {
    switch self {
    case .whole, .large: false
    case .binary(let double): double.isNaN
    case .decimal(let decimal): decimal.isNaN
    }
  }

  func isLess(than other: Number) -> Bool {
    if case .binary(let one) = self, case .binary(let other) = other { return one < other }
    if let one: Int128 = integer, let other: Int128 = other.integer { return one < other }
    if let one: UInt128 = unsigned, let other: UInt128 = other.unsigned { return one < other }
    if let one: Decimal = decimal, let other: Decimal = other.decimal { return one < other }
    return approximation < other.approximation
  }
}
