import KVOKit

/// A type whose changes a patch can give as steps, and so without the parts that stayed the same.
protocol Patchable {
  /// Gives the change to make to the present value, or nil if that has been written to since the patch was checked.
  typealias Plan = (Self) -> Edit<Self>?

  /// The steps that lead to this value from the one before `stores`. Nil if the whole value should be sent.
  ///
  /// - Parameter mayReplay: False if the steps must not mention an element that came and went again.
  func steps(after stores: [Edit<Self>], mayReplay: Bool) -> [Step]?

  /// Reads the steps of an edit, and throws unless they fit this value.
  func plans(from steps: inout any UnkeyedDecodingContainer) throws -> [Plan]
}

/// One step of an edit, on its way into a patch.
struct Step: Encodable {
  let verb: StepVerb
  /// The start and the length of each range.
  var ranges: [[Int]]?
  /// The elements, keys or text.
  var content: (any Encodable)?

  func encode(to encoder: any Encoder) throws {
    var container: any UnkeyedEncodingContainer = encoder.unkeyedContainer()
    try container.encode(verb)
    if let ranges { try container.encode(ranges) }
    if let content { try container.encode(content) }
  }
}

extension Patchable {
  static func steps(to value: Any, after stores: [Edit<Any>], mayReplay: Bool) -> [Step]? {
    (value as! Self).steps(after: stores.map { $0.map { $0 as? Self } }, mayReplay: mayReplay)
  }

  static func plans(for value: Any, from steps: inout any UnkeyedDecodingContainer) throws -> [(Any) -> Edit<Any>?] {
    try (value as! Self).plans(from: &steps).map { plan in { plan($0 as! Self)?.map { .some($0) } } }
  }
}

extension UnkeyedDecodingContainer {
  /// Reads steps to the end, each of which must begin with one of `verbs`.
  mutating func mapSteps<Result>(
    _ verbs: [StepVerb], _ read: (StepVerb, inout any UnkeyedDecodingContainer) throws -> Result
  ) throws -> [Result] {
    var results: [Result] = []
    while !isAtEnd {
      var step: any UnkeyedDecodingContainer = try nestedUnkeyedContainer()
      let verb: StepVerb = try step.decode(StepVerb.self)
      guard verbs.contains(verb) else { throw ArchiveError(.wrongType, "The step \"\(verb)\" is for another type.") }
      results.append(try read(verb, &step))
    }
    return results
  }

  /// Passes over steps for as long as they begin with `verb`, and counts them.
  mutating func skipSteps(_ verb: StepVerb) -> Int {
    var (ahead, count): (Self, Int) = (self, 0)
    while !ahead.isAtEnd, var step: any UnkeyedDecodingContainer = try? ahead.nestedUnkeyedContainer(),
      (try? step.decode(StepVerb.self)) == verb
    {
      (self, count) = (ahead, count + 1)
    }
    return count
  }

  /// Reads ranges that are in order, apart and not empty.
  mutating func decodeRanges() throws -> [Range<Int>] {
    var end: Int = -1
    return try decode([[Int]].self).map { pair in
      guard pair.count == 2, pair[0] > end, pair[1] > 0, pair[1] <= Int.max - pair[0] else {
        throw ArchiveError(.damaged, "\(pair.prefix(3)) is not the start and the length of a further range.")
      }
      end = pair[0] + pair[1]
      return pair[0]..<end
    }
  }
}

/// An optional takes no edits, so a replica works the steps into a new value.
extension Optional: Patchable where Wrapped: Patchable {
  func steps(after stores: [Edit<Self>], mayReplay: Bool) -> [Step]? {
    guard let self, let old: Wrapped = Differences.value(before: stores, endingIn: self) else { return nil }
    return self.steps(after: [Edit(old: old, new: self)], mayReplay: mayReplay)
  }

  func plans(from steps: inout any UnkeyedDecodingContainer) throws -> [Plan] {
    guard var value: Wrapped = self else { throw ArchiveError(.damaged, "The patch edits a value that is nil.") }
    for plan in try value.plans(from: &steps) {
      if let change: Edit<Wrapped> = plan(value) { Differences.apply(change, to: &value) }
    }
    return [{ [value] _ in Edit(old: nil, new: .some(value)) }]
  }
}
