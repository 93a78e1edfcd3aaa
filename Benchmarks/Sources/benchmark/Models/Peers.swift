import Foundation
import Harness
import Observation
import Synchronization

/// The peers that are written in other languages. Each is nil if it is not installed.
struct Peers {
  let gnustep: Peer?
  let gobject: Peer?
  let qt: Peer?
  let gtk: Peer?

  init() {
    let folder: URL = URL(filePath: #filePath).appending(path: "../../../../Peers").standardized
    gnustep = Peer(
      "GNUstep", source: folder.appending(path: "gnustep.m"),
      flags: "$(gnustep-config --objc-flags) $(gnustep-config --base-libs)",
      needs: "gobjc libgnustep-base-dev")
    gobject = Peer(
      "GObject", source: folder.appending(path: "gobject.c"), flags: "$(pkg-config --cflags --libs gio-2.0)",
      needs: "gcc pkg-config libglib2.0-dev")
    qt = Peer(
      "Qt", source: folder.appending(path: "qt.cpp"), flags: "$(pkg-config --cflags --libs Qt6Core)",
      needs: "g++ pkg-config qt6-base-dev")
    gtk = Peer(
      "GTK", source: folder.appending(path: "gtk.c"), flags: "$(pkg-config --cflags --libs gtk4)",
      needs: "gcc pkg-config libgtk-4-dev")
  }

  func both(_ symbol: String, size: Int = 0) -> [Contestant?] {
    [gnustep?.contestant(symbol, size: size), gobject?.contestant(symbol, size: size)]
  }
}

/// The least that one could write by hand: a `didSet` that copies an array of closures under a lock and calls them.
final class Floor {
  let handlers: Mutex<[@Sendable (_ old: Int, _ new: Int) -> Void]> = Mutex([])

  var a: Int = 0 {
    didSet {
      for handler in handlers.withLock({ $0 }) { handler(oldValue, a) }
    }
  }
  var b: Int = 0
  var c: Int = 0
  var d: Int = 0
}

@Observable
final class Tracked {
  var a: Int = 0
  var b: Int = 0
  var c: Int = 0
  var d: Int = 0

  var sum: Int { a + b }
}

@Observable
final class TrackedNode {
  var a: Int = 0
  var next: TrackedNode?
  var items: [Int] = []

  init(length: Int) {
    next = length > 1 ? TrackedNode(length: length - 1) : nil
  }
}

/// Observation reports one change, so an observer that lasts must read and track again after each.
func trackingAgain(_ stopwatch: Stopwatch, observers: Int = 1, read: () -> Int, write: (Int) -> Void) {
  func track() -> Int {
    // The callback counts one, and the read one less, so the checksum shows that both happened.
    (0..<observers).reduce(0) { total, _ in total + withObservationTracking(read, onChange: { tally(1) }) - 1 }
  }
  _ = track()
  stopwatch.loop { iteration in
    write(iteration)
    tally(track())
  }
}

final class Poster {
  static let name: Notification.Name = Notification.Name("changed")
  let center: NotificationCenter = NotificationCenter()

  var a: Int = 0 {
    didSet { center.post(name: Self.name, object: self, userInfo: ["old": oldValue, "new": a]) }
  }
}
