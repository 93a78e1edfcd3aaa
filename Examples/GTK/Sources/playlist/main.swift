import CGtk

gtk_init()
let playlist = Playlist()
let window = PlaylistWindow(showing: playlist)
gtk_window_present(window.pointer())

if CommandLine.arguments.dropFirst() == ["--check"] {
  exit(check(window, showing: playlist) ? 0 : 1)
}
runMainLoop { g_list_model_get_n_items(gtk_window_get_toplevels()) == 0 }
