// error: is unused

import KVOKit

final class Account: KeyValueObservable {
  @Observed var balance: Int = 0
}

func watch(_ account: Account) {
  account.observe(\.balance) { _, _ in }
}
