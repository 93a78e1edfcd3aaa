// error: property 'manual' with a wrapper cannot also be lazy

import KVOKit

final class Speaker: KeyValueObservable {
  @Observed lazy var manual: String = ""
}
