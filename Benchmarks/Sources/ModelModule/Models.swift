import KVOKit
import Observation

// Apps keep their model in a module of its own, whose accessors the optimiser cannot inline.

public final class FinalModel: KeyValueObservable {
  @Observed public var a: Int = 0
  @Observed public var items: [Int] = []

  public init() {}
}

open class OpenModel: KeyValueObservable {
  @Observed open var a: Int = 0
  @Observed open var items: [Int] = []

  public init() {}
}

@Observable
public final class TrackedModel {
  public var a: Int = 0
  public var items: [Int] = []

  public init() {}
}
