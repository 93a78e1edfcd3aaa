/// A stored property of a class, for a client that saves and loads objects whose types it knows only at run time.
package struct StoredField {
  package enum Role {
    case wrapped, constant
    /// A plain `var`, or a weak or unowned `let`. It is no part of a document.
    case other
  }

  package let name: String
  package let role: Role
  package let offset: Int
  /// Where its value lies, unless it is weak or atomic.
  package let valueOffset: Int
  /// That of its value.
  package let type: Any.Type
  /// That of what lies at `offset`, which may be a wrapper.
  package let storageType: Any.Type
  package let isWeak: Bool
  /// Whether it may hold objects strongly.
  package let isLink: Bool
  /// Whether its value may be another than the stores that have been heard lead to. A manual property has silent stores,
  /// and an atomic one those of other threads.
  package let mayRunAhead: Bool
  private let wrapped: WrappedField?

  /// What is missing and how to mend that, if the class's fields cannot be listed.
  package static func missingMetadata(of object: AnyObject) -> String? {
    ObjectLayout.of(object).missingMetadata
  }

  /// All but the derived properties and what cannot be copied, those of a base class first.
  package static func all(of object: AnyObject) -> [StoredField] {
    let layout: ObjectLayout = .of(object)
    return ClassField.all(of: Swift.type(of: object))
      .filter { isCopyable($0.type) && ($0.type as? any SlotHolder.Type)?.isDerived != true }
      .map { field in StoredField(field, layout.wrapped.first { $0.offset == field.offset && field.isWrapper }, object)
      }
  }

  private init(_ field: ClassField, _ wrapped: WrappedField?, _ object: AnyObject) {
    (self.wrapped, offset, storageType) = (wrapped, field.offset, field.type)
    name = wrapped?.name ?? field.label.filter { $0 != "`" }
    type = wrapped?.layout.type ?? field.type
    valueOffset = field.offset + (wrapped?.distanceToValue ?? 0)
    role = wrapped != nil ? .wrapped : field.isConstant && field.isStrong ? .constant : .other
    isWeak = wrapped?.isWeak ?? !field.isStrong
    isLink = !isWeak && ValueLayout.of(type).mayHoldObjects
    mayRunAhead = [.manual, .atomic].contains(wrapped?.property(of: object).kind)
  }

  /// The names of the wrapped properties and constants that these paths stand for, as in `ignoring:`.
  package static func names(of keyPaths: [AnyKeyPath], in object: AnyObject, reportingAt site: CallSite) -> [String] {
    let scope = JournalScope(isObservable: { _ in true }, followsLinks: true, ignored: keyPaths, aside: [])
    return keyPaths.isEmpty ? [] : scope.fields(of: object, reportingAt: site).ignored.map(\.name)
  }

  /// The objects that a value holds strongly, each as often as it occurs.
  package static func objects(in value: Any) -> [AnyObject] {
    ObjectSearch.objects(in: .some(value))
  }

  /// The classes that the types of a class's wrapped properties and constants are made of, weak references included.
  package static func classes(declaredIn owner: AnyClass) -> [AnyClass] {
    let fields: [ClassField] = ClassField.all(of: owner).filter { isCopyable($0.type) }
    return fields.compactMap { ($0.type as? any StoringWrapper.Type)?.valueType ?? ($0.isConstant ? $0.type : nil) }
      .flatMap(types).compactMap { $0 as? AnyClass }
  }

  /// A type and all that its values are made of, weak references included. It does not look inside classes.
  package static func types(in type: Any.Type) -> [Any.Type] {
    ValueLayout.types(in: type)
  }

  /// The offset and label of everything that a class stores, derived properties too.
  package static func labels(in owner: AnyClass) -> [(offset: Int, label: String)] {
    ClassField.all(of: owner).map { ($0.offset, $0.label.filter { $0 != "`" }) }
  }

  // MARK: - Writing

  /// Whether a store may go straight into memory, since nothing depends on the property.
  package func isUnwatched(in object: AnyObject) -> Bool {
    defer { extendLifetime(object) }
    let address: UnsafeMutableRawPointer = Unmanaged.passUnretained(object).toOpaque() + offset
    return wrapped == nil || address.assumingMemoryBound(to: Slot.self).pointee.isUnwatched
  }

  /// Makes the change that `plan` gives for the present value of a wrapped property, without running `willSet` or `didSet`.
  /// The caller must be in a batch.
  package func restore(in object: AnyObject, willStore: @escaping () -> Void, plan: (Any) -> Edit<Any>?) {
    wrapped?.property(of: object).restore(in: object) { value in
      plan(value).map { Restoration(change: $0, willStore: willStore) }
    }
  }
}

extension ClassField {
  /// An empty field has the same offset as the next, so that alone does not tell a wrapper.
  fileprivate var isWrapper: Bool { type is any StoringWrapper.Type }
}
