/// A dictionary with object numbers for its keys.
///
/// An archiver numbers its objects in order from zero. Those go into an array, which saves hashing each number three times.
struct NumberedValues<Value> {
  private var consecutive: [Value?] = []
  private var others: [Int: Value] = [:]
  /// The array grows no further, since the numbers in a replica rise without end.
  private let expectedCount: Int

  init(expectedCount: Int) {
    self.expectedCount = expectedCount
  }

  var values: [Value] { consecutive.compactMap { $0 } + others.values }

  func allSatisfy(_ condition: (Value) -> Bool) -> Bool {
    consecutive.allSatisfy { $0.map(condition) ?? true } && others.values.allSatisfy(condition)
  }

  subscript(number: Int) -> Value? {
    get { consecutive.indices.contains(number) ? consecutive[number] : others[number] }
    set {
      if consecutive.indices.contains(number) {
        consecutive[number] = newValue
      } else if number == consecutive.count, number < expectedCount, others.isEmpty {
        consecutive.append(newValue)
      } else {
        others[number] = newValue
      }
    }
  }
}
