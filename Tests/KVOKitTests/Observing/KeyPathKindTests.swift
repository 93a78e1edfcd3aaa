import Foundation
import KVOKit
import Testing

private protocol Valued: KeyValueObservable {
  var number: Int { get }
}

private final class Holder<Value>: KeyValueObservable {
  @Observed var value: Value
  @Observed var next: Holder?

  init(_ value: Value) {
    self.value = value
  }
}

private final class Sampler: Valued {
  @Observed var number: Int = 0
  @Observed var next: Sampler?
  @Observed var twice: Sampler??
  @Observed var any: (any Valued)?
  @Observed var wide: SIMD2<Double> = .zero
  @Observed var url: URL?
  @Observed var nothing: Void = ()
  let fixed: Person = Person("Ada")

  var me: Sampler { self }
  var fresh: Person { Person("\(number)") }
}

/// The engine reads the runtime's layout of key paths, so every build of one must give what the standard library does.
struct KeyPathKindTests {
  @Test func everyKindOfPathReportsWhatReadingItGives() {
    let (root, child) = (Sampler(), Sampler())
    let paths: [PartialKeyPath<Sampler>] = [
      \.number, \.wide, \.wide.y, \.url, \.nothing, \.me.me.number, \.fixed.name, \.fresh.name, \.next?.number,
      \.next?.fixed.name,
      \.next?.url, \.next?.url?.path, \.next?.next?.me.number, \.next?.fresh.name.count, \.any?.number,
      (\Sampler.me).appending(path: \.next?.number),
    ]
    var last: [PartialKeyPath<Sampler>: String] = [:]
    let observation = root.observe(keyPaths: paths, options: [.initial, .old, .new]) { _, path, change in
      #expect(change.oldValue.map(show) == last[path])
      last[path] = change.newValue.map(show)
    }
    let writes: [() -> Void] = [
      { root.next = child }, { root.any = child }, { child.number = 1 }, { root.number = 2 }, { child.wide.y = 3 },
      { root.wide = .one }, { child.url = URL(string: "/a") }, { root.url = child.url }, { child.next = Sampler() },
      { child.next?.number = 4 }, { root.fixed.name = "Bea" }, { root.nothing = () }, { root.next = nil },
    ]
    for write in writes {
      write()
      #expect(paths.map { last[$0] } == paths.map { show(root[keyPath: $0]) })
    }
    observation.invalidate()
  }

  @Test func optionalsInsideOptionalsAreReadRightly() {
    let root = Sampler()
    let appended: KeyPath<Sampler, URL?> = (\Sampler.next?.me).appending(path: \Sampler?.?.url)
    let transcripts: [Transcript] = [Transcript(root, \.twice??.number), Transcript(root, appended)]
    root.twice = .some(nil)
    root.twice = Sampler()
    root.next = Sampler()
    #expect(transcripts.map { $0.take() } == [["nil→nil", "nil→0"], ["nil→nil"]])
  }

  @Test func aChangeAnnouncedThroughAProtocolReachesEveryObserver() {
    func announce(_ object: some Valued) { object.withChange(of: \.number) {} }
    let sampler = Sampler()
    let transcript = Transcript(sampler, \.number)
    announce(sampler)
    #expect(transcript.take() == ["0→0"])
  }

  @Test func aPathFromAProtocolIsObservable() {
    func observe(_ object: some Valued) -> Transcript { Transcript(object, \.number) }
    let sampler = Sampler()
    let transcript: Transcript = observe(sampler)
    sampler.number = 1
    #expect(transcript.take() == ["0→1"])
  }

  @Test func aChainThroughAGenericClassEndsInItsEdits() {
    func observe<Value>(_ holder: Holder<Value>) -> Transcript { Transcript(holder, \.next?.value) }
    let holder: Holder<[Int]> = Holder([])
    holder.next = Holder([])
    let transcripts: [Transcript] = [observe(holder), Transcript(holder, \.next?.value)]
    holder.mutableArrayValue(for: \.next!.value).append(1)
    let edit: String = isFallback ? "[]→[1]" : "insertion [0] _→[1]"
    #expect(transcripts.map { $0.take() } == [[edit], [edit]])
  }
}
