import KVOKit
import Testing

private final class View: KeyValueObservable {
  @Observed var title: String = ""
  var heard: [String] = []
  lazy var kvo: KVOController<View> = KVOController(observer: self)

  func reload() { heard.append("reload") }
  func show<Value>(_ change: KeyValueChange<Value>) { heard.append(change.text) }
  func showBalance<Value>(_ change: KeyValueChange<Value>, of account: Account) { heard.append("\(account.balance)") }
}

struct ControllerTests {
  private let view: View = View()
  private let account: Account = Account()

  @Test func blocksAndAllThreeActionsAreCalledForOnePathOrSeveral() {
    let accounts: [Account] = (0..<8).map { _ in Account() }
    view.kvo.observe(accounts[0], keyPath: \.balance) { view, _, change in view.show(change) }
    view.kvo.observe(accounts[1], keyPath: \.balance, action: View.reload)
    view.kvo.observe(accounts[2], keyPath: \.balance, options: [.old], action: View.show)
    view.kvo.observe(accounts[3], keyPath: \.balance, action: View.showBalance)
    view.kvo.observe(accounts[4], keyPaths: [\.bonus, \.balance]) { view, _, keyPath, _ in
      view.heard.append("\(keyPath == \Account.balance)")
    }
    view.kvo.observe(accounts[5], keyPaths: [\.bonus, \.balance], action: View.reload)
    view.kvo.observe(accounts[6], keyPaths: [\.bonus, \.balance], action: View.show)
    view.kvo.observe(accounts[7], keyPaths: [\.bonus, \.balance], action: View.showBalance)
    for account in accounts { account.balance = 5 }
    #expect(view.heard == ["_→5", "reload", "0→_", "5", "true", "reload", "_→5", "5"])
  }

  @MainActor @Test func aMainActorObserverCanUseItsOwnMethods() {
    @MainActor final class Screen {
      var reloads: Int = 0
      lazy var kvo: KVOController<Screen> = KVOController(observer: self)
      func reload() { reloads += 1 }
    }
    let screen = Screen()
    screen.kvo.observe(account, keyPath: \.balance, action: Screen.reload)
    screen.kvo.observe(account, keyPath: \.bonus) { screen, _, _ in screen.reload() }
    (account.balance, account.bonus) = (1, 1)
    #expect(screen.reloads == 2)
  }

  @Test func aRepeatIsIgnoredWithoutAnInitialNotification() {
    let results: [Bool] = [
      view.kvo.observe(account, keyPath: \.owner?.name, options: [.initial], action: View.reload),
      view.kvo.observe(account, keyPath: \.owner?.name, options: [.initial], action: View.reload),
      view.kvo.observe(account, keyPaths: [\.owner?.name], options: [.initial], action: View.reload),
      view.kvo.observe(nil as Account?, keyPath: \.balance, options: [.initial], action: View.reload),
    ]
    account.owner = nil
    #expect(results == [true, false, false, false])
    #expect(view.heard == ["reload", "reload"])
  }

  @Test(.disabled(if: isFallback, "It compares key paths as Swift does"))
  func oneInheritedPropertyIsOnePathFromEitherClass() {
    class Base: KeyValueObservable { @Observed var value: Int = 0 }
    final class Derived: Base {}
    let object = Derived()
    view.kvo.observe(object, keyPath: \Derived.value, action: View.reload)
    view.kvo.unobserve(object as Base, keyPath: \Base.value)
    #expect(object.observationInfo.observerCount == 0)
  }

  @Test func unobservingRemovesAPathAnObjectOrEverything() {
    let other = Account()
    for object in [account, other] { view.kvo.observe(object, keyPaths: [\.balance, \.bonus], action: View.reload) }
    func counts() -> [Int] { [account, other].map(\.observationInfo.observerCount) }
    view.kvo.unobserve(account, keyPath: \.owner)
    view.kvo.unobserve(nil)
    view.kvo.unobserve(Account())
    #expect(counts() == [2, 2])
    view.kvo.unobserve(account, keyPath: \.bonus)
    #expect(counts() == [1, 2])
    view.kvo.unobserve(other)
    #expect(counts() == [1, 0])
    view.kvo.unobserveAll()
    #expect(counts() == [0, 0])
  }

