/// A read-only array that is a filtered or sorted view of a collection, and is kept up to date one element at a time.
///
/// ```swift
/// final class Board: KeyValueObservable {
///   @Observed var todos: [Todo] = []
///   @Observed var query: String = ""
///   @Arranged(\Board.todos, where: { board, todo in todo.title.hasPrefix(board.query) }, sortedBy: { _, todo in todo.due })
///   var visible: [Todo]
/// }
/// ```
///
/// A read always gives what `filter` and a stable sort would give now. Elements with equal keys keep their order in the
/// source, in either direction, or the order in which they joined if the source is a set or a dictionary. Observers hear
/// which elements came, went and moved. The closures must depend on observable properties alone.
///
/// - Complexity: A write to one element, or a proxy edit of the source, runs the closures for that element alone. It then
///   takes O(log *n*) comparisons and one move of a block of memory. A read after no change is O(1).
@propertyWrapper
public struct Arranged<Owner: KeyValueObservable, Element>: DerivedWrapper {
  @usableFromInline var slot: Slot = Slot()
  @usableFromInline let makeFormula: () -> CachedNode.Evaluate
  @usableFromInline let site: CallSite

  /// Keeps the elements that satisfy `isIncluded`, in the order of the source.
  @inlinable
  public init<Source: Collection<Element>>(
    _ source: KeyPath<Owner, Source>, where isIncluded: @escaping (Owner, Element) -> Bool, fileID: String = #fileID,
    line: Int = #line
  ) {
    self.init(source, where: isIncluded, sortedBy: { _, _ in NoSortKey() }, fileID: fileID, line: line)
  }

  /// Sorts the elements that satisfy `isIncluded` by a key. A key that is NaN comes last in either direction.
  @inlinable
  public init<Source: Collection<Element>, Key: Comparable>(
    _ source: KeyPath<Owner, Source>, where isIncluded: @escaping (Owner, Element) -> Bool = { _, _ in true },
    sortedBy key: @escaping (Owner, Element) -> Key, ascending: @escaping (Owner) -> Bool = { _ in true },
    fileID: String = #fileID, line: Int = #line
  ) {
    self.init(at: CallSite(fileID, line)) { site in
      let list = MemberList(of: source, at: site) { isIncluded($0, $1) ? key($0, $1) : nil }
      return Arrangement(of: list) { (isAscending: ascending($0), hasNewKeys: false) }
    }
  }

  /// Sorts the elements that satisfy `isIncluded` by a list of keys, each of which settles the ties of those before it.
  ///
  /// The list may change, as when a table's header is clicked. The closures then run again for every element.
  @inlinable
  public init<Source: Collection<Element>>(
    _ source: KeyPath<Owner, Source>, where isIncluded: @escaping (Owner, Element) -> Bool = { _, _ in true },
    order: @escaping (Owner) -> [SortKey<Element>], fileID: String = #fileID, line: Int = #line
  ) {
    self.init(at: CallSite(fileID, line)) { site in
      var keys: [SortKey<Element>] = []
      let list = MemberList(of: source, at: site) { isIncluded($0, $1) ? SortValues(of: $1, by: keys) : nil }
      return Arrangement(of: list) { owner in
        let newKeys: [SortKey<Element>] = order(owner)
        guard newKeys != keys else { return (isAscending: true, hasNewKeys: false) }
        keys = newKeys
        return (isAscending: true, hasNewKeys: true)
      }
    }
  }

  @inlinable @inline(__always)
  init<Source: Collection<Element>, Key>(
    at site: CallSite, makeArrangement: @escaping (CallSite) -> Arrangement<Owner, Source, Key>
  ) {
    self.site = site
    makeFormula = { ArrangedValue.formula(makeArrangement(site).run) }
    noteDeclaration()
  }

  /// Unavailable: the wrapper works only in a class.
  @available(
    *, unavailable, message: "@Arranged works only in the KeyValueObservable class that its source starts from"
  )
  public var wrappedValue: [Element] { fatalError() }

  /// Not API. The compiler routes the property's getter through here.
  @inlinable
  public static subscript(
    _enclosingInstance owner: Owner, wrapped wrapped: KeyPath<Owner, [Element]>,
    storage storage: ReferenceWritableKeyPath<Owner, Self>
  ) -> [Element] {
    @inline(__always) get { read(addressOfField(storage, in: owner), in: owner) { wrapped } }
  }

  @inlinable
  func makeNode(at slot: UnsafeMutableRawPointer, in owner: Owner, _ descriptor: PropertyDescriptor)
    -> CachedValue<[Element]>
  {
    ArrangedValue(at: slot, in: owner, descriptor, declaredAt: site, evaluate: makeFormula())
  }
}
