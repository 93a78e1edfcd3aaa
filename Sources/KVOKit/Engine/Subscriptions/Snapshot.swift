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
  var unretainedMembers: UnsafeBufferPointer<Unmanaged<Subscription>> {
    members.withUnsafeBytes { $0.assumingMemoryBound(to: Unmanaged<Subscription>.self) }
  }
}

extension ContiguousArray where Element: AnyObject {
  /// Like `forEach`, but saves a retain and a release for each element.
  @inlinable @inline(__always)
  func forEachUnretained(_ body: (Element) -> Void) {
    withUnsafeBytes { bytes in
      for element in bytes.assumingMemoryBound(to: Unmanaged<Element>.self) { element._withUnsafeGuaranteedRef(body) }
    }
  }
}
