/// The elements of a ``Sectioned`` property's source that have one key.
///
/// A section is the same object for as long as it has elements, and is equal only to itself. Once it has none it leaves,
/// and stays empty. It does not keep the property's owner alive, and changes no more when that has died.
public final class LiveSection<Key: Comparable, Element>: KeyValueObservable, Hashable, Identifiable {
  /// Stands where a property wrapper would, which for a public property would have to be public too.
  @usableFromInline
  struct Storage: DerivedWrapper {
    @usableFromInline typealias Owner = LiveSection

    @usableFromInline var slot: Slot = Slot()
    @usableFromInline let site: CallSite

    @inlinable
    init(site: CallSite) {
      self.site = site
    }

    @inlinable
    func makeNode(at slot: UnsafeMutableRawPointer, in owner: LiveSection, _ descriptor: PropertyDescriptor)
      -> CachedValue<[Element]>
    {
      ArrangedValue(
        at: slot, in: owner, descriptor, declaredAt: site,
        evaluate: ArrangedValue.formula { (node, section: LiveSection, _) in section.rows.run(for: node) })
    }
  }

  /// What the closure gives for each of the elements.
  public let key: Key
  /// A `var`, so that change sets, which follow constants, do not look inside.
  @usableFromInline @exclusivity(unchecked) var rows: SectionRows<Element>
  @usableFromInline var _elements: Storage

  @inlinable
  init(key: Key, rows: SectionRows<Element>, declaredAt site: CallSite) {
    (self.key, self.rows, _elements) = (key, rows, Storage(site: site))
  }

  /// The elements, in the order of the source. It is always current, and is observed as an ``Arranged`` property is.
  @inlinable
  public var elements: [Element] {
    let trackRead: ((Node) -> Bool)? = rows.history.trackRead
    if !ReadMode.isWatched, trackRead == nil, let elements: [Element] = rows.elementsWithoutNode() { return elements }
    return Storage.read(
      addressOfField(&_elements), in: self, trackRead: { trackRead?($0) ?? false }, keyPath: { \LiveSection.elements })
  }

  /// Whether the two are one section.
  @inlinable
  public static func == (lhs: LiveSection, rhs: LiveSection) -> Bool { lhs === rhs }

  /// Hashes the section's identity.
  public func hash(into hasher: inout Hasher) {
    hasher.combine(ObjectIdentifier(self))
  }
}
