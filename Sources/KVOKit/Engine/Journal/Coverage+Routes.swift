// Finding out which members can still be reached. Counting references would keep cycles, and a search from the root
// would cost the whole graph for each removal. So each member has one route, and only those that lose theirs are looked at.

extension Coverage {
  /// Gives a route to each member that can be reached, and leaves the rest in `cutOff`.
  ///
  /// - Complexity: The depth of a member that has moved, and the number of those that have left.
  func repairRoutes() {
    guard exchange(&needsRepair, with: false), !cutOff.isEmpty else { return }
    repairCount += 1

    // A member that has another way to the root takes with it all that is routed through it. Otherwise those are next.
    var doubtful: [Member] = []
    var position: Int = 0
    while position < cutOff.count {
      let member: Member = cutOff[position]
      position += 1
      member.route = member.incoming.first { leadsToRoot($0.owner) }
      guard member.route == nil else { continue }
      doubtful.append(member)
      member.forEachTarget { link, target in
        guard target.route === link else { return }
        target.route = nil
        cutOff.append(target)
      }
    }

    // Every route now leads to the root, and one that was found late may open the way for a member that came earlier.
    for member in doubtful where member.route == nil {
      member.route = member.incoming.first { $0.owner.isRoot || $0.owner.route != nil }
      var found: [Member] = member.route == nil ? [] : [member]
      while let owner: Member = found.popLast() {
        owner.forEachTarget { link, target in
          guard target.route == nil else { return }
          target.route = link
          found.append(target)
        }
      }
    }
    cutOff = doubtful.filter { $0.route == nil }
  }

  /// The links from the root down to an object, each with the member that it leads to. Nil if there is no way.
  func route(to object: ObjectIdentifier) -> [(link: Link, target: Member)]? {
    repairRoutes()
    guard var member: Member = members[WordKey(object)] else { return nil }
    var steps: [(link: Link, target: Member)] = []
    while let link: Link = member.route {
      steps.append((link, member))
      member = link.owner
    }
    return member.isRoot ? steps.reversed() : nil
  }

  /// It remembers the answer for each member on the way, so that one repair walks no route twice.
  private func leadsToRoot(_ start: Member) -> Bool {
    var top: Member = start
    while top.verdict.repair != repairCount, let link: Link = top.route { top = link.owner }
    let answer: Bool = top.verdict.repair == repairCount ? top.verdict.leadsToRoot : top.isRoot

    var member: Member = start
    while member !== top, let link: Link = member.route {
      member.verdict = (repairCount, answer)
      member = link.owner
    }
    return answer
  }
}

extension Coverage.Member {
  fileprivate func forEachTarget(_ body: (Coverage.Link, Coverage.Member) -> Void) {
    for link in links {
      for target in link.targets.elements { body(link, target) }
    }
  }
}
