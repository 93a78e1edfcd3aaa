/// What an `@Aggregated` property keeps from run to run: a binary tree whose leaves are the elements' terms.
///
/// A changed term is combined anew with its neighbours on the way to the root. Nothing is ever subtracted, so a term that
/// has gone leaves no trace in a floating-point sum, and a maximum needs no search.
@usableFromInline
final class Aggregation<Owner: AnyObject, Source: Collection, Term> {
  @usableFromInline typealias Item = Member<Source.Element, Term>

  @usableFromInline let list: MemberList<Owner, Source, Term>
  @usableFromInline let combine: (Term, Term) -> Term
  /// Each has the number of the node that it decided.
  @usableFromInline let comparisons: TrackedComparisons? = .ifNeeded(for: Term.self)
  /// The members that have a term, each at its `position`.
  @usableFromInline @exclusivity(unchecked) var leaves: [Item] = []
  /// The root is at 1, and the children of `i` are at `2i` and `2i + 1`. The second half holds the leaves' terms.
  @usableFromInline @exclusivity(unchecked) var tree: [Term?] = [nil, nil]

  @inlinable
  init(of list: MemberList<Owner, Source, Term>, combine: @escaping (Term, Term) -> Term) {
    self.list = list
    self.combine = combine
  }

  /// Returns all the terms combined, or nil if there are none.
  @inlinable
  func run(in owner: Owner, _ recording: Recording) -> Term? {
    var changed: [Int] = []
    list.refresh(in: owner, on: .current) { updateLeaf(of: $0, noting: &changed) }
    list.parts.finishRun(recording, of: owner)
    for (node, _) in comparisons?.takeStale() ?? [] { changed.append(firstLeaf(below: node)) }

    if leaves.count > tree.count / 2 || leaves.count < tree.count / 8 {
      var width: Int = 1
      while width < leaves.count { width *= 2 }
      tree = Array(repeating: nil, count: 2 * width)
      changed = Array(leaves.indices)
      comparisons?.forgetAll()
    } else if changed.count > 1 {
      changed = Set(changed).sorted()
    }
    recombine(above: &changed)
    comparisons?.finishRun(recording, of: owner)
    return tree[1]
  }

  @inlinable
  func firstLeaf(below node: Int) -> Int {
    var node: Int = node
    while node < tree.count / 2 { node *= 2 }
    return node - tree.count / 2
  }

  @inlinable
  func updateLeaf(of member: Item, noting changed: inout [Int]) {
    if member.output != nil {
      if member.position == nil {
        member.position = leaves.count
        leaves.append(member)
      }
      changed.append(member.position.unsafelyUnwrapped)
    } else if let hole: Int = member.position.take() {
      let last: Item = leaves.removeLast()
      if last !== member { (leaves[hole], last.position) = (last, hole) }
      changed += [hole, leaves.count]
    }
  }

  /// Goes up one level at a time, so that a node above several changed leaves is combined once.
  ///
  /// - Parameter nodes: Ascending positions of leaves.
  @inlinable
  func recombine(above nodes: inout [Int]) {
    let width: Int = tree.count / 2
    // These are of leaves that came and went in this run.
    while let last: Int = nodes.last, last >= width { nodes.removeLast() }
    for index in nodes.indices {
      let leaf: Int = nodes[index]
      tree[width + leaf] = leaf < leaves.count ? leaves[leaf].output : nil
      nodes[index] = width + leaf
    }
    while let first: Int = nodes.first, first > 1 {
      var count: Int = 0
      for index in nodes.indices {
        let parent: Int = nodes[index] / 2
        guard count == 0 || nodes[count - 1] != parent else { continue }
        if let comparisons { comparisons.track(parent) { recombine(parent) } } else { recombine(parent) }
        nodes[count] = parent
        count += 1
      }
      if count < nodes.count { nodes.removeLast(nodes.count - count) }
    }
  }

  @inlinable @inline(__always)
  func recombine(_ node: Int) {
    let (left, right): (Term?, Term?) = (tree[2 * node], tree[2 * node + 1])
    tree[node] = if let left, let right { combine(left, right) } else { left ?? right }
  }
}
