import CKVOKit

/// A weak reference that can be an element or a constant.
package struct Weak<Object: AnyObject> {
  package private(set) weak var object: Object?

  /// The object may be in its `deinit`, and the reference is then nil from the start.
  package init(_ object: Object?) {
    #if _runtime(_ObjC) || KVOKIT_WEAK_REFERENCES
      // Objective-C aborts the program rather than form such a reference.
      if let object, isDying(object) { return }
    #endif
    self.object = object
  }
}

/// Whether `object` is in its `deinit`. Keeping it past that point would abort the program.
package func isDying(_ object: AnyObject) -> Bool {
  defer { _fixLifetime(object) }
  return kvo_is_dying(Unmanaged.passUnretained(object).toOpaque())
}
