import Foundation
import KVOKit

/// The model. It knows nothing of GTK.
@MainActor
final class Playlist: KeyValueObservable {
  static let longestName: Int = 20

  @Observed var name: String = "Morning" {
    didSet {
      if name.count > Self.longestName { name = String(name.prefix(Self.longestName)) }
    }
  }
  @Observed private(set) var tracks: [String] = ["Sunrise", "Coffee"]
  let download: Download = Download()

  private var suggestions: [String] = ["Bicycle", "Rain", "Harbour", "Arrival"]

  var summary: String { "\(name): \(tracks.count) tracks" }

  func addTrack() {
    suggestions.append(suggestions.removeFirst())
    mutableArrayValue(for: \.tracks).append(suggestions[suggestions.count - 1])
  }

  func removeFirstTrack() {
    if !tracks.isEmpty { mutableArrayValue(for: \.tracks).remove(at: 0) }
  }

  func sortTracks() {
    mutableArrayValue(for: \.tracks).sort(by: <)
  }
}

/// Work that reports its progress from a thread of its own.
final class Download: SharedObservable, @unchecked Sendable {
  @ObservedAtomic private(set) var fraction: Double = 0

  func start() {
    Thread.detachNewThread { [self] in
      for part in 1...100 {
        Thread.sleep(forTimeInterval: 0.005)
        fraction = Double(part) / 100
      }
    }
  }
}
