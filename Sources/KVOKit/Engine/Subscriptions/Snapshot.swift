/// The members of a list at one revision. Noncopyable, so that going through them retains neither them nor their array.
@usableFromInline
struct Snapshot: ~Copyable {
  @usableFromInline var members: ContiguousArray<Subscription> = []
  @usableFromInline var revision: UInt = 0

  init() {}

  @usableFromInline
  init(of list: SubscriptionList, at revision: UInt) {
    (members, self.revision) = (list.snapshot, revision)
  }

  /// Valid until the snapshot is replaced.
  @inlinable @inline(__always)
  var unretainedMembers: UnsafeBufferPointer<Unmanaged<Subscription>> { members.unretainedElements }
}

extension ContiguousArray where Element: AnyObject {
  /// Valid for as long as the array is kept and not changed.
  @inlinable @inline(__always)
  var unretainedElements: UnsafeBufferPointer<Unmanaged<Element>> {
    withUnsafeBytes { $0.assumingMemoryBound(to: Unmanaged<Element>.self) }
  }

  /// Like `forEach`, but saves a retain and a release for each element.
  @inline(__always)
  func forEachUnretained(_ body: (Element) -> Void) {
    for element in unretainedElements { element._withUnsafeGuaranteedRef(body) }
    extendLifetime(self)
  }
}
