// This module is built without reflection metadata.

import KVOKit

open class Note: KeyValueObservable {
  @Observed public var title: String = "old"

  public init() {}
}

/// It has no stored property, so nothing about it is missing.
open class Blank: KeyValueObservable {
  public init() {}
}
