import Foundation

/// What the declared types say about the values that `@sum` adds, for when there are none to look at.
struct TermType {
  /// The element type of the collection from which the values are read.
  let elementType: Any.Type
  /// The first step of the path that applies to that collection.
  let firstStep: Int

  /// The sum of no terms. It is a whole number unless the keys lead to a type that is known to be otherwise.
  func zero(along path: StringPath) -> Number {
    var (type, isAveraged): (Any.Type, Bool) = (Self.innermost(elementType), false)
    for step in path.steps[firstStep...] where step != "self" {
      if let collectionOperator = CollectionOperator(rawValue: step) {
        if collectionOperator == .count { return isAveraged ? .binary(0) : .whole(0) }
        if collectionOperator == .average { isAveraged = true }
      } else {
        type = Self.innermost(Self.type(of: step, in: type) ?? Any.self)
      }
    }
    if type == Decimal.self || type is NSDecimalNumber.Type { return .decimal(0) }
    return isAveraged || type is any BinaryFloatingPoint.Type ? .binary(0) : .whole(0)
  }

  private static func type(of key: String, in type: Any.Type) -> Any.Type? {
    if let dictionary = type as? any DictionaryValue.Type { return dictionary.elementType }
    return (type as? any KeyValueCoding.Type).flatMap { KeyTable.of(class: $0)[key]?.property.valueType }
  }

  /// A step passes through optionals, arrays and sets to what they hold.
  private static func innermost(_ type: Any.Type) -> Any.Type {
    var type: Any.Type = type
    while let inner: Any.Type = (type as? any OptionalValue.Type)?.wrappedType
      ?? (type as? any ListValue.Type)?.elementType
    {
      type = inner
    }
    return type
  }
}
