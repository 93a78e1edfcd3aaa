/// What an `@Aggregated` sum of fixed-width integers keeps from run to run.
///
/// Integers are exact, so a term that has gone is simply subtracted. The total may wrap around on the way, and is right
/// whenever it has done so as often in one direction as in the other.
@usableFromInline
final class IntegerSum<Owner: AnyObject, Source: Collection, Term: AdditiveArithmetic> {
  @usableFromInline let list: MemberList<Owner, Source, Term>
  @usableFromInline let arithmetic: WrappingArithmetic<Term>
  /// What each member has added, at its `position`.
  @usableFromInline @exclusivity(unchecked) var terms: NumberedPool<Term> = NumberedPool()
  @usableFromInline @exclusivity(unchecked) var total: Term = .zero
  @usableFromInline @exclusivity(unchecked) var wraps: Int = 0

  @inlinable
  init(of list: MemberList<Owner, Source, Term>, _ arithmetic: WrappingArithmetic<Term>) {
    (self.list, self.arithmetic) = (list, arithmetic)
  }

  @inlinable
  func run(for node: CachedNode, in owner: Owner, _ recording: Recording) -> Term {
    list.refresh(in: owner, on: .current) { member in
      if let former: Int = member.position { wraps += arithmetic.subtract(&total, terms.remove(former)) }
      if let term: Term = member.output { wraps += arithmetic.add(&total, term) }
      member.position = member.output.map { terms.add($0) }
    }
    list.parts.finishRun(recording, of: owner)
    if wraps != 0, !Scheduler.current.isSweeping { node.trapOnOverflow(of: Term.self) }
    return total
  }
}

/// The arithmetic of a fixed-width integer, for generic code that learns only at run time that it has one.
@usableFromInline
struct WrappingArithmetic<Value> {
  /// Returns 1 if the total has wrapped past the greatest value, -1 if past the least, and otherwise 0.
  @usableFromInline typealias Operation = (_ total: inout Value, _ term: Value) -> Int

  @usableFromInline let add: Operation
  @usableFromInline let subtract: Operation

  /// Nil for any other type.
  @usableFromInline
  static var ifInteger: WrappingArithmetic? {
    (Value.self as? any FixedWidthInteger.Type)?.wrappingArithmetic as? WrappingArithmetic
  }
}

extension FixedWidthInteger {
  fileprivate static var wrappingArithmetic: Any {
    WrappingArithmetic<Self>(
      add: { total, term in
        let (sum, hasWrapped): (Self, Bool) = total.addingReportingOverflow(term)
        total = sum
        return hasWrapped ? (term > .zero ? 1 : -1) : 0
      },
      subtract: { total, term in
        let (difference, hasWrapped): (Self, Bool) = total.subtractingReportingOverflow(term)
        total = difference
        return hasWrapped ? (term > .zero ? -1 : 1) : 0
      })
  }
}

extension CachedNode {
  @usableFromInline
  final func trapOnOverflow(of type: Any.Type) -> Never {
    fatalError("\(site): The sum \(self) does not fit in \(type). Give the property and its terms a wider type.")
  }
}