  @Test func unobservingInsideTheInitialCallbackWorks() {
    view.kvo.observe(account, keyPath: \.balance, options: [.initial]) { view, account, _ in
      view.kvo.unobserve(account)
      account.balance = 1
      view.reload()
    }
    account.balance = 2
    #expect(view.heard == ["reload"])
  }

  @Test func aBlockForSeveralPathsIsNotReenteredNorCalledForAPathThatWasUnobserved() {
    view.kvo.observe(account, keyPaths: [\.balance, \.bonus, \.owner]) { view, account, keyPath, _ in
      if keyPath == \Account.balance {
        (account.bonus, account.owner) = (1, nil)
        view.kvo.unobserve(account, keyPath: \.owner)
      }
      view.heard.append("\(keyPath == \Account.balance)")
    }
    account.balance = 1
    #expect(view.heard == ["true", "false"])
  }

  @Test func itIsSilentOnceItsObserverIsGoneAndItsDeathEndsEverything() {
    var view: View? = View()
    var controller: KVOController<View>? = KVOController(observer: view)
    controller?.observe(account, keyPath: \.balance) { _, _, _ in Issue.record("called without an observer") }
    #expect(controller?.observer === view)
    view = nil
    account.balance = 1
    #expect(controller?.observer == nil)
    controller = nil
    #expect(account.observationInfo.observerCount == 0)
  }

  @Test func aRetainingControllerHoldsAnObjectUntilItsLastPathIsUnobserved() {
    weak var held: Account?
    do {
      let account = Account()
      held = account
      view.kvo.observe(account, keyPaths: [\.balance, \.bonus], action: View.reload)
    }
    view.kvo.unobserve(held, keyPath: \.balance)
    #expect(held != nil)
    view.kvo.unobserve(held, keyPath: \.bonus)
    #expect(held == nil)
  }

  @Test func anObjectThatObservesItselfIsFreed() {
    var view: View? = View()
    weak let weakView = view
    view?.kvo.observe(view, keyPath: \.title, action: View.reload)
    view?.title = "x"
    #expect(view?.heard == ["reload"])
    view = nil
    #expect(weakView == nil)
  }

  @Test func makingOrUsingAControllerDuringDeinitIsHarmless() {
    final class Leaver: KeyValueObservable {
      @Observed var value: Int = 0
      let others: KVOController<View>
      lazy var kvo: KVOController<Leaver> = KVOController(observer: self)

      init(_ others: KVOController<View>) { self.others = others }

      deinit {
        #expect(!kvo.observe(self, keyPath: \.value) { _, _, _ in })
        #expect(!others.observe(self, keyPath: \.value) { _, _, _ in })
        others.unobserve(self)
        kvo.unobserveAll()
      }
    }
    _ = Leaver(view.kvo)
    #expect(!view.kvo.debugDescription.contains("Leaver"))
  }

  @Test func aDeadObjectLeavesNothingBehindAndANewOneAtItsAddressIsNoRepeat() {
    let (controller, census) = (KVOController(observer: view, retainObserved: false), Census())
    for _ in 0..<100 {
      let account = Account()
      let member: Census.Member = census.member()
      let isNew: Bool = controller.observe(account, keyPath: \.balance) { _, _, _ in member.keep() }
      #expect(isNew)
    }
    #expect(census.living == 0)
    #expect(!controller.debugDescription.contains("Account"))
  }

  @Test func theDescriptionListsTheObserverAndEachObjectsPaths() {
    view.kvo.observe(account, keyPath: \.balance, options: [.old, .new], fileID: "A.swift", line: 1) { _, _, _ in }
    view.kvo.observe(account, keyPath: \.owner?.name, fileID: "A.swift", line: 2, action: View.reload)
    let lines: [Substring] = view.kvo.debugDescription.split(separator: "\n")
    #expect(lines[0].hasPrefix("KVOController for View 0x") && lines[1].hasPrefix("  Account 0x"))
    #expect(
      lines[2...] == [
        "    balance: [.old, .new] block, A.swift:1",
        "    \(isFallback ? "computed" : "owner…") (Optional<String>): [.new] action, A.swift:2",
      ])
  }
}
