import CGtk

/// Works the window through GTK's own signals, and compares the widgets with the model after each step.
@MainActor
func check(_ window: PlaylistWindow, showing playlist: Playlist) -> Bool {
  var failures: Int = 0
  func expect(_ step: String, name: String, tracks: [String], rowsMade: Int) {
    let isRight: Bool =
      [playlist.name, window.name.text] == [name, name] && [playlist.tracks, window.tracks.rows] == [tracks, tracks]
      && window.summary.text == "\(name): \(tracks.count) tracks" && window.tracks.rowsMade == rowsMade
      && window.progress.fraction == playlist.download.fraction
    print(isRight ? "ok" : "FAILED", step, "|", window.name.text, window.tracks.rows, window.progress.fraction)
    if !isRight { failures += 1 }
  }
  func type(_ text: String) {
    var position: Int32 = Int32(window.name.text.count)
    gtk_editable_insert_text(window.name.opaque, text, -1, &position)
  }
  func click(_ button: Button) {
    var isClicked: Bool = false
    button.connect("clicked") { isClicked = true }
    gtk_widget_activate(button.widget)
    runMainLoop { isClicked }
  }

  runMainLoop { gtk_widget_get_mapped(window.widget) != 0 }
  expect("open", name: "Morning", tracks: ["Sunrise", "Coffee"], rowsMade: 2)
  type(" ride along the river")
  expect("type too much", name: "Morning ride along t", tracks: ["Sunrise", "Coffee"], rowsMade: 2)
  playlist.name = "Café"
  expect("rename in the model", name: "Café", tracks: ["Sunrise", "Coffee"], rowsMade: 2)
  click(window.buttons.add)
  expect("add", name: "Café", tracks: ["Sunrise", "Coffee", "Bicycle"], rowsMade: 3)
  click(window.buttons.sort)
  expect("sort", name: "Café", tracks: ["Bicycle", "Coffee", "Sunrise"], rowsMade: 5)
  click(window.buttons.remove)
  click(window.buttons.download)
  runMainLoop { window.progress.fraction == 1 }
  expect("remove and download", name: "Café", tracks: ["Coffee", "Sunrise"], rowsMade: 5)
  return failures == 0
}

func runMainLoop(until isDone: () -> Bool) {
  while !isDone() { g_main_context_iteration(nil, 1) }
}
