/// A path that has been split into its steps. Splitting is cheap enough that nothing is cached.
struct StringPath {
  static let mostSteps: Int = 1024

  let text: String
  let steps: [String]
  /// The class that errors name.
  let rootType: Any.Type

  /// A path of one step, whatever characters the key has.
  init(key: String, from rootType: Any.Type) {
    (text, steps, self.rootType) = (key, [key], rootType)
  }

  init(_ text: String, from rootType: Any.Type) throws {
    var contiguous: String = text
    (self.text, steps, self.rootType) = (text, contiguous.withUTF8(Self.split), rootType)
    guard steps.count <= Self.mostSteps else {
      throw error(Refusal(.limitExceeded, "the path has more than \(Self.mostSteps) steps"))
    }
    guard !steps.contains(where: \.isEmpty) else { throw error(Refusal(.invalidPath, "the path has an empty step")) }
  }

  /// For calls that take either. A listed key wins, even if it has a dot in it.
  init(keyOrPath text: String, in table: KeyTable, from rootType: Any.Type) throws {
    self = table[text] != nil ? StringPath(key: text, from: rootType) : try StringPath(text, from: rootType)
  }

  func error(_ refusal: Refusal) -> KVCError {
    KVCError(refusal, key: text, of: rootType)
  }

  func blaming<Result>(_ body: () throws(Refusal) -> Result) throws -> Result {
    do {
      return try body()
    } catch let refusal {
      throw error(refusal)
    }
  }

  func error(reaching leaf: Any, at index: Int) -> KVCError {
    guard !isWrapper(leaf) else { return error(Nesting.refusal) }
    let keys: String = string(from: leaf) == nil ? "no keys" : "only the keys \"length\" and \"count\""
    return error(Refusal(.undefinedKey, "\(quoted(steps[index])) was asked of \(summary(of: leaf)), which has \(keys)"))
  }

  func error(writingInto leaf: Any, at index: Int) -> KVCError {
    size(steps[index], of: leaf) == nil ? error(reaching: leaf, at: index) : error(.readOnly)
  }

  /// Stops as soon as there are too many steps.
  private static func split(_ bytes: UnsafeBufferPointer<UInt8>) -> [String] {
    var steps: [String] = []
    steps.reserveCapacity(4)
    var start: Int = 0
    while start <= bytes.count, steps.count <= mostSteps {
      let end: Int = bytes[start...].firstIndex(of: UInt8(ascii: ".")) ?? bytes.count
      steps.append(String(decoding: UnsafeBufferPointer(rebasing: bytes[start..<end]), as: UTF8.self))
      start = end + 1
    }
    return steps
  }
}
