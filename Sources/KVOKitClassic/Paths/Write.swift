/// A value on its way along a path.
final class Write {
  /// A dictionary's type, and the step of the path that names one of its entries.
  private struct Place: Hashable {
    let type: ObjectIdentifier
    let step: Int
  }

  let path: StringPath
  var value: Any?
  /// Whether the value is a dictionary that, if the path ends at an object, is applied to that object.
  let fillsObject: Bool
  /// One of several values, which are set all or none, may not vanish at a nil link. A single one does, as in Cocoa.
  let isOneOfSeveral: Bool
  /// Converting may run the user's code, such as `init(rawValue:)`. The results are kept, so that the write can be
  /// repeated under a lock without it.
  private var keys: [Place: Any] = [:]
  private var values: [ObjectIdentifier: Any] = [:]

  init(_ value: Any?, at path: StringPath, appliesDictionaries: Bool, isOneOfSeveral: Bool) {
    (self.value, self.path, self.isOneOfSeveral) = (value, path, isOneOfSeveral)
    fillsObject = appliesDictionaries && Node(ignoringObjects: value).container is any DictionaryValue
  }

  /// The step as a key of the dictionary.
  func key(at step: Int, in dictionary: any DictionaryValue, isLocked: Bool) throws -> Any {
    let place = Place(type: ObjectIdentifier(type(of: dictionary)), step: step)
    if let key: Any = keys[place] { return key }
    guard !isLocked else { throw StalePlan() }
    let key: Any = try type(of: dictionary).key(named: path.steps[step])
    keys[place] = key
    return key
  }

  /// The value as an entry of the dictionary, or nil if the entry is to be removed.
  func entry(for dictionary: any DictionaryValue, isLocked: Bool) throws -> Any? {
    guard let value: Any = present(value) else { return nil }
    if let entry: Any = values[ObjectIdentifier(type(of: dictionary))] { return entry }
    guard !isLocked else { throw StalePlan() }
    let entry: Any = try type(of: dictionary).entry(from: value)
    values[ObjectIdentifier(type(of: dictionary))] = entry
    return entry
  }
}

/// What is left of a write when it has come part of the way.
struct PendingWrite {
  let write: Write
  /// The next step to take. It is past the end if the write is to fill the object that it has reached.
  let step: Int
  /// The number of collections that it has passed through.
  let depth: Int
}

/// Another thread has changed an atomic property in a way that has to be looked at outside the lock.
struct StalePlan: Error {}
