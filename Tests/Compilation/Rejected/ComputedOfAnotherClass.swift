// error: value of type 'Account' has no member '_total'
import KVOKit

final class Account: KeyValueObservable {
  @Observed var balance: Int = 0
}

final class Speaker: KeyValueObservable {
  @Computed({ (account: Account) in account.balance }) var total: Int
}
