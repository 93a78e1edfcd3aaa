import CGtk

/// Works the window through GTK's own signals, and compares the widgets with the model after each step.
@MainActor
func check(_ window: PlaylistWindow, showing playlist: Playlist) -> Bool {
  var failures: Int = 0
  func expect(
    _ step: String, _ summary: String, _ titles: [String], rowsMade: Int, canUndo: Bool = true, canRedo: Bool = false
  ) {
    let rows: [TrackRow] = window.tracks.rows
    let isRight: Bool =
      window.summary.text == summary && window.name.text == playlist.name && rows.map(\.title.text) == titles
      && rows.map(\.votes.text) == playlist.visible.map { "★ \($0.votes)" } && window.tracks.showsItsRows
      && window.tracks.rowsMade == rowsMade && window.progress.fraction == playlist.download.fraction
      && window.buttons.undo.isEnabled == canUndo && window.buttons.redo.isEnabled == canRedo
    print(isRight ? "ok" : "FAILED", step, "|", window.summary.text, rows.map(\.title.text), window.tracks.rowsMade)
    if !isRight { failures += 1 }
  }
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
  let first: [String] = ["Sunrise", "Coffee", "Bicycle"]
  expect("open", "Morning: 3 of 3 tracks, 12 minutes", first, rowsMade: 3, canUndo: false)
  type(" ride along the river", into: window.name)
  expect("type too much", "Morning ride along t: 3 of 3 tracks, 12 minutes", first, rowsMade: 3)
  playlist.name = "Café"
  expect("rename in the model", "Café: 3 of 3 tracks, 12 minutes", first, rowsMade: 3)
  click(window.buttons.add)
  expect("add", "Café: 4 of 4 tracks, 18 minutes", first + ["Rain"], rowsMade: 4)
  click(window.tracks.rows[2].buttons.vote)
  expect("vote", "Café: 4 of 4 tracks, 18 minutes", ["Bicycle", "Sunrise", "Coffee", "Rain"], rowsMade: 4)
  gtk_widget_activate(window.direction.widget)
  expect("turn round", "Café: 4 of 4 tracks, 18 minutes", ["Sunrise", "Coffee", "Rain", "Bicycle"], rowsMade: 4)
  type("I", into: window.search)
  expect("search", "Café: 3 of 4 tracks, 15 minutes", ["Sunrise", "Rain", "Bicycle"], rowsMade: 4)
  click(window.tracks.rows[0].buttons.remove)
  expect("remove", "Café: 2 of 3 tracks, 11 minutes", ["Rain", "Bicycle"], rowsMade: 4)
  let summary: String = "Café: 3 of 4 tracks, 15 minutes"
  click(window.buttons.undo)
  expect("undo the removal", summary, ["Sunrise", "Rain", "Bicycle"], rowsMade: 5, canRedo: true)
  click(window.buttons.undo)
  expect("undo the vote", summary, ["Sunrise", "Bicycle", "Rain"], rowsMade: 5, canRedo: true)
  for _ in 0..<2 { click(window.buttons.redo) }
  click(window.buttons.download)
  runMainLoop { window.progress.fraction == 1 }
  expect("redo both and download", "Café: 2 of 3 tracks, 11 minutes", ["Rain", "Bicycle"], rowsMade: 5)
  return failures == 0
}

func runMainLoop(until isDone: () -> Bool) {
  while !isDone() { g_main_context_iteration(nil, 1) }
}
