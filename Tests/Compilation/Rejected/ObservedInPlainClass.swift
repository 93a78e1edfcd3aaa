// error: conform to 'KeyValueObservable'

import KVOKit

final class Account {
  @Observed var balance: Int = 0
}
