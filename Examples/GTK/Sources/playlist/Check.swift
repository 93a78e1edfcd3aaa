import CGtk

/// Works the window through GTK's own signals, and compares the widgets with the model after each step.
@MainActor
func check(_ window: PlaylistWindow, showing playlist: Playlist) -> Bool {
  var failures: Int = 0
  /// - Parameter lines: Each section's heading, followed by the titles of its tracks.
  func expect(
    _ step: String, _ summary: String, _ lines: [String], rowsMade: Int, canUndo: Bool = true, canRedo: Bool = false
  ) {
    let sections: [SectionView] = window.table.sections.children
    let shown: [String] = sections.map {
      "\($0.heading.text): " + $0.rows.children.map(\.title.text).joined(separator: " ")
    }
    let isRight: Bool =
      window.summary.text == summary && window.name.text == playlist.name && shown == lines
      && sections.flatMap(\.rows.children).map(\.votes.text)
        == playlist.sections.flatMap(\.elements).map { "★ \($0.votes)" }
      && window.table.sections.showsItsChildren && sections.allSatisfy(\.rows.showsItsChildren)
      && window.columns.buttons.count { $0.title.hasSuffix(playlist.order[0].ascending ? "▲" : "▼") } == 1
      && window.table.rowsMade == rowsMade && window.progress.fraction == playlist.download.fraction
      && window.buttons.undo.isEnabled == canUndo && window.buttons.redo.isEnabled == canRedo
    print(isRight ? "ok" : "FAILED", step, "|", window.summary.text, shown, window.table.rowsMade)
    if !isRight { failures += 1 }
  }
  func row(_ section: Int, _ row: Int) -> TrackRow { window.table.sections.children[section].rows.children[row] }
  func type(_ text: String, into entry: Entry) {
    var position: Int32 = Int32(entry.text.count)
    gtk_editable_insert_text(entry.opaque, text, -1, &position)
  }
  func click(_ button: Button) {
    var isClicked: Bool = false
    button.connect("clicked") { isClicked = true }
    gtk_widget_activate(button.widget)
    runMainLoop { isClicked }
  }

  runMainLoop { gtk_widget_get_mapped(window.widget) != 0 }
  var lines: [String] = ["Warm-up, 7 min: Sunrise Coffee", "Ride, 12 min: Bicycle Downhill"]
  expect("open", "Morning: 4 of 4 tracks, 19 minutes", lines, rowsMade: 4, canUndo: false)
  type(" ride along the river", into: window.name)
  expect("type too much", "Morning ride along t: 4 of 4 tracks, 19 minutes", lines, rowsMade: 4)
  playlist.name = "Café"
  expect("rename in the model", "Café: 4 of 4 tracks, 19 minutes", lines, rowsMade: 4)

  let all: String = "Café: 5 of 5 tracks, 25 minutes"
  click(window.buttons.add)
  lines.append("Cool-down, 6 min: Rain")
  expect("add a section", all, lines, rowsMade: 5)
  click(row(1, 1).buttons.vote)
  lines[1] = "Ride, 12 min: Downhill Bicycle"
  expect("vote", all, lines, rowsMade: 5)
  click(row(0, 1).buttons.move)
  lines[0...1] = ["Warm-up, 4 min: Sunrise", "Ride, 15 min: Downhill Coffee Bicycle"]
  expect("move to the next section", all, lines, rowsMade: 5)
  click(window.columns.buttons[1])
  lines[1] = "Ride, 15 min: Coffee Bicycle Downhill"
  expect("sort by length", all, lines, rowsMade: 5)
  click(window.columns.buttons[1])
  lines[1] = "Ride, 15 min: Downhill Bicycle Coffee"
  expect("turn round", all, lines, rowsMade: 5)

  let found: String = "Café: 4 of 5 tracks, 22 minutes"
  type("I", into: window.search)
  lines[1] = "Ride, 12 min: Downhill Bicycle"
  expect("search", found, lines, rowsMade: 5)
  click(row(0, 0).buttons.remove)
  expect("remove a section", "Café: 3 of 4 tracks, 18 minutes", Array(lines[1...]), rowsMade: 5)
  click(window.buttons.undo)
  expect("undo the removal", found, lines, rowsMade: 6, canRedo: true)
  click(window.buttons.redo)
  click(window.buttons.download)
  runMainLoop { window.progress.fraction == 1 }
  expect("redo and download", "Café: 3 of 4 tracks, 18 minutes", Array(lines[1...]), rowsMade: 6)
  return failures == 0
}

func runMainLoop(until isDone: () -> Bool) {
  while !isDone() { g_main_context_iteration(nil, 1) }
}
