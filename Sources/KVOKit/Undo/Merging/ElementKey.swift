/// What tells an element of a collection from the others, wherever it is moved.
enum ElementKey: Hashable {
  case object(ObjectIdentifier)
  case id(AnyHashable, of: ObjectIdentifier)
  case value(AnyHashable)
  /// It can only be compared with each of the others.
  case unhashed(Unhashed)

  struct Unhashed: Hashable {
    fileprivate let value: Any
    /// Whether a different value in the same place is this element, edited.
    fileprivate let isKnownByPlace: Bool

    static func == (lhs: Unhashed, rhs: Unhashed) -> Bool {
      func isEqual<Value: Equatable>(_ value: Value) -> Bool { value == rhs.value as? Value }
      return (lhs.value as? any Equatable).map { isEqual($0) } ?? areSame(lhs.value, rhs.value)
    }

    func hash(into hasher: inout Hasher) {}
  }

  /// How many keys without a hash may be put in one table, since each look-up goes through them all.
  static let maximumUnhashed: Int = 200

  init(of element: Any) {
    if let object: AnyObject = unwrappedObject(element) {
      self = .object(ObjectIdentifier(object))
    } else if let identifiable = element as? any Identifiable {
      self = identifiable.elementKey
    } else if element is any MergeableCollection || ValueLayout.of(type(of: element)).mayHoldObjects {
      // Taking each edit of such an element for a new one would double what is in it.
      self = .unhashed(Unhashed(value: element, isKnownByPlace: true))
    } else if let hashable = element as? any Hashable {
      self = .value(AnyHashable(hashable))
    } else {
      self = .unhashed(Unhashed(value: element, isKnownByPlace: !(element is any Equatable)))
    }
  }

  var isHashed: Bool { if case .unhashed = self { false } else { true } }
  var isKnownByPlace: Bool { if case .unhashed(let key) = self { key.isKnownByPlace } else { false } }

  /// Whether a second element with this key would be the same thing twice, rather than an equal value.
  var isUnique: Bool {
    switch self {
    case .object, .id: true
    case .value, .unhashed: false
    }
  }
}

extension Identifiable {
  fileprivate var elementKey: ElementKey { .id(AnyHashable(id), of: ObjectIdentifier(Self.self)) }
}
