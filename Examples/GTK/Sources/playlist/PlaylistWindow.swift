import CGtk
import KVOKit

/// Shows a playlist. Its buttons change only the model; everything on screen follows from observing that.
final class PlaylistWindow: Widget {
  let name: Entry = Entry(placeholder: "Name")
  let search: Entry = Entry(placeholder: "Search")
  let direction: CheckButton = CheckButton("Most votes first")
  let tracks: ListBox<TrackRow> = ListBox()
  let summary: Label = Label()
  let progress: ProgressBar = ProgressBar()
  let buttons: (add: Button, undo: Button, redo: Button, download: Button)
  private var observations: [KeyValueObservation] = []

  init(showing playlist: Playlist) {
    // How the list is shown is no part of the document.
    let history = UndoHistory(of: playlist, ignoring: [\Playlist.query, \Playlist.showsFavouritesFirst])
    buttons = (
      Button("Add", action: playlist.addTrack), Button("Undo", action: history.undo),
      Button("Redo", action: history.redo), Button("Download", action: playlist.download.start)
    )
    super.init(gtk_window_new())
    let filters = Stack(GTK_ORIENTATION_HORIZONTAL, [search, direction])
    let toolbar = Stack(GTK_ORIENTATION_HORIZONTAL, [buttons.add, buttons.undo, buttons.redo, buttons.download])
    let content = Stack(GTK_ORIENTATION_VERTICAL, margin: 12, [name, filters, tracks, summary, toolbar, progress])
    withExtendedLifetime(content) { gtk_window_set_child(pointer(), $0.widget) }
    gtk_window_set_title(pointer(), "Playlist")
    gtk_window_set_default_size(pointer(), 440, 420)

    let makeRow: (Track) -> TrackRow = { TrackRow(showing: $0, in: playlist) }
    tracks.apply(playlist.visible.difference(from: [], by: ===), makeRow: makeRow)
    observations = [
      playlist.bindBothWays(\.name, to: name, \.text),
      playlist.bindBothWays(\.query, to: search, \.text),
      playlist.bindBothWays(\.showsFavouritesFirst, to: direction, \.isOn),
      playlist.bind(\.summary, to: summary, \.text),
      history.bind(\.canUndo, to: buttons.undo, \.isEnabled),
      history.bind(\.canRedo, to: buttons.redo, \.isEnabled),
      playlist.observeDifferences(of: \.visible, by: ===) { [tracks] in tracks.apply($0, makeRow: makeRow) },
      playlist.download.observeOnMainActor(\.fraction, on: GLibQueue(), coalescing: true) { [progress] change in
        progress.fraction = change.newValue ?? 0
      },
    ]
  }
}

final class TrackRow: Stack {
  let title: Label
  let votes: Label = Label()
  let buttons: (vote: Button, remove: Button)
  private let binding: KeyValueObservation

  init(showing track: Track, in playlist: Playlist) {
    title = Label(track.title)
    buttons = (Button("Vote") { track.votes += 1 }, Button("Remove") { playlist.remove(track) })
    binding = track.bind(\.votes, to: votes, \.text) { "★ \($0)" }
    super.init(
      GTK_ORIENTATION_HORIZONTAL, margin: 2,
      [title, Label("\(track.minutes) min"), votes, buttons.vote, buttons.remove])
    gtk_widget_set_hexpand(title.widget, 1)
  }
}
