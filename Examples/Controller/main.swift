import KVOKit

// A view that shows one account at a time, and leaves the bookkeeping of its observations to a controller.

final class Account: KeyValueObservable {
  @Observed var owner: String
  @Observed var balance: Int = 0

  init(owner: String) {
    self.owner = owner
  }
}

final class BalanceView {
  private lazy var kvo: KVOController<BalanceView> = KVOController(observer: self)

  func show(_ account: Account?) {
    kvo.unobserveAll()
    kvo.observe(account, keyPath: \.owner, options: [.initial, .new], action: BalanceView.showTitle)
    kvo.observe(account, keyPath: \.balance, options: [.initial]) { view, account, _ in
      view.draw("\(account.balance) €")
    }
  }

  private func showTitle(_ change: KeyValueChange<String>) {
    draw("== \(change.newValue ?? "") ==")
  }

  private func draw(_ line: String) {
    print(line)
  }
}

let current = Account(owner: "Current")
let savings = Account(owner: "Savings")
var view: BalanceView? = BalanceView()

view?.show(current)
current.balance = 40
view?.show(savings)
current.balance = 0  // No longer shown.
savings.balance = 900
view = nil
print("observers left: \(savings.observationInfo.observerCount)")
