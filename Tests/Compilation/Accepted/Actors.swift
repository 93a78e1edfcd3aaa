import Dispatch
import KVOKitClassic

// Every call that takes a closure, from each kind of context, with closures that touch that context's state. Compiled in
// both language modes, with and without main-actor default isolation. It is also run: the mode decides which overload a call
// takes, and the wrong one would run the main actor's code on a worker.

final class Download: SharedObservable, KeyValueCoding, @unchecked Sendable {
  @ObservedAtomic var percent: Int = 0
  @ObservedAtomic var copy: Int = 0
  @ObservedAtomic var chunks: [Int] = []

  static var keys: [KVCKey] { [KVCKey("percent", \Download.percent)] }

  func note() {}
}

nonisolated final class Tally: KeyValueObservable {
  @Observed var count: Int = 0
  @Observed var tallies: [Tally] = []
  @Observed var numbers: [Int] = []

  func add() { count += 1 }
}

@MainActor
final class StatusBar: KeyValueObservable, @MainActor KeyValueCoding, @MainActor KeyValueObserver {
  let download: Download = Download()
  @Observed var field: Int = 0
  @Observed var bars: [StatusBar] = []
  var heard: Set<String> = []
  var observations: [KeyValueObservation] = []
  lazy var kvo: KVOController<StatusBar> = KVOController(observer: self)
  lazy var other: KVOController<StatusBar> = KVOController(observer: self)

  var shown: Int = 0 {
    didSet { hear("bind") }
  }

  var percent: Int {
    MainActor.preconditionIsolated()
    return download.percent
  }

  static var keys: [KVCKey] { [KVCKey("percent", readOnly: \StatusBar.percent)] }

  func hear(_ name: String) {
    MainActor.preconditionIsolated(name)
    heard.insert(name)
  }

  func reload() { hear("action") }
  func reloadByName() { hear("action by name") }

  func observeValue(
    forKeyPath keyPath: String?, of object: Any?, change: [KeyValueChangeKey: Any]?, context: UnsafeMutableRawPointer?
  ) {
    hear("addObserver")
  }

  func start() throws {
    bars = [self]
    observations = [
      download.bind(\.percent, to: self, \.shown),
      download.bind(\.percent, to: self, \.field) {
        self.hear("transform")
        return $0
      },
      download.bindBothWays(\.percent, to: self, \.field),
      trackEffect { if self.download.percent > 0 { self.hear("effect") } },
      trackChanges(of: { self.percent }, { _, _ in self.hear("trackChanges") }),
      onChange(of: \.download.percent) { _, _ in self.hear("onChange") },
      observe(\.percent) { bar, _ in bar.hear("observe") },
      observe(keyPaths: [\.percent]) { bar, _, _ in bar.hear("keyPaths") },
      observeDifferences(of: \.download.chunks) { _ in self.hear("differences") },
      observeElements(of: \.bars, \.percent) { bar, _ in bar.hear("elements") },
      observeDeeply { _ in },
      observeOnMainActor(\.percent) { _ in },
      try observe("percent") { bar, _ in bar.hear("by name") },
    ]
    kvo.observe(download, keyPath: \.percent, action: StatusBar.reload)
    kvo.observe(self, keyPath: \.percent) { bar, _, _ in bar.hear("block") }
    try other.observe(download, keyPath: "percent", action: StatusBar.reloadByName)
    try other.observe(self, keyPath: "percent") { bar, _, _ in bar.hear("block by name") }
    try download.addObserver(self, forKeyPath: "percent")
    heard = []
  }
}

actor Ledger {
  private let tally: Tally = Tally()
  private var total: Int = 0

  func follow(_ download: Download) -> [KeyValueObservation] {
    [
      trackEffect { self.total = download.percent },
      trackChanges(of: { download.percent }, { self.total += $1 }),
      download.bind(\.percent, to: tally, \.count) { $0 + self.total },
      tally.observe(\.count) { _, _ in self.total += 1 },
    ]
  }
}

nonisolated func follow(_ download: Download, in tally: Tally, with handler: @escaping () -> Void)
  -> [KeyValueObservation]
{
  var calls: Int = 0
  KVOController(observer: tally).observe(download, keyPath: \.percent, action: Tally.add)
  return [
    trackEffect(handler), trackEffect { calls += download.percent },
    tally.observeDifferences(of: \.numbers) { _ in calls += 1 },
    tally.observeElements(of: \.tallies, \.count) { _, _ in calls += 1 },
    tally.observeProperties { _ in calls += 1 },
    download.bind(\.percent, to: download, \.copy) { $0 + calls },
  ]
}

@MainActor
func followOnAnyThread(_ download: Download) throws -> [KeyValueObservation] {
  let controller = KVOController(observer: download)
  controller.observe(download, keyPath: \.percent, on: .anyThread, action: { download in { download.note() } })
  try controller.observe(download, keyPath: "percent", on: .anyThread, action: { download in { download.note() } })
  return [
    trackEffect(on: .anyThread) { _ = download.percent },
    trackChanges(of: { download.percent }, on: .anyThread, { _, _ in }),
    download.bind(\.percent, to: download, \.chunks, on: .anyThread) { [$0] },
    download.bind(\.percent, to: download, \.copy),
  ]
}

@MainActor
func run() async throws {
  let bar = StatusBar()
  try bar.start()
  let download: Download = bar.download
  let observations: [KeyValueObservation] = try followOnAnyThread(download) + (await Ledger().follow(download))
  await Task.detached {
    download.percent = 50
    precondition(download.chunks == [50], "A binding for any thread has left the writer's")
    #if hasFeature(InferSendableFromCaptures)
      precondition(download.copy == 50, "A binding of shared objects has left the writer's thread")
    #endif
  }.value
  // The task may have ended before it was awaited, and the main actor has then not yet been free.
  await Task { @MainActor in }.value
  precondition(bar.heard.count == 15, "The main actor heard only \(bar.heard.sorted())")
  extendLifetime(observations)
}

try await run()
