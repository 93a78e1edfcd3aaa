/// The names that classes have given their key paths, as string keys do. Swift has none for a computed property.
package enum ListedNames {
  package typealias Entry = (name: String, path: KeyPathShape)

  private static let byClass: Locked<[ObjectIdentifier: [Entry]]> = Locked([:])

  package static func set(_ entries: [Entry], for type: AnyClass) {
    // The former entries are released outside the lock, since a key path may hold the user's objects.
    extendLifetime(byClass.withLock { $0.updateValue(entries, forKey: ObjectIdentifier(type)) })
  }

  /// What a message calls a path from an object of `type`, if anything is known.
  static func name(of path: KeyPathShape, from type: AnyClass) -> String? {
    byClass.withLock { $0[ObjectIdentifier(type)] }?.first { $0.path == path }?.name ?? path.name
  }
}
