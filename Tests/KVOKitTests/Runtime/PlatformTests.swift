import Dispatch
import KVOKit
import Testing

/// Has the shape of Combine's `Scheduler`, whose `schedule` comes from a protocol extension and takes any closure.
private protocol ForeignScheduler {}

extension ForeignScheduler {
  func schedule(_ action: @escaping () -> Void) { action() }
}

extension DispatchQueue: ForeignScheduler {}

struct PlatformTests {
  /// A runtime that fails KVOKit's trial only makes it slower, so no other test would notice.
  @Test func theModeIsTheFastestThatThisBuildAllows() {
    #if KVOKIT_FALLBACK || !_ptrauth(_none)
      #expect(RuntimeMode.current == .fallback)
    #elseif KVOKIT_PORTABLE || !os(Linux)
      #expect(RuntimeMode.current == .portable)
    #else
      #expect(RuntimeMode.current == .direct)
    #endif
  }

  @Test func anotherModulesScheduleMethodOnDispatchQueueIsNotHidden() {
    let (queue, log) = (DispatchQueue(label: "suspended"), Log<String>())
    queue.suspend()
    queue.schedule { log.add("foreign") }
    (queue as any DeliveryQueue).schedule { log.add("ours") }
    #expect(log.take() == ["foreign"])
    queue.resume()
    queue.sync {}
    #expect(log.take() == ["ours"])
  }
}
