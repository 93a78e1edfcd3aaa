// error: does not conform to the 'Sendable' protocol

import KVOKit

nonisolated final class Drawer {}

final class Office: SharedObservable, @unchecked Sendable {
  @ObservedAtomic var drawer: Drawer?
}
