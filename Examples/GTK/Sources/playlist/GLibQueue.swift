import CGtk
import KVOKit

/// Runs work in GLib's main loop.
struct GLibQueue: DeliveryQueue {
  func schedule(_ work: @escaping @Sendable () -> Void) {
    g_idle_add(
      { pointer in
        Unmanaged<Closure>.fromOpaque(pointer!).takeRetainedValue().run()
        return 0
      }, Unmanaged.passRetained(Closure(work)).toOpaque())
  }
}

/// A closure that C can carry as a pointer.
final class Closure {
  let run: () -> Void

  init(_ run: @escaping () -> Void) {
    self.run = run
  }
}
