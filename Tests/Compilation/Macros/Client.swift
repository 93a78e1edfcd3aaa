// Compiles without a warning, whatever the default isolation.

import KVOKitClassic
import KVOKitMacros
import KVOKitObservation

@KeyValueObservable
public class Card: Codable {
  public var title = "" { didSet { title = String(title.prefix(80)) } }
  public internal(set) weak var parent: Card?
  var tags: [String] = [] { didSet { tags.sort() } }

  public init(title: String) {
    self.title = title
  }
}

@MainActor @KeyValueObservable(keys: true)
public final class Screen: ObservationTrackable, @MainActor KeyValueCoding {
  var count = 0 {
    didSet {
      if count > 9 { Task { count = 0 } }
    }
  }
}

@KeyValueObservable(keys: true)
nonisolated open class Person: KVObject {
  open var name = "" { willSet { print(newValue) } }
}

@KeyValueObservable
final class Statistics: SharedObservable, @unchecked Sendable {
  @ObservedAtomic var hits = 0
}

@KeyValueObservable
nonisolated final class Mixed {
  @MainActor var title = "" { didSet { title = title.lowercased() } }
  @MainActor var count = 0

  @MainActor init() {}
}

nonisolated func hit(_ statistics: Statistics) {
  statistics.hits = 1
}
