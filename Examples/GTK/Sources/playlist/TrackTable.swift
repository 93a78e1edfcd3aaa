import CGtk
import KVOKit

private let columnWidth: Int32 = 104

/// The sections of a playlist, which follow its `SectionChange`s as a table view would.
final class TrackTable: Widget {
  let sections: List<SectionView> = List(spacing: 10)
  /// How many rows have ever been made, which shows that a change touches only its own.
  private(set) var rowsMade: Int = 0
  private let playlist: Playlist
  private var observation: KeyValueObservation?

  init(showing playlist: Playlist) {
    self.playlist = playlist
    super.init(gtk_scrolled_window_new())
    gtk_scrolled_window_set_child(opaque, sections.widget)
    gtk_widget_set_vexpand(widget, 1)
    observation = playlist.observeSections(of: \.sections) { [unowned self] in apply($0, $1) }
  }

  /// A row whose track has moved is taken out and put back as it is.
  private func apply(_ change: SectionChange, _ arrivals: SectionArrivals<Stage, Track>) {
    var takenOut: [RowIndex: TrackRow] = [:]
    for index in (change.removedRows + change.movedRows.map(\.from)).sorted(by: >) {
      takenOut[index] = sections.children[index.section].rows.remove(at: index.row)
    }
    for index in change.removedSections.reversed() { sections.remove(at: index) }
    for (index, section, tracks) in arrivals.sections {
      let view = SectionView(showing: Heading(of: section))
      for (row, track) in tracks.enumerated() { view.rows.insert(makeRow(for: track), at: row) }
      sections.insert(view, at: index)
    }

    var moving: [RowIndex: TrackRow] = [:]
    for (from, to) in change.movedRows { moving[to] = takenOut[from] }
    for (index, track) in arrivals.rows {
      sections.children[index.section].rows.insert(moving[index] ?? makeRow(for: track), at: index.row)
    }
  }

  private func makeRow(for track: Track) -> TrackRow {
    rowsMade += 1
    return TrackRow(showing: track, in: playlist)
  }
}

final class SectionView: Stack {
  let heading: Label = Label()
  let rows: List<TrackRow> = List(spacing: 4)
  private let model: Heading
  private let binding: KeyValueObservation

  init(showing model: Heading) {
    self.model = model
    binding = model.bind(\.text, to: heading, \.text)
    super.init(GTK_ORIENTATION_VERTICAL, [heading, rows])
    gtk_widget_add_css_class(heading.widget, "heading")
  }
}

final class TrackRow: Stack {
  let title: Label
  let votes: Label = Label()
  let buttons: (vote: Button, move: Button, remove: Button)
  private let binding: KeyValueObservation

  init(showing track: Track, in playlist: Playlist) {
    title = Label(track.title)
    buttons = (
      Button("Vote") { track.votes += 1 }, Button("Move") { track.stage = track.stage.next },
      Button("Remove") { playlist.remove(track) }
    )
    binding = track.bind(\.votes, to: votes, \.text) { "★ \($0)" }
    let cells: [Label] = [title, Label("\(track.minutes) min"), votes]
    super.init(GTK_ORIENTATION_HORIZONTAL, cells + [buttons.vote, buttons.move, buttons.remove])
    for cell in cells {
      cell.setWidth(columnWidth)
      gtk_label_set_xalign(cell.opaque, 0.5)
    }
  }
}

/// A button for each column that the tracks can be sorted by. The one that comes first shows its direction.
final class ColumnHeaders: Stack {
  let buttons: [Button]
  private let bindings: [KeyValueObservation]

  init(sorting playlist: Playlist) {
    let columns: [(title: String, key: SortKey<Track>)] = [
      ("Title", SortKey(\.title)), ("Length", SortKey(\.minutes)), ("Votes", SortKey(\.votes, ascending: false)),
    ]
    buttons = columns.map { title, key in Button(title) { playlist.sort(by: key) } }
    bindings = zip(buttons, columns).map { button, column in
      playlist.bind(\.order.first, to: button, \.title) { first in
        guard let first, first.keyPath == column.key.keyPath else { return column.title }
        return column.title + (first.ascending ? " ▲" : " ▼")
      }
    }
    super.init(GTK_ORIENTATION_HORIZONTAL, buttons)
    for button in buttons { button.setWidth(columnWidth) }
  }
}
