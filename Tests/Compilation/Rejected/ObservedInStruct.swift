// error: @Observed works only in a class that conforms to KeyValueObservable

import KVOKit

struct Account {
  @Observed var balance: Int = 0
}
