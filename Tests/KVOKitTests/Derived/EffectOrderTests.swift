import KVOKit
import Testing

private final class Login: KeyValueObservable {
  @Observed var isSignedIn = true
  @Observed var user: String? = "Ada"
  @Observed var note = 0
  @Computed({ (login: Login) in login.isSignedIn }) var cachedIsSignedIn: Bool
}

private final class Pager: KeyValueObservable {
  @Observed var page = 5
  @Observed var last = 9
  @Observed var people: [Person] = []
  @ObservedAtomic var shared = 5
  @Observed var echo = 0 { didSet { page = echo + step } }
  @Computed({ (pager: Pager) in min(pager.page, pager.last) }) var clamped: Int
  var step = 0
}

/// When an effect runs, among other effects and after its own writes.
struct EffectOrderTests {
  private let login = Login()
  private let pager = Pager()

  @Test(arguments: [false, true], 1...3)
  func anInnerEffectComesAfterTheOneThatStartedIt(isCached: Bool, depth: Int) {
    var seen: [String?] = []
    func start(_ level: Int) -> [KeyValueObservation] {
      guard level > 0 else {
        return [trackEffect { seen.append(login.user) }, trackChanges(of: { login.user }, { seen.append($1) })]
      }
      var inner: [KeyValueObservation] = []
      return [
        trackEffect {
          let isWanted = level < depth || (isCached ? login.cachedIsSignedIn : login.isSignedIn)
          _ = login.note
          inner = isWanted ? start(level - 1) : []
          extendLifetime(inner)
        }
      ]
    }
    let outer = start(depth)
    login.user = "Bea"
    withBatchedChanges {
      login.user = nil
      login.isSignedIn = false
    }
    #expect(seen == ["Ada", "Bea", "Bea"])
    checkInvariants([login])
    extendLifetime(outer)
  }

  @Test func anInnerEffectThatIsKeptStillRuns() {
    var (order, inner): ([String], KeyValueObservation?) = ([], nil)
    let outer = trackEffect {
      order.append("outer \(login.note)")
      if inner == nil { inner = trackEffect { order.append("inner \(login.user ?? "")") } }
    }
    withBatchedChanges { (login.user, login.note) = ("Bea", 1) }
    outer.invalidate()
    login.user = "Cy"
    #expect(order == ["outer 0", "inner Ada", "outer 1", "inner Bea", "inner Cy"])
  }

  @Test(arguments: 0..<7)
  func anEffectDoesNotRunAgainForAValueThatItLeftAsItWas(write: Int) {
    pager.people = [Person("Ada")]
    let observer = pager.observe(\.page) { _, _ in }
    var runs = 0
    let diagnostics = Diagnostics.capture {
      let effect = trackEffect {
        runs += 1
        switch write {
        case 0: pager.page = min(pager.page, pager.last)
        case 1: pager.page -= max(0, pager.page - pager.last)
        case 2: pager.page = pager.clamped
        case 3: pager.echo = min(pager.page, pager.last)
        case 4: pager.shared = min(pager.shared, pager.last)
        case 5: pager.people = pager.people.filter { $0.age + 5 < pager.last }
        default:
          if !pager.people.isEmpty { pager.mutableArrayValue(for: \.people).removeAll { $0.age + 5 > pager.last } }
        }
      }
      #expect(runs == 1)
      pager.last = 8
      #expect(runs == (write == 2 ? 1 : 2))
      pager.last = 3
      #expect(runs == (write == 2 ? 2 : 4) && (pager.page == 3 || pager.shared == 3 || pager.people.isEmpty))
      checkInvariants([pager])
      effect.invalidate()
    }
    #expect(diagnostics == [])
    observer.invalidate()
  }

  @Test(arguments: 0..<4)
  func anEffectThatSetsReadsAndResetsAPropertyIsNoLoop(write: Int) {
    var seen: [Int] = []
    let diagnostics = Diagnostics.capture {
      let effect = trackEffect {
        switch write {
        case 0:
          pager.page = 6
          seen.append(pager.page + pager.last)
          pager.page = 5
        case 1:
          pager.page += 1
          seen.append(pager.page + pager.last)
          pager.page -= 1
        case 2:
          pager.shared += 1
          seen.append(pager.shared + pager.last)
          pager.shared -= 1
        default:
          pager.people.append(Person("Ada"))
          seen.append(pager.people.count + 5 + pager.last)
          pager.people.removeLast()
        }
      }
      pager.last = 20
      checkInvariants([pager])
      effect.invalidate()
    }
    #expect(seen == [15, 15, 26, 26])
    #expect(diagnostics == [])
  }

  @Test(arguments: [false, true])
  func anEffectCatchesUpWithAValueThatAHandlerSetDuringItsRun(setsItToo: Bool) {
    let setter = login.onChange(of: \.note) { [pager] _, _ in pager.page = 7 }
    var seen: [Int] = []
    let effect = trackEffect {
      if setsItToo { pager.page = 6 }
      login.note = pager.last
      seen.append(pager.page)
      pager.page = 5
    }
    pager.last = 20
    #expect(seen == (setsItToo ? [7, 6, 7, 6] : [7, 5, 7, 5]))
    extendLifetime((setter, effect))
  }

