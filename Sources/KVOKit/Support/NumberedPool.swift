/// Values that are each found by a small number, which is used again once its value has been removed.
@usableFromInline
struct NumberedPool<Value> {
  @usableFromInline var values: [Value?] = []
  @usableFromInline var unusedNumbers: [Int] = []

  @inlinable
  init() {}

  @inlinable
  subscript(number: Int) -> Value { values[number].unsafelyUnwrapped }

  @inlinable
  mutating func add(_ value: Value) -> Int {
    guard let number: Int = unusedNumbers.popLast() else {
      values.append(value)
      return values.count - 1
    }
    values[number] = value
    return number
  }

  @inlinable
  mutating func remove(_ number: Int) -> Value {
    let value: Value = values[number].take().unsafelyUnwrapped
    unusedNumbers.append(number)
    if unusedNumbers.count == values.count { (values, unusedNumbers) = ([], []) }
    return value
  }
}
