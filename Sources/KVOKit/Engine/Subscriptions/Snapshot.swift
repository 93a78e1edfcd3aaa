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

  @inlinable @inline(__always)
  borrowing func forEachMember(_ body: (Subscription) -> Void) {
    members.withUnsafeBytes { bytes in
      for member in bytes.assumingMemoryBound(to: Unmanaged<Subscription>.self) {
        member._withUnsafeGuaranteedRef(body)
      }
    }
  }
}