  @Test func andWithOneThatAHandlerSetInItsSecondRunToo() {
    let setter = login.onChange(of: \.note) { [pager] _, _ in pager.page = 7 }
    var seen: [Int] = []
    let effect = trackEffect {
      login.note = pager.last
      seen.append(pager.page)
      (pager.page, pager.last) = (5, 3)
    }
    #expect(seen == [7, 7, 5])
    extendLifetime((setter, effect))
  }

  @Test func anEffectCatchesUpWithAValueThatADidSetWroteOnlyOnce() {
    var seen: [Int] = []
    let effect = trackEffect {
      if pager.step != pager.last { (pager.step, pager.echo) = (pager.last, 0) }
      seen.append(pager.page)
      pager.page = 5
    }
    pager.last = 20
    #expect(seen == [9, 5, 20, 5])
    extendLifetime(effect)
  }

  @Test func anEffectCatchesUpWithWhatAnotherThreadWroteBetweenItsWriteAndItsRead() {
    final class Flag: SharedObservable, @unchecked Sendable {
      @ObservedAtomic var value = 0
    }
    let flag = Flag()
    var seen: [Int] = []
    let effect = trackEffect {
      flag.value = 1
      if seen.count == 1 { runTogether(threads: 1) { _ in flag.value = 2 } }
      seen.append(flag.value)
      flag.value = 0
    }
    #expect(seen == [1, 2, 1])
    extendLifetime(effect)
  }

  @Test func anEffectCatchesUpWithItsOwnWriteAfterSomeoneHasTakenThatBack() {
    var seen: [Int] = []
    let effect = withBatchedChanges {
      defer { pager.page = 5 }
      return trackEffect {
        seen.append(pager.page)
        pager.page = 6
      }
    }
    #expect(seen == [5, 5, 6])
    extendLifetime(effect)
  }

  @Test(arguments: [false, true])
  func twoEffectsThatRewriteSeveralOfEachOthersInputsAreStoppedAsSoon(isAlsoObserved: Bool) {
    let (one, other) = (Account(), Account())
    let observers =
      isAlsoObserved ? [one, other].flatMap { [Transcript($0, \.balance), Transcript($0, \.bonus)] } : []
    var runs = 0
    let diagnostics = Diagnostics.capture {
      let effects = [(one, other), (other, one)].map { from, to in
        trackEffect {
          runs += 1
          (to.balance, to.bonus) = (from.balance + 1, from.bonus + 1)
        }
      }
      extendLifetime((effects, observers))
    }
    #expect(runs < 9_000 && Set(diagnostics.map(\.kind)) == [.runawayLoop])
  }

  @Test(arguments: 0..<4, [false, true])
  func aLoopThroughADidSetIsStoppedWithinAFewThousandRuns(shape: Int, startsLater: Bool) {
    (pager.step, pager.last) = (1, startsLater ? 0 : 1)
    var runs = 0
    let diagnostics = Diagnostics.capture {
      let effect = trackEffect {
        runs += 1
        guard pager.last > 0 else { return }
        switch shape {
        case 0: pager.echo = pager.page
        case 1: pager.echo = pager.page + pager.echo * 0
        case 2: pager.echo = pager.clamped * 0 + pager.page
        default: withBatchedChanges { pager.echo += pager.page * 0 + pager.echo * 0 + 1 }
        }
      }
      if startsLater { pager.last = 1 }
      effect.invalidate()
    }
    #expect(runs < 5_000 && Set(diagnostics.map(\.kind)) == [.runawayLoop])
  }

  @Test(arguments: [false, true])
  func anEffectThatWritesAnObjectOfItsOwnMakingComesToAnEnd(keepsIt: Bool) {
    var runs = 0
    var kept: Pager?
    let diagnostics = Diagnostics.capture {
      trackEffect {
        runs += 1
        guard runs < 10_000 else { return }
        let made = Pager()
        made.page = made.page + pager.last
        if keepsIt { kept = made }
      }.invalidate()
    }
    #expect(keepsIt ? runs < 5_000 && kept?.page == 14 : runs == 1)
    #expect(diagnostics.map(\.kind) == (keepsIt ? [.runawayLoop] : []))
  }

  @Test func anEffectSeesItsOwnWriteOfAValueWhoseEqualityLooksOnlyAtAnID() {
    struct Row: Equatable {
      var name = "a"
      static func == (_: Row, _: Row) -> Bool { true }
    }
    final class Table: KeyValueObservable { @Observed var row = Row() }
    let table = Table()
    var seen: [String] = []
    let effect = trackEffect {
      seen.append(table.row.name)
      if seen.last == "b" { table.row.name = "c" }
    }
    table.row.name = "b"
    #expect(seen == ["a", "b", "c"])
    effect.invalidate()
  }

  @Test func anEffectThatAFormulaStartedDoesNotWaitForTheFormulasReader() {
    var inner: KeyValueObservation?
    var seen: [Int] = []
    let cell = FormulaCell { [login, pager] in
      inner = trackEffect { seen.append(login.note) }
      return pager.last
    }
    let reader = trackEffect { _ = (cell.value, pager.page) }
    pager.willChangeValue(for: \.page)
    pager.page = 1
    login.note = 1
    #expect(seen == [0, 1])
    pager.didChangeValue(for: \.page)
    extendLifetime((inner, reader))
  }
}
