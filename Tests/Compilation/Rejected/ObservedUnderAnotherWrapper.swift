// error: 'wrappedValue' is unavailable: @Observed works only in a class that conforms to KeyValueObservable

import KVOKit

@propertyWrapper
struct Logged<Value> {
  var wrappedValue: Value
}

final class Speaker: KeyValueObservable {
  @Logged @Observed var volume: Int = 0
}
