import Harness
import KVOKit
import KVOKitObservation

final class Model: KeyValueObservable {
  @Observed var a: Int = 0
  @Observed var b: Int = 0
  @Observed var c: Int = 0
  @Observed var d: Int = 0

  var sum: Int { a + b }
}

/// The compiler cannot see every use of a public property, so it keeps a dynamic exclusivity check on each access.
public final class PublicModel: KeyValueObservable {
  @Observed public var a: Int = 0
  public var plain: Int = 0
}

class BaseModel: KeyValueObservable {
  @Observed var a: Int = 0
}

class SubclassModel: BaseModel {}

final class GenericModel<Value>: KeyValueObservable {
  @Observed var a: Value

  init(_ a: Value) {
    self.a = a
  }

  // These are as a caller in another module would reach them.

  @inline(never) @_semantics("optimize.sil.specialize.generic.never")
  func getUnspecialised() -> Value {
    a
  }

  @inline(never) @_semantics("optimize.sil.specialize.generic.never")
  func setUnspecialised(_ value: Value) {
    a = value
  }
}

final class AtomicModel: SharedObservable, @unchecked Sendable {
  @ObservedAtomic var a: Int = 0
}

final class BridgedModel: ObservationTrackable {
  @Observed var a: Int = 0
}

final class Doubler: KeyValueObservable {
  @Observed var a: Int = 0
  @Computed({ (model: Doubler) in 2 * model.a }) var doubled: Int
}

final class Node: KeyValueObservable {
  @Observed var a: Int = 0
  @Observed var next: Node?

  init(length: Int) {
    next = length > 1 ? Node(length: length - 1) : nil
  }
}

final class List: KeyValueObservable {
  @Observed var numbers: [Int] = []
  @Observed var models: [BaseModel] = []

  var total: Int { models.reduce(0) { $0 + $1.a } }

  init(numbers count: Int) {
    numbers = Array(0..<count)
  }

  init(models count: Int) {
    models = (0..<count).map { _ in BaseModel() }
  }
}

/// Adds the new value to the checksum, if the old value is the one before it.
@inline(__always)
func hear(old: Int?, new: Int?) {
  if let old, let new, new == old &+ 1 { tally(new) }
}

/// Xorshift, so that every run shuffles alike.
struct SeededGenerator: RandomNumberGenerator {
  private var state: UInt64 = 0x2545_F491_4F6C_DD1D

  mutating func next() -> UInt64 {
    state ^= state << 13
    state ^= state >> 7
    state ^= state << 17
    return state
  }
}
