// error: cannot convert value of type 'ReferenceWritableKeyPath<Speaker, Int>' to expected argument type 'ReferenceWritableKeyPath<Speaker, Clamped>'

import KVOKit

@propertyWrapper
struct Clamped {
  var wrappedValue: Int
}

final class Speaker: KeyValueObservable {
  @Observed @Clamped var volume: Int = 0
}
