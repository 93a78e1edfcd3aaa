import Dispatch
import KVOKitArchiving
import KVOKitClassic
import KVOKitObservation

// Compiled in the ordinary mode and with main-actor default isolation, and run in release from another package. Much of
// KVOKit is inlined into its clients, so only such a build shows what the optimiser makes of it.

class Box<Content>: KeyValueObservable {
  @Observed var content: Content

  init(_ content: Content) {
    self.content = content
  }
}

final class LabelledBox<Content>: Box<Content> {}

final class Counter: SharedObservable, @unchecked Sendable {
  @Observed var count: Int = 0
}

final class Office: SharedObservable, @unchecked Sendable {
  @ObservedAtomic private(set) var tickets: Int = 2

  func sell() {
    withLock(\.$tickets) { $0 -= 1 }
  }
}

@MainActor
final class Screen: ObservationTrackable, @MainActor KeyValueCoding {
  @Observed var title: String = ""
  @Observed var rows: [Int] = []
  @Observed var inner: LabelledBox<Int>?
  @Arranged(\Screen.rows, where: { screen, row in row > screen.title.count }, sortedBy: { $1 }) var shown: [Int]
  @Aggregated(\Screen.shown, sumOf: { $0 }) var total: Int
  var heard: [String] = []
  lazy var kvo: KVOController<Screen> = KVOController(observer: self)

  static var keys: [KVCKey] { [KVCKey("title", \Screen.title)] }

  func reload() {
    heard.append("reload")
  }
}

@MainActor
func run() async throws -> [String] {
  let screen = Screen()
  let office = Office()
  let box: LabelledBox<Int> = LabelledBox(1)
  let observations: [KeyValueObservation] = [
    box.observe(\.content, options: [.old, .new]) {
      screen.heard.append("box \($1.oldValue ?? 0) \($1.newValue ?? 0)")
    },
    screen.observe(\.rows) { screen, change in screen.heard.append("\(change.kind)") },
    screen.onChange(of: \.inner?.content) { _, new in screen.heard.append("inner \(new ?? 0)") },
  ]
  screen.kvo.observe(screen, keyPath: \.title, action: Screen.reload)

  screen.inner = box
  box.content += 1
  screen.mutableArrayValue(for: \.rows).append(1)
  screen.heard.append("total \(screen.total)")
  try screen.setValue("Inbox", forKey: "title")

  let counts: ObservationSequence<Int> = office.values(of: \.tickets)
  DispatchQueue.global().async { office.sell() }
  for await count in counts.prefix(2) { screen.heard.append("tickets \(count)") }
  extendLifetime(observations)
  return screen.heard
}

/// A mutation that suspends must hold back its own task's changes and no other's, wherever the optimiser puts its locals.
@MainActor
func mutateAcrossSuspension() async -> [String] {
  let (held, free): (Box<Int>, Box<Int>) = (Box(0), Box(0))
  let mutated: Counter = Counter()
  var heard: [String] = []
  let observations: [KeyValueObservation] = [
    held.observe(\.content) { _, _ in heard.append("held") }, free.observe(\.content) { _, _ in heard.append("free") },
  ]
  func change(_ value: inout Int) async {
    await Task { free.content = 1 }.value
    held.content = 1
    heard.append("mutated")
  }
  await change(&mutated.count)
  extendLifetime(observations)
  return heard
}

let order: [String] = await mutateAcrossSuspension()
guard order == ["free", "mutated", "held"] else { fatalError("Around a suspension, the client heard \(order)") }

let heard: [String] = try await run()
guard heard == ["inner 1", "box 1 2", "inner 2", "insertion", "total 1", "reload", "tickets 2", "tickets 1"] else {
  fatalError("The client heard \(heard)")
}
print("The client heard what it should.")

// Loading writes a constant, which the optimiser must not have folded.
final class Page: Archivable {
  let number: Int
  @Observed var pages: [Page] = []

  init() { number = 0 }
  init(number: Int) { self.number = number }
}

let book: Page = Page()
book.pages = [Page(number: 7)]
let loaded: Page = try Archiver().unarchive(Page.self, from: Archiver().archive(book))
guard loaded.pages.map(\.number) == [7] else { fatalError("The client loaded \(loaded.pages)") }

// The optimiser could spoil KVOKit's trial of the runtime, which would show only as lost speed.
guard RuntimeMode.current == .direct else { fatalError("KVOKit is in \(RuntimeMode.current) mode") }
