/// A read-only sum, minimum, maximum or count over a collection, which is kept up to date one element at a time.
///
/// ```swift
/// final class Board: KeyValueObservable {
///   @Observed var todos: [Todo] = []
///   @Aggregated(\Board.todos, sumOf: \.hours) var hours: Double
///   @Aggregated(\Board.todos, countWhere: \.isDone) var done: Int
/// }
/// ```
///
/// A result that equals the last one is no change. Of terms that tie, a minimum or a maximum may be any. The closure
/// must depend on observable properties alone.
///
/// - Complexity: A write to one element, or a proxy edit of the source, runs the closure for that element alone, and then
///   takes O(log *n*) additions or comparisons. A read after no change is O(1).
@propertyWrapper
public struct Aggregated<Owner: KeyValueObservable, Value>: DerivedWrapper {
  @usableFromInline var slot: Slot = Slot()
  @usableFromInline let makeFormula: () -> CachedNode.Evaluate
  @usableFromInline let site: CallSite

  /// Adds up a term for each element, in no particular order. A term that has gone leaves no rounding error behind, and a
  /// sum of fixed-width integers traps only if the total does not fit.
  @inlinable
  public init<Source: Collection>(
    _ source: KeyPath<Owner, Source>, sumOf term: @escaping (Source.Element) -> Value, fileID: String = #fileID,
    line: Int = #line
  ) where Value: AdditiveArithmetic {
    self.init(source, at: CallSite(fileID, line), term: term) { list in
      if let arithmetic: WrappingArithmetic<Value> = .ifInteger { return IntegerSum(of: list, arithmetic).run }
      let aggregation = Aggregation(of: list) { $0 + $1 }
      return { aggregation.run(in: $1, $2) ?? .zero }
    }
  }

  /// Counts the elements that satisfy a predicate.
  @inlinable
  public init<Source: Collection>(
    _ source: KeyPath<Owner, Source>, countWhere isCounted: @escaping (Source.Element) -> Bool,
    fileID: String = #fileID, line: Int = #line
  ) where Value == Int {
    self.init(source, sumOf: { isCounted($0) ? 1 : 0 }, fileID: fileID, line: line)
  }

  /// Finds the least of the elements' terms, or nil if there are none. It is NaN only if every term is.
  @inlinable
  public init<Source: Collection, Term: Comparable>(
    _ source: KeyPath<Owner, Source>, minOf term: @escaping (Source.Element) -> Term?, fileID: String = #fileID,
    line: Int = #line
  ) where Value == Term? {
    self.init(source, at: CallSite(fileID, line), term: term) { list in
      let aggregation = Aggregation(of: list) { $1 < $0 || $0 != $0 ? $1 : $0 }
      return { aggregation.run(in: $1, $2) }
    }
  }

  /// Finds the greatest of the elements' terms, or nil if there are none. It is NaN only if every term is.
  @inlinable
  public init<Source: Collection, Term: Comparable>(
    _ source: KeyPath<Owner, Source>, maxOf term: @escaping (Source.Element) -> Term?, fileID: String = #fileID,
    line: Int = #line
  ) where Value == Term? {
    self.init(source, at: CallSite(fileID, line), term: term) { list in
      let aggregation = Aggregation(of: list) { $0 < $1 || $0 != $0 ? $1 : $0 }
      return { aggregation.run(in: $1, $2) }
    }
  }

  @inlinable @inline(__always)
  init<Source: Collection, Term>(
    _ source: KeyPath<Owner, Source>, at site: CallSite, term: @escaping (Source.Element) -> Term?,
    makeRun: @escaping (MemberList<Owner, Source, Term>) -> (CachedNode, Owner, Recording) -> Value
  ) where Value: Equatable {
    self.site = site
    makeFormula = {
      let run: (CachedNode, Owner, Recording) -> Value = makeRun(MemberList(of: source, at: site) { term($1) })
      return { node, owner, recording in
        let value: Value = run(node, unsafeDowncast(owner, to: Owner.self), recording)
        // A sweep may have left out terms. Only a result that is an object has to be let go of.
        if !node.mayHoldObjects, Scheduler.withCurrent(\.isSweeping) { return }
        unsafeDowncast(node, to: CachedValue<Value>.self).replaceValue(with: value, from: recording) {
          $0.areSame($1, $2)
        }
      }
    }
    noteDeclaration()
  }

  /// Unavailable: the wrapper works only in a class.
  @available(
    *, unavailable, message: "@Aggregated works only in the KeyValueObservable class that its source starts from"
  )
  public var wrappedValue: Value { fatalError() }

  /// Not API. The compiler routes the property's getter through here.
  @inlinable
  public static subscript(
    _enclosingInstance owner: Owner, wrapped wrapped: KeyPath<Owner, Value>,
    storage storage: ReferenceWritableKeyPath<Owner, Self>
  ) -> Value {
    @inline(__always) get { read(addressOfField(storage, in: owner), in: owner) { wrapped } }
  }

  @inlinable
  func makeNode(at slot: UnsafeMutableRawPointer, in owner: Owner, _ descriptor: PropertyDescriptor)
    -> CachedValue<Value>
  {
    CachedValue(at: slot, in: owner, descriptor, declaredAt: site, evaluate: makeFormula())
  }
}
