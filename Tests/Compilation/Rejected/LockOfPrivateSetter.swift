// error: ReferenceWritableKeyPath

import KVOKit

final class Office: SharedObservable, @unchecked Sendable {
  @ObservedAtomic private(set) var tickets: Int = 0
}

func steal(from office: Office) {
  office.withLock(\.$tickets) { $0 = 0 }
}
