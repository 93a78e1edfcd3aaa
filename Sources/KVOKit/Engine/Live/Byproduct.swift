/// Stands for something that a cached value's run changes besides that value, such as the rows of one section.
///
/// It is a node with a version of its own, and is never out of date itself. Whoever reads it must first read the cached
/// value. A write then has that reader checked, and the check, having run the formula, finds the new version here.
@usableFromInline
final class Byproduct: CachedNode, @unchecked Sendable {
  /// Another thread may be running the cached value again by the time that this is read.
  private let contentsLock: Lock = Lock()

  @usableFromInline
  init(of producer: CachedNode, in owner: AnyObject) {
    let descriptor: PropertyDescriptor = producer.descriptor.load().unsafelyUnwrapped
    super.init(at: producer.slot, in: owner, descriptor, declaredAt: producer.site) { _, _, _ in }
    (traits, state) = (.cached, .clean)
  }

  /// For the run of the cached value. Here and in `read`, `body` runs under a lock, and must release nothing of the user's.
  @usableFromInline
  func change(_ body: () -> Void) {
    contentsLock.withLock {
      takeNewVersion()
      body()
    }
  }

  @usableFromInline
  func read(_ body: () -> Void) {
    let version: Version = contentsLock.withLock {
      body()
      return self.version
    }
    recordRead(at: version, traits: .cached, in: self)
  }
}
