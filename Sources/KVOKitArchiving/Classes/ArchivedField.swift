import KVOKit

/// Reads, writes and codes one stored property, whose type is known only at run time.
final class ArchivedField {
  /// When a reader fills it.
  enum Stage: Int, CaseIterable {
    case plainValues, constantObjects, directLinks, otherConstants, otherLinks, hashedObjects
  }

  let stored: StoredField
  /// Its index in the `fields` of its class, if it is among them.
  let position: Int
  let stage: Stage
  let key: Key
  let formerKeys: [Key]
  let codable: (any Codable.Type)?
  /// Nil if a change is always sent as the whole value.
  let patchable: (any Patchable.Type)?
  let shortcut: Shortcut?
  /// Nil if decoding the value hashes no object.
  let hashing: ObjectHashing?
  private let wrapper: (any _PlainlyCoded.Type)?
  private let sortable: (any SortableSet.Type)?

  var name: String { stored.name }

  /// A constant changes only when the target of a weak link inside it joins or leaves the document.
  var mayChange: Bool {
    stored.role == .wrapped || !(stored.type is AnyClass) && ObjectHashing.refersToObjects(stored.type)
  }

  init(_ stored: StoredField, position: Int, formerNames: [String]) {
    self.position = position
    (self.stored, key, formerKeys) = (stored, Key(stored.name), formerNames.map(Key.init(_:)))
    shortcut = Shortcut(for: stored.type)
    hashing = ObjectHashing(in: stored.type)
    if hashing != nil {
      stage = .hashedObjects
    } else if !stored.isLink, !stored.isWeak {
      stage = .plainValues
    } else if stored.role == .wrapped {
      let isOneObject: Bool = stored.type is AnyClass || stored.type is any OptionalObject.Type
      stage = stored.isWeak || isOneObject || shortcut != nil ? .directLinks : .otherLinks
    } else {
      stage = stored.type is AnyClass ? .constantObjects : .otherConstants
    }
    codable = stored.type as? any Codable.Type
    patchable = stored.type as? any Patchable.Type
    wrapper = stored.role == .wrapped ? stored.storageType as? any _PlainlyCoded.Type : nil
    sortable = stored.type as? any SortableSet.Type
  }

  // MARK: - The value

  /// It goes past any getter, but counts as a read. Not for a plain property that is weak.
  func value(in object: AnyObject) -> Any {
    defer { extendLifetime(object) }
    let address: UnsafeMutableRawPointer = address(in: object)
    func unwrap<Wrapper: _PlainlyCoded>(_: Wrapper.Type) -> Any {
      address.assumingMemoryBound(to: Wrapper.self).pointee._value as Wrapper._Value
    }
    func load<Value>(_: Value.Type) -> Any { address.assumingMemoryBound(to: Value.self).pointee as Value }
    return if let wrapper { unwrap(wrapper) } else { _openExistential(stored.type, do: load) }
  }

  /// For a property whose value is one object, or none.
  func object(in owner: AnyObject) -> AnyObject? {
    StoredField.objects(in: value(in: owner)).first
  }

  /// Stores a value, in a constant too. The caller must be in a batch.
  ///
  /// - Returns: Whether anything may have been observing the property.
  @discardableResult
  func store(_ value: Any, in object: AnyObject) -> Bool {
    guard stored.isUnwatched(in: object) else {
      stored.restore(in: object, willStore: {}, plan: { _ in Edit(old: nil, new: .some(value)) })
      return true
    }
    func wrap<Wrapper: _PlainlyCoded>(_: Wrapper.Type) {
      address(in: object).assumingMemoryBound(to: Wrapper.self).pointee = Wrapper(
        wrappedValue: value as! Wrapper._Value)
    }
    func assign<Value>(_: Value.Type) {
      valueAddress(in: object).assumingMemoryBound(to: Value.self).pointee = value as! Value
    }
    if stored.isWeak, let wrapper { wrap(wrapper) } else { _openExistential(stored.type, do: assign) }
    extendLifetime(object)
    return false
  }

  /// Where the value lies, if a store may go straight there. Not for a weak property.
  func unwatchedAddress(in object: AnyObject) -> UnsafeMutableRawPointer? {
    stored.isUnwatched(in: object) ? valueAddress(in: object) : nil
  }

  private func valueAddress(in object: AnyObject) -> UnsafeMutableRawPointer {
    Unmanaged.passUnretained(object).toOpaque() + stored.valueOffset
  }

  private func address(in object: AnyObject) -> UnsafeMutableRawPointer {
    Unmanaged.passUnretained(object).toOpaque() + stored.offset
  }

  // MARK: - Coding

  /// The key under which some data has this property, if it has.
  func key(in container: KeyedDecodingContainer<Key>) -> Key? {
    container.contains(key) ? key : formerKeys.first(where: container.contains)
  }

  func codableType() throws(ArchiveError) -> any Codable.Type {
    if let codable { return codable }
    throw ArchiveError(
      .notArchivable,
      "\(stored.type) is not Codable. Make it so, or leave the property out: with `ignoring:`, or as a plain var.")
  }

  func encodable(_ value: Any) throws(ArchiveError) -> any Encodable {
    func cast<Value: Encodable>(to _: Value.Type) -> any Encodable { value as! Value }
    return if let sortable { sortable.sorted(value) } else { cast(to: try codableType()) }
  }

  func decode(from values: KeyedDecodingContainer<Key>, forKey key: Key, _ references: References) throws -> Any {
    guard stored.isWeak else { return try values.decode(codableType(), forKey: key) }
    return try weakValue(for: values.decodeIfPresent(Int.self, forKey: key), references)
  }

  /// The value of a weak property that refers to an object, or to none. Its type need not be `Codable`.
  func weakValue(for number: Int?, _ references: References) throws -> Any {
    func make<Value>(_ type: Value.Type) throws -> Any {
      do {
        if let number { return try references.object(number, as: type) }
      } catch let error as ArchiveError where error.kind == .unknownClass {
        // Its target went with a property that the program no longer has, or else loading that property will fail.
      }
      return AnyObject?.none as Any as! Value
    }
    return try _openExistential(stored.type, do: make)
  }
}

/// A set that can be written in order, so that saving the same document twice gives the same bytes.
private protocol SortableSet {
  static func sorted(_ value: Any) -> any Encodable
}

extension Set: SortableSet where Element: Comparable & Encodable {
  fileprivate static func sorted(_ value: Any) -> any Encodable { (value as! Self).sorted() }
}

private protocol OptionalObject {}

extension Optional: OptionalObject where Wrapped: AnyObject {}
