/// What one `@Mapped` property keeps from run to run. The results themselves are only in its array.
@usableFromInline
final class Mapping<Owner: AnyObject, Source: Collection, Result> {
  /// What a member's output is until it has a result. It has none when it joins, and after an announcement.
  @usableFromInline
  enum Progress {
    case needsResult, hasResult
  }

  @usableFromInline let list: MemberList<Owner, Source, Progress>
  @usableFromInline let transform: (Owner, Source.Element) -> Result
  /// A member's `position` is the rank that it has here.
  @usableFromInline @exclusivity(unchecked) var rows: RankedMembers<Source.Element, Progress> = RankedMembers()

  @inlinable
  init(of source: KeyPath<Owner, Source>, at site: CallSite, transform: @escaping (Owner, Source.Element) -> Result) {
    list = MemberList(of: source, at: site, keepsIdentities: true) { _, _ in .needsResult }
    self.transform = transform
  }

  @inlinable
  func run(for node: ArrangedValue<Result>, in owner: Owner, _ recording: Recording) {
    let scheduler: Scheduler = .current
    list.refresh(in: owner, on: scheduler) { note($0) }
    list.parts.finishRun(recording, of: owner)
    let turnover: RankedMembers<Source.Element, Progress>.Turnover = rows.settle()
    let change = Rearrangement<Result>(from: turnover.origins, to: turnover.destinations, departure: turnover.departure)
    {
      if let departure: Int = turnover.departure(of: $0), let results: [Result] = node.value {
        return results[turnover.origins[departure]]
      }
      let element: Source.Element = turnover.arrivals[$0].member.element
      // Without `recording`, so that what it reads is no input.
      return ReadMode.using([.calledByEngine, .formula]) { transform(owner, element) }
    }
    node.store(change, on: scheduler)
  }

  @inlinable
  func note(_ member: Member<Source.Element, Progress>) {
    let keepsResult: Bool = member.output == .hasResult
    if keepsResult, member.position == member.rank { return }
    let formerRank: Int? = member.position.take()
    if let formerRank { rows.remove(member, rankedAt: formerRank) }
    guard member.output != nil else { return }
    rows.insert(member, formerRank: keepsResult ? formerRank : nil)
    (member.position, member.output) = (member.rank, .hasResult)
  }
}
