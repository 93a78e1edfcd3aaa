/// A read-only array of sections, into which a collection is divided by a key, and which is kept up to date one element at
/// a time.
///
/// ```swift
/// final class Board: KeyValueObservable {
///   @Observed var todos: [Todo] = []
///   @Sectioned(\Board.todos, by: { _, todo in todo.status }) var sections: [LiveSection<Status, Todo>]
/// }
/// ```
///
/// Sections are in the order of their keys, and their elements in that of the source, which need not be sorted by the key.
/// The array changes only when a section comes or goes; `observeSections` also tells of the rows. The closure must depend
/// on observable properties alone.
///
/// - Complexity: A write to one element, or a proxy edit of the source, runs the closure for that element alone. It then
///   takes two binary searches, and moves one block of memory in each section that it changes.
@propertyWrapper
public struct Sectioned<Owner: KeyValueObservable, Key: Comparable, Element>: DerivedWrapper {
  @usableFromInline typealias Section = LiveSection<Key, Element>

  @usableFromInline var slot: Slot = Slot()
  @usableFromInline let makeFormula: () -> CachedNode.Evaluate
  @usableFromInline let site: CallSite

  /// Puts the elements whose keys are equal into one section. Those whose key is NaN make up the last.
  @inlinable
  public init<Source: Collection<Element>>(
    _ source: KeyPath<Owner, Source>, by key: @escaping (Owner, Element) -> Key, fileID: String = #fileID,
    line: Int = #line
  ) {
    let site = CallSite(fileID, line)
    self.site = site
    makeFormula = {
      var grouping: Grouping<Owner, Source, Key, Section>?
      return ArrangedValue<Section>.formula { (node, owner: Owner, recording) in
        if grouping == nil {
          let list = MemberList<Owner, Source, Key>(of: source, at: site, keepsIdentities: true) { key($0, $1) }
          grouping = Grouping(of: list, Self.makeHistory(of: node, in: owner)) {
            Section(key: $0, rows: $1, declaredAt: site)
          }
        }
        grouping.unsafelyUnwrapped.run(for: node, in: owner, recording)
      }
    }
    noteDeclaration()
  }

  /// The owner keeps its sections, so they must not keep it.
  @inlinable
  static func makeHistory(of node: CachedValue<[Section]>, in owner: Owner) -> SectionHistory {
    let (weakOwner, weakNode): (WeakHandle, WeakHandle) = (WeakHandle(owner), WeakHandle(node))
    return SectionHistory(
      of: node, in: owner, trackRead: Owner._Tracking._isEnabled ? { Owner.trackRead(of: $0) } : nil
    ) {
      if let owner: AnyObject = weakOwner.object {
        _ = weakNode.object(as: CachedValue<[Section]>.self)?.read(in: owner)
      }
    }
  }

  /// Unavailable: the wrapper works only in a class.
  @available(
    *, unavailable, message: "@Sectioned works only in the KeyValueObservable class that its source starts from"
  )
  public var wrappedValue: [LiveSection<Key, Element>] { fatalError() }

  /// Not API. The compiler routes the property's getter through here.
  @inlinable
  public static subscript(
    _enclosingInstance owner: Owner, wrapped wrapped: KeyPath<Owner, [LiveSection<Key, Element>]>,
    storage storage: ReferenceWritableKeyPath<Owner, Self>
  ) -> [LiveSection<Key, Element>] {
    @inline(__always) get { read(addressOfField(storage, in: owner), in: owner) { wrapped } }
  }

  @inlinable
  func makeNode(at slot: UnsafeMutableRawPointer, in owner: Owner, _ descriptor: PropertyDescriptor)
    -> CachedValue<[Section]>
  {
    ArrangedValue(at: slot, in: owner, descriptor, declaredAt: site, evaluate: makeFormula())
  }
}
