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
  @Observed private(set) var tracks: [Track] = [
    Track("Sunrise", 4, in: .warmUp), Track("Coffee", 3, in: .warmUp), Track("Bicycle", 5, in: .ride),
    Track("Downhill", 7, in: .ride),
  ]
  @Observed var query: String = ""
  @Observed var order: [SortKey<Track>] = [SortKey(\.votes, ascending: false)]
  let download: Download = Download()

  @Arranged(
    \Playlist.tracks, where: { playlist, track in track.matches(playlist.query) }, order: { playlist in playlist.order }
  )
  var visible: [Track]
  @Sectioned(\Playlist.visible, by: { _, track in track.stage }) var sections: [LiveSection<Stage, Track>]
  @Aggregated(\Playlist.visible, sumOf: \.minutes) var minutes: Int

  private var suggestions: [(title: String, minutes: Int)] = [("Rain", 6), ("Harbour", 4), ("Arrival", 2)]

  var summary: String { "\(name): \(visible.count) of \(tracks.count) tracks, \(minutes) minutes" }

  func addTrack() {
    let (title, minutes): (String, Int) = suggestions.removeFirst()
    suggestions.append((title, minutes))
    mutableArrayValue(for: \.tracks).append(Track(title, minutes, in: .coolDown))
  }

  func remove(_ track: Track) {
    mutableArrayValue(for: \.tracks).removeAll { $0 === track }
  }

  /// Sorts by a column first, or turns it round if it is the first already. The former keys settle its ties.
  func sort(by key: SortKey<Track>) {
    if order.first?.keyPath == key.keyPath {
      order[0].ascending.toggle()
    } else {
      order = [key] + order.filter { $0.keyPath != key.keyPath }
    }
  }
}

enum Stage: Comparable {
  case warmUp, ride, coolDown

  var title: String { self == .warmUp ? "Warm-up" : self == .ride ? "Ride" : "Cool-down" }
  var next: Stage { self == .warmUp ? .ride : self == .ride ? .coolDown : .warmUp }
}

/// What is shown above a section.
@MainActor
final class Heading: KeyValueObservable {
  let section: LiveSection<Stage, Track>
  @Aggregated(\Heading.section.elements, sumOf: \.minutes) var minutes: Int

  var text: String { "\(section.key.title), \(minutes) min" }

  init(of section: LiveSection<Stage, Track>) {
    self.section = section
  }
}

@MainActor
final class Track: KeyValueObservable {
  let title: String
  let minutes: Int
  @Observed var votes: Int = 0
  @Observed var stage: Stage

  init(_ title: String, _ minutes: Int, in stage: Stage) {
    (self.title, self.minutes, self.stage) = (title, minutes, stage)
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
