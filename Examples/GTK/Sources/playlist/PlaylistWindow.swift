import CGtk
import KVOKit

/// Shows a playlist. Its buttons change only the model; everything on screen follows from observing that.
final class PlaylistWindow: Widget {
  let name: Entry = Entry(placeholder: "Name")
  let search: Entry = Entry(placeholder: "Search")
  let columns: ColumnHeaders
  let table: TrackTable
  let summary: Label = Label()
  let progress: ProgressBar = ProgressBar()
  let buttons: (add: Button, undo: Button, redo: Button, download: Button)
  private var observations: [KeyValueObservation] = []

  init(showing playlist: Playlist) {
    // How the list is shown is no part of the document.
    let history = UndoHistory(of: playlist, ignoring: [\Playlist.query, \Playlist.order])
    (columns, table) = (ColumnHeaders(sorting: playlist), TrackTable(showing: playlist))
    buttons = (
      Button("Add", action: playlist.addTrack), Button("Undo", action: history.undo),
      Button("Redo", action: history.redo), Button("Download", action: playlist.download.start)
    )
    super.init(gtk_window_new())
    let toolbar = Stack(GTK_ORIENTATION_HORIZONTAL, [buttons.add, buttons.undo, buttons.redo, buttons.download])
    let content = Stack(
      GTK_ORIENTATION_VERTICAL, margin: 12, [name, search, columns, table, summary, toolbar, progress])
    withExtendedLifetime(content) { gtk_window_set_child(pointer(), $0.widget) }
    gtk_window_set_title(pointer(), "Playlist")
    gtk_window_set_default_size(pointer(), 600, 560)

    observations = [
      playlist.bindBothWays(\.name, to: name, \.text),
      playlist.bindBothWays(\.query, to: search, \.text),
      playlist.bind(\.summary, to: summary, \.text),
      history.bind(\.canUndo, to: buttons.undo, \.isEnabled),
      history.bind(\.canRedo, to: buttons.redo, \.isEnabled),
      playlist.download.observeOnMainActor(\.fraction, on: GLibQueue(), coalescing: true) { [progress] change in
        progress.fraction = change.newValue ?? 0
      },
    ]
  }
}
