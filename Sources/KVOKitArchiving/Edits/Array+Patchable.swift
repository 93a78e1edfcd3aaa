import KVOKit

extension Array: Patchable where Element: Codable {
  /// A proxy's edits are sent as they are. If there is an assignment, the first and the last value are compared.
  func steps(after stores: [Edit<Self>], mayReplay: Bool) -> [Step]? {
    let replays: Bool = (mayReplay || stores.count == 1) && stores.allSatisfy { $0.kind != .setting }
    let edits: [Edit<Self>] =
      replays ? stores : [Edit(old: Differences.value(before: stores, endingIn: self), new: self)]
    return edits.flatMap { Differences.steps(of: $0) }.compactMap { kind, indexes, elements in
      guard !indexes.isEmpty else { return nil }
      return Step(
        verb: kind == .insertion ? .insert : kind == .removal ? .remove : .replace,
        ranges: indexes.ranges.map { [$0.lowerBound, $0.count] }, content: kind == .removal ? nil : elements)
    }
  }

  func plans(from steps: inout any UnkeyedDecodingContainer) throws -> [Plan] {
    var length: Int = count
    return try steps.mapSteps([.insert, .remove, .replace]) { verb, step in
      let ranges: [Range<Int>] = try step.decodeRanges()
      let incoming: Self? = verb == .remove ? nil : try step.decode(Self.self)
      let (before, touched): (Int, Int) = (length, ranges.reduce(0) { $0 + $1.count })
      guard let end: Int = ranges.last?.upperBound, touched == incoming?.count ?? touched,
        end <= before + (verb == .insert ? touched : 0)
      else {
        throw ArchiveError(.damaged, "The step \"\(verb)\" does not fit an array of \(before) elements.")
      }
      length += verb == .insert ? touched : verb == .remove ? -touched : 0

      return { array in
        guard array.count == before else { return nil }
        guard verb != .insert else { return Edit(.insertion, old: nil, new: incoming, ranges: ranges) }
        let outgoing: Self = ranges.flatMap { array[$0] }
        return Edit(verb == .remove ? .removal : .replacement, old: outgoing, new: incoming, ranges: ranges)
      }
    }
  }
}
