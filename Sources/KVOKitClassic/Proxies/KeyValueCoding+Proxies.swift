extension KeyValueCoding {
  /// Returns a live view of a writable array, whose edits reach observers as insertions, removals and replacements.
  public func mutableArrayValue(forKey key: String) throws -> KVCArrayProxy {
    try KVCArrayProxy(key, of: self)
  }

  /// Returns a live view of the array at a path. It stays with the object that the path leads to now.
  ///
  /// It throws if a link of the path is nil.
  public func mutableArrayValue(forKeyPath keyPath: String) throws -> KVCArrayProxy {
    let (owner, key): (any KeyValueCoding, String) = try lastLink(of: keyPath)
    return try owner.mutableArrayValue(forKey: key)
  }

  /// Returns a live view of a writable set, whose edits reach observers as insertions, removals and replacements.
  public func mutableSetValue(forKey key: String) throws -> KVCSetProxy {
    try KVCSetProxy(key, of: self)
  }

  /// Returns a live view of the set at a path. It stays with the object that the path leads to now.
  ///
  /// It throws if a link of the path is nil.
  public func mutableSetValue(forKeyPath keyPath: String) throws -> KVCSetProxy {
    let (owner, key): (any KeyValueCoding, String) = try lastLink(of: keyPath)
    return try owner.mutableSetValue(forKey: key)
  }

  private func lastLink(of keyPath: String) throws -> (owner: any KeyValueCoding, key: String) {
    let path = try StringPath(keyPath, from: type(of: self))
    let key: String = path.steps[path.steps.count - 1]
    guard let owner: Any = present(try PathReader.read(path, from: self, omittingLast: 1)) else {
      throw path.error(Refusal(.nilValue, "a link before \(quoted(key)) is nil, so there is no collection to edit"))
    }
    guard case .object(let object, _) = Node(owner) else {
      throw path.error(Refusal(.invalidPath, "a proxy needs a key of one object, not of \(summary(of: owner))"))
    }
    return (coding(object), key)
  }
}
