/// A set of numbers that tells the index of each in their ascending order.
///
/// They are kept in short chunks, so that a change to a large set moves little memory.
@usableFromInline
struct RankIndex {
  private struct Chunk {
    /// No number of this chunk is greater, and every number of the next one is.
    var limit: Int
    /// Saves a search from visiting the storage of the chunks that it passes.
    var count: Int
    var ranks: [Int]

    init(_ ranks: [Int], limit: Int) {
      (self.ranks, self.limit, count) = (ranks, limit, ranks.count)
    }

    func index(of rank: Int) -> Int { ranks.indices.partitionPoint { ranks[$0] < rank } }
  }

  private static var longestChunk: Int { 256 }

  private var chunks: [Chunk] = []

  @usableFromInline
  init() {}

  @usableFromInline var isEmpty: Bool { chunks.isEmpty }

  /// Removes ascending numbers that are in the set, and replaces each with the index that it had.
  @usableFromInline
  mutating func remove(_ ranks: inout [Int]) {
    var (chunk, passed, hasEmptyChunks): (Int, Int, Bool) = (0, 0, false)
    for offset in ranks.indices {
      while chunks[chunk].limit < ranks[offset] { (passed, chunk) = (passed + chunks[chunk].count, chunk + 1) }
      let index: Int = chunks[chunk].index(of: ranks[offset])
      chunks[chunk].ranks.remove(at: index)
      chunks[chunk].count -= 1
      if chunks[chunk].count == 0 { hasEmptyChunks = true }
      ranks[offset] = passed + index + offset
    }
    if hasEmptyChunks { chunks.removeAll { $0.count == 0 } }
  }

  /// Inserts ascending numbers that are not in the set, and replaces each with the index that it now has.
  @usableFromInline
  mutating func insert(_ ranks: inout [Int]) {
    var (chunk, passed): (Int, Int) = (0, 0)
    for offset in ranks.indices {
      let rank: Int = ranks[offset]
      if chunks.last?.limit != .max { openLastChunk() }
      while chunks[chunk].limit < rank { (passed, chunk) = (passed + chunks[chunk].count, chunk + 1) }
      let index: Int = chunks[chunk].index(of: rank)
      chunks[chunk].ranks.insert(rank, at: index)
      chunks[chunk].count += 1
      if chunks[chunk].count == Self.longestChunk { split(chunk) }
      ranks[offset] = passed + index
    }
  }

  private mutating func openLastChunk() {
    if chunks.isEmpty { chunks = [Chunk([], limit: .max)] } else { chunks[chunks.count - 1].limit = .max }
  }

  private mutating func split(_ chunk: Int) {
    let (whole, half): (Chunk, Int) = (chunks[chunk], Self.longestChunk / 2)
    chunks[chunk] = Chunk(Array(whole.ranks[..<half]), limit: whole.ranks[half - 1])
    chunks.insert(Chunk(Array(whole.ranks[half...]), limit: whole.limit), at: chunk + 1)
  }
}
