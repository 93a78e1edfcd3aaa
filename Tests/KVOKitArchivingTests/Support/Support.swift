import Foundation
import KVOKitArchiving
import Testing

/// A feed, and a replica that is given its patches on request.
final class Link<Root: Archivable> {
  private(set) var feed: PatchFeed!
  private(set) var replica: Replica<Root>!
  var results: [Result<Data, ArchiveError>] = []

  var copy: Root { replica.root }

  init(_ root: Root, _ archiver: Archiver = .drawings, ignoring ignored: [AnyKeyPath] = []) throws {
    feed = try archiver.patches(of: root, ignoring: ignored) { [unowned self] in results.append($0) }
    replica = try archiver.replica(of: Root.self, from: feed.archive())
  }

  func take() throws -> [Data] {
    try exchange(&results, with: []).map { try $0.get() }
  }

  /// Applies the patches that are waiting, and returns them.
  @discardableResult
  func sync() throws -> [Data] {
    let patches = try take()
    for patch in patches { try replica.apply(patch) }
    return patches
  }
}

extension Data {
  init(_ text: String) { self.init(text.utf8) }
  var text: String { String(decoding: self, as: UTF8.self) }

  /// A patch with the checksum that the format's page describes, so that what is wrong with it gets past that.
  init(patchWithoutChecksum body: some Sequence<UInt8>) {
    let sum = body.reduce(UInt32(2_166_136_261)) { ($0 ^ UInt32($1)) &* 16_777_619 }
    self = Data(body) + Data(",\"\(String(format: "%08x", sum))\"]")
  }

  var withoutChecksum: Data { dropLast(12) }
}

func failure<Result>(of body: () throws -> Result) -> ArchiveError? {
  do { _ = try body() } catch { return error as? ArchiveError }
  return nil
}

func sample(_ name: String) throws -> Data {
  try Data(contentsOf: URL(filePath: #filePath).deletingLastPathComponent().appending(path: "../Samples/\(name)"))
}

/// SplitMix64, so that a failure can be replayed from its seed.
struct SeededGenerator: RandomNumberGenerator {
  var state: UInt64

  mutating func next() -> UInt64 {
    state &+= 0x9E37_79B9_7F4A_7C15
    var mixed = (state ^ state >> 30) &* 0xBF58_476D_1CE4_E5B9
    mixed = (mixed ^ mixed >> 27) &* 0x94D0_49BB_1331_11EB
    return mixed ^ mixed >> 31
  }

  mutating func below(_ limit: Int) -> Int { Int.random(in: 0..<limit, using: &self) }
}

/// All the seeds of a random test under `.ci/run`, and otherwise the first tenth.
func seeds(_ count: UInt64) -> Range<UInt64> {
  0..<(ProcessInfo.processInfo.environment["KVOKIT_THOROUGH"] != nil ? count : (count + 9) / 10)
}

func checkInvariants(_ objects: [AnyObject], at location: SourceLocation = #_sourceLocation) {
  #expect(GraphChecker(around: objects, isBetweenTurns: true).faults == [], sourceLocation: location)
}

/// Runs `body` on a thread with the 512 KB stack that Apple's systems give to all but the main one.
func onSmallStack<Result: Sendable>(_ body: @escaping @Sendable () throws -> Result) async throws -> Result {
  try await withCheckedThrowingContinuation { continuation in
    let thread = Thread { continuation.resume(with: Swift.Result(catching: body)) }
    thread.stackSize = 512 << 10
    thread.start()
  }
}
