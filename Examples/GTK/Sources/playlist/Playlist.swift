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
  @Observed private(set) var tracks: [Track] = [Track("Sunrise", 4), Track("Coffee", 3), Track("Bicycle", 5)]
  @Observed var query: String = ""
  @Observed var showsFavouritesFirst: Bool = true
  let download: Download = Download()

  @Arranged(
    \Playlist.tracks, where: { playlist, track in track.matches(playlist.query) },
    sortedBy: { _, track in track.votes }, ascending: { playlist in !playlist.showsFavouritesFirst })
  var visible: [Track]
  @Aggregated(\Playlist.visible, sumOf: \.minutes) var minutes: Int

  private var suggestions: [(title: String, minutes: Int)] = [("Rain", 6), ("Harbour", 4), ("Arrival", 2)]

  var summary: String { "\(name): \(visible.count) of \(tracks.count) tracks, \(minutes) minutes" }

  func addTrack() {
    let (title, minutes): (String, Int) = suggestions.removeFirst()
    suggestions.append((title, minutes))
    mutableArrayValue(for: \.tracks).append(Track(title, minutes))
  }

  func remove(_ track: Track) {
    mutableArrayValue(for: \.tracks).removeAll { $0 === track }
  }
}

@MainActor
final class Track: KeyValueObservable {
  let title: String
  let minutes: Int
  @Observed var votes: Int = 0

  init(_ title: String, _ minutes: Int) {
    (self.title, self.minutes) = (title, minutes)
  }

  func matches(_ query: String) -> Bool {
    query.isEmpty || title.localizedCaseInsensitiveContains(query)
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
