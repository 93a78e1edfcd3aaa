import KVOKit
import Testing

private protocol Linked: AnyObject {
  var next: Stop { get }
}

private struct Box<Content> {
  var padding: UInt8 = 0
  var content: Content

  var computed: Content { content }
  subscript<Index: Hashable>(generic index: Index) -> Content { content }
}

/// Every way onwards from a stop leads to `next`.
private final class Stop: KeyValueObservable, Linked {
  @Observed var items: [Int] = []
  @ObservedManually var heat: Int = 0
  @Observed var wrapped: Stop?
  var stored: Stop?
  weak var weakly: Stop?

  var next: Stop { stored ?? self }
  var settable: Stop {
    get { next }
    set { stored = newValue }
  }
  var box: Box<Stop> { Box(content: next) }
  var pair: (Int, Stop) { (0, next) }
  var array: [Stop] { [next] }
  var byPoint: [SIMD2<Int>: Stop] { [.one: next] }
  var linked: any Linked { self }

  subscript(byte: UInt8) -> Stop { next }
  subscript(name name: String) -> Stop { next }
  subscript(row: Int, column: Int) -> Stop { next }
  subscript(point point: SIMD2<Int>) -> Stop { next }
  subscript(wide wide: Int128) -> Stop { next }
  subscript(flag: Bool, point point: SIMD4<Float>) -> Stop { next }
}

// Before 6.3 the runtime crashes on an index that is aligned to 16 bytes. Apple's comes with the system, and may be older.
#if compiler(>=6.3) && !canImport(Darwin)
  private let canFormAlignedPaths = true
#else
  private let canFormAlignedPaths = false
#endif

/// KVOKit reads the bytes of a key path to find the property at its end. Whatever comes before must not hide that.
struct AppendedKeyPathTests {
  private static func requirement<Object: Linked>(of _: Object.Type) -> KeyPath<Object, Stop> { \.next }
  private static func generic<Content>(_: Content.Type) -> KeyPath<Box<Content>, Content> { \.computed }

  private let steps: [KeyPath<Stop, Stop>] =
    [
      \.stored!, \.wrapped!, \.weakly!, \.next, \.settable, \.self.next, \.box.content, \.box.computed,
      \.box[generic: 1], \.pair.1, \.array[0], \.array.first!, \.linked.next, \.[7], \.[name: "a"],
      \.[1, 2], requirement(of: Stop.self), (\Stop.box).appending(path: generic(Stop.self)),
    ] + (canFormAlignedPaths ? [\.[point: .one], \.[wide: 1], \.[true, point: .one]] : [])

  private func makeStops(after count: Int) -> [Stop] {
    let stops: [Stop] = (0...count).map { _ in Stop() }
    for (stop, next) in zip(stops, stops.dropFirst()) { (stop.stored, stop.wrapped, stop.weakly) = (next, next, next) }
    return stops
  }

  private func expectEndIsFound(afterSteps indexes: [Int]) {
    let links = indexes.dropFirst().reduce(steps[indexes[0]]) { $0.appending(path: steps[$1]) }
    expectEndIsFound(
      links.appending(path: \.items), links.appending(path: \.heat), after: indexes.count, "steps \(indexes)")
  }

  private func expectEndIsFound(
    _ items: ReferenceWritableKeyPath<Stop, [Int]>, _ heat: ReferenceWritableKeyPath<Stop, Int>, after count: Int,
    _ comment: Comment
  ) {
    let stops: [Stop] = makeStops(after: count)
    let (root, end) = (stops[0], stops[count])
    let transcripts = [
      Transcript(end, \.items), Transcript(root, items), Transcript(end, \.heat), Transcript(root, heat),
    ]

    // Swift 6.3's own setter can crash on a path that was appended from three parts or more, and the fallback uses it.
    (count < 2 || !isFallback ? root.mutableArrayValue(for: items) : end.mutableArrayValue(for: \.items)).append(1)
    root.withChange(of: heat) { end.heat = 2 }
    let edit: String = "insertion [0] _→[1]"
    var heard: [[String]] = transcripts.map { $0.take() }
    if isFallback { heard = heard.map { $0 == ["[]→[1]"] ? [edit] : $0 } }
    #expect(heard == [[edit], [edit], ["0→2"], ["0→2"]], comment)
  }

  @Test func theEndIsFoundAfterAnyOneStep() {
    for index in steps.indices { expectEndIsFound(afterSteps: [index]) }
  }

  /// Swift 6.3's standard library damages such a component when it appends one, so these paths are written out.
  @Test(.enabled(if: canFormAlignedPaths)) func theEndIsFoundAfterAnotherModulesSubscriptWithAnAlignedIndex() {
    expectEndIsFound(\.byPoint[.one]!.items, \.byPoint[.one]!.heat, after: 1, "padded")
    expectEndIsFound(\.settable.byPoint[.one]!.items, \.settable.byPoint[.one]!.heat, after: 2, "not padded")
  }

  @Test(arguments: 0..<4 as Range<UInt64>)
  func theEndIsFoundAfterRandomSteps(seed: UInt64) {
    var random = SeededGenerator(state: seed)
    for _ in 0..<100 { expectEndIsFound(afterSteps: (0...1 + random.below(5)).map { _ in random.below(steps.count) }) }
  }

  @Test func anyPathCanBeNamedInAReport() {
    let stops: [Stop] = makeStops(after: 1)
    let paths: [KeyPath<Stop, Stop?>] =
      steps.map { $0.appending(path: \.stored) } + (canFormAlignedPaths ? [\.byPoint[.one]] : [])
    let messages: [String] = paths.flatMap { path in Diagnostics.capture { _ = Transcript(stops[0], path) } }.map(
      \.message)
    // One step is a wrapped property, which is observable.
    #expect(messages.count == paths.count - 1 && messages.allSatisfy { $0.contains("Stop") })
    #expect(messages[0].hasPrefix(isFallback ? "This Optional<Stop> of Stop" : "Stop.stored!.stored touches"))
  }
}
