/// A read-only array with one result for each element of a collection, such as a view model for each row.
///
/// ```swift
/// final class Board: KeyValueObservable {
///   @Observed var todos: [Todo] = []
///   @Mapped(\Board.todos, { _, todo in TodoRow(todo) }) var rows: [TodoRow]
/// }
/// ```
///
/// The closure runs once for each element that joins, and its result is kept while that element stays, also when it moves.
/// What the closure reads is no input. Observers hear which results came, went and moved.
///
/// - Complexity: A proxy edit of the source runs the closure for the elements that it adds, and moves one block of memory.
///   A read after no change is O(1).
@propertyWrapper
public struct Mapped<Owner: KeyValueObservable, Result>: DerivedWrapper {
  @usableFromInline var slot: Slot = Slot()
  @usableFromInline let makeFormula: () -> CachedNode.Evaluate
  @usableFromInline let site: CallSite

  /// Takes the source, and the closure that makes the result for one of its elements.
  @inlinable
  public init<Source: Collection>(
    _ source: KeyPath<Owner, Source>, _ transform: @escaping (Owner, Source.Element) -> Result,
    fileID: String = #fileID, line: Int = #line
  ) {
    let site = CallSite(fileID, line)
    self.site = site
    makeFormula = { ArrangedValue.formula(Mapping(of: source, at: site, transform: transform).run) }
    noteDeclaration()
  }

  /// Unavailable: the wrapper works only in a class.
  @available(*, unavailable, message: "@Mapped works only in the KeyValueObservable class that its source starts from")
  public var wrappedValue: [Result] { fatalError() }

  /// Not API. The compiler routes the property's getter through here.
  @inlinable
  public static subscript(
    _enclosingInstance owner: Owner, wrapped wrapped: KeyPath<Owner, [Result]>,
    storage storage: ReferenceWritableKeyPath<Owner, Self>
  ) -> [Result] {
    @inline(__always) get { read(addressOfField(storage, in: owner), in: owner) { wrapped } }
  }

  @inlinable
  func makeNode(at slot: UnsafeMutableRawPointer, in owner: Owner, _ descriptor: PropertyDescriptor)
    -> CachedValue<[Result]>
  {
    ArrangedValue(at: slot, in: owner, descriptor, declaredAt: site, evaluate: makeFormula())
  }
}
