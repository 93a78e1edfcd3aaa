// Finding out which members can still be reached. Counting references would keep cycles, and a search from the root
// would cost the whole graph for each removal. So each member has one route, and only those that lose theirs are looked at.

extension Coverage {
  /// Gives a route to each member that can be reached, and leaves the rest in `cutOff`.
  ///
  /// - Complexity: Amortised O(log *n*) for each link to a member that has moved or left.
  func repairRoutes() {
    guard exchange(&needsRepair, with: false), !cutOff.isEmpty else { return }

    // A member that has another way to the root takes with it all that is routed through it. Otherwise those are next.
    var doubtful: [Member] = []
    var position: Int = 0
    while position < cutOff.count {
      let member: Member = cutOff[position]
      position += 1
      member.setRoute(member.incoming.first { $0.owner.isInTree(of: root) })
      guard member.route == nil else { continue }
      doubtful.append(member)
      member.forEachTarget { link, target in
        guard target.route === link else { return }
        target.setRoute(nil)
        cutOff.append(target)
      }
    }

    // Every route now leads to the root, and one that was found late may open the way for a member that came earlier.
    for member in doubtful where member.route == nil {
      member.setRoute(member.incoming.first { $0.owner.isRoot || $0.owner.route != nil })
      var found: [Member] = member.route == nil ? [] : [member]
      while let owner: Member = found.popLast() {
        owner.forEachTarget { link, target in
          guard target.route == nil else { return }
          target.setRoute(link)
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
}

extension Coverage.Member {
  fileprivate func forEachTarget(_ body: (Coverage.Link, Coverage.Member) -> Void) {
    for link in links {
      for target in link.targets.elements { body(link, target) }
    }
  }
}
