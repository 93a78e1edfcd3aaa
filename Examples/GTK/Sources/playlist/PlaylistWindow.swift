import CGtk
import KVOKit

/// Shows a playlist. Its buttons change only the model; everything on screen follows from observing that.
final class PlaylistWindow: Widget {
  let name: Entry = Entry()
  let summary: Label = Label()
  let tracks: ListBox = ListBox()
  let progress: ProgressBar = ProgressBar()
  let buttons: (add: Button, remove: Button, sort: Button, download: Button)
  private var observations: [KeyValueObservation] = []

  init(showing playlist: Playlist) {
    buttons = (
      Button("Add", action: playlist.addTrack), Button("Remove first", action: playlist.removeFirstTrack),
      Button("Sort", action: playlist.sortTracks), Button("Download", action: playlist.download.start)
    )
    super.init(gtk_window_new())
    let toolbar = Stack(GTK_ORIENTATION_HORIZONTAL, [buttons.add, buttons.remove, buttons.sort, buttons.download])
    gtk_window_set_child(
      pointer(), Stack(GTK_ORIENTATION_VERTICAL, margin: 12, [name, summary, tracks, toolbar, progress]).widget)
    gtk_window_set_title(pointer(), "Playlist")
    gtk_window_set_default_size(pointer(), 400, 320)

    observations = [
      playlist.bindBothWays(\.name, to: name, \.text),
      playlist.bind(\.summary, to: summary, \.text),
      playlist.observe(\.tracks, options: [.initial, .new]) { [tracks] _, change in tracks.apply(change) },
      playlist.download.observeOnMainActor(\.fraction, on: GLibQueue(), coalescing: true) { [progress] change in
        progress.fraction = change.newValue ?? 0
      },
    ]
  }
}

extension ListBox {
  fileprivate func apply(_ change: KeyValueChange<[String]>) {
    let incoming: [String] = change.newValue ?? []
    // A setting has no indexes: all the rows go, and all come.
    let indexes: [Int]? = change.indexes.map { Array($0.ranges.joined()) }
    if change.kind != .insertion {
      for index in (indexes ?? Array(rows.indices)).reversed() { remove(at: index) }
    }
    for (index, text) in zip(indexes ?? Array(incoming.indices), incoming) { insert(text, at: index) }
  }
}
