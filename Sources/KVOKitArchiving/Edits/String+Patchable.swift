import KVOKit

extension String: Patchable {
  /// A step takes about this many bytes more than its text.
  private static var stepOverhead: Int { 24 }

  /// One step, which replaces all between the start and the end that the two strings share.
  func steps(after stores: [Edit<Self>], mayReplay: Bool) -> [Step]? {
    var (old, new): (String, String) = (Differences.value(before: stores, endingIn: self), self)
    return old.withUTF8 { old in
      new.withUTF8 { new in
        var (start, end): (Int, Int) = Differences.sameEnds(old, new)
        if start == old.count, start == new.count { return [] }
        while start < new.count, UTF8.isContinuation(new[start]) { start -= 1 }
        while end > 0, UTF8.isContinuation(new[new.count - end]) { end -= 1 }
        guard start + end > Self.stepOverhead else { return nil }
        let text = String(decoding: new[start..<new.count - end], as: UTF8.self)
        return [Step(verb: .text, ranges: [[start, old.count - start - end]], content: text)]
      }
    }
  }

  func plans(from steps: inout any UnkeyedDecodingContainer) throws -> [Plan] {
    guard steps.count == 1 else { throw ArchiveError(.damaged, "The edit of a string must have one step.") }
    return try steps.mapSteps([.text]) { _, step in
      let (range, text): ([Int], String) = (try step.decode([[Int]].self).flatMap { $0 }, try step.decode(String.self))
      var bytes: [UInt8] = Array(utf8)
      guard range.count == 2, range[0] >= 0, range[1] >= 0, range[1] <= bytes.count - range[0] else {
        throw ArchiveError(.damaged, "The step \"text\" does not fit a string of \(bytes.count) bytes.")
      }
      bytes.replaceSubrange(range[0]..<range[0] + range[1], with: text.utf8)
      guard let result = String(validating: bytes, as: UTF8.self) else {
        throw ArchiveError(.damaged, "The step \"text\" cuts through a character.")
      }
      return { _ in Edit(old: nil, new: result) }
    }
  }
}
