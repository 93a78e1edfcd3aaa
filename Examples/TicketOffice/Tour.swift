import KVOKit

/// One customer at one window. Every indented line is printed by an observer.
func runTour() {
  let office = BoxOffice(tickets: 2)
  let customer = Customer()
  customer.account = Account(balance: 50)

  var observations: [KeyValueObservation] = [
    office.onChange(of: \.tickets) { old, new in print("  tickets: \(old) → \(new)") },
    office.onChange(of: \.isSoldOut) { _, isSoldOut in print(isSoldOut ? "  sold out" : "  on sale again") },
    customer.onChange(of: \.account?.balance) { old, new in print("  balance: \(old ?? 0) € → \(new ?? 0) €") },
  ]

  func buy() {
    guard office.sell() else { return }
    customer.account?.balance -= BoxOffice.price
    customer.ticketsHeld += 1
  }

  func giveBack() {
    office.refund()
    customer.account?.balance += BoxOffice.price
    customer.ticketsHeld -= 1
  }

  print("Buying two tickets")
  buy()
  buy()

  print("Replacing the account")
  let formerAccount: Account? = customer.account
  customer.account = Account(balance: 100)

  print("Emptying the former account, which nobody observes any more")
  formerAccount?.balance = 0

  print("Refunding both tickets in one batch")
  customer.onChange(of: \.summary) { old, new in print("  customer: \(old) → \(new)") }.store(in: &observations)
  withBatchedChanges {
    giveBack()
    giveBack()
  }
  extendLifetime(observations)
}
