import CGtk
import KVOKit

/// The little of GTK that the window needs.
@MainActor
class Widget {
  let widget: UnsafeMutablePointer<GtkWidget>

  init(_ widget: UnsafeMutablePointer<GtkWidget>) {
    self.widget = widget
  }

  // C has a cast for each of GTK's classes. Swift sees some of them as opaque and some as structs.
  var opaque: OpaquePointer { OpaquePointer(widget) }
  func pointer<Class>() -> UnsafeMutablePointer<Class> { UnsafeMutablePointer(opaque) }

  /// For signals without arguments.
  func connect(_ signal: String, _ action: @escaping () -> Void) {
    let callback: @convention(c) (gpointer, gpointer) -> Void = {
      Unmanaged<Closure>.fromOpaque($1).takeUnretainedValue().run()
    }
    g_signal_connect_data(
      widget, signal, unsafeBitCast(callback, to: GCallback.self), Unmanaged.passRetained(Closure(action)).toOpaque(),
      { pointer, _ in Unmanaged<Closure>.fromOpaque(pointer!).release() }, GConnectFlags(rawValue: 0))
  }
}

/// A text field whose text stays in GTK, and is observable all the same.
final class Entry: Widget, KeyValueObservable {
  var text: String {
    get {
      accessValue(for: \.text)
      return String(cString: gtk_editable_get_text(opaque))
    }
    set { gtk_editable_set_text(opaque, newValue) }
  }

  init() {
    super.init(gtk_entry_new())
    // GTK tells only afterwards, so the bracket is empty. A binding needs no old value.
    connect("changed") { [unowned self] in withChange(of: \.text) {} }
  }
}

final class Label: Widget {
  var text: String {
    get { String(cString: gtk_label_get_text(opaque)) }
    set { gtk_label_set_text(opaque, newValue) }
  }

  init(_ text: String = "") {
    super.init(gtk_label_new(text))
    gtk_label_set_xalign(opaque, 0)
  }
}

final class Button: Widget {
  init(_ title: String, action: @escaping () -> Void) {
    super.init(gtk_button_new_with_label(title))
    connect("clicked", action)
  }
}

final class ProgressBar: Widget {
  var fraction: Double {
    get { gtk_progress_bar_get_fraction(opaque) }
    set { gtk_progress_bar_set_fraction(opaque, newValue) }
  }

  init() {
    super.init(gtk_progress_bar_new())
    gtk_progress_bar_set_show_text(opaque, 1)
  }
}

final class ListBox: Widget {
  /// How many rows have ever been made, which shows that an edit touches only its own.
  private(set) var rowsMade: Int = 0

  var rows: [String] {
    var texts: [String] = []
    while let row: UnsafeMutablePointer<GtkListBoxRow> = gtk_list_box_get_row_at_index(opaque, Int32(texts.count)) {
      texts.append(String(cString: gtk_label_get_text(OpaquePointer(gtk_list_box_row_get_child(row)))))
    }
    return texts
  }

  init() {
    super.init(gtk_list_box_new())
    gtk_widget_set_vexpand(widget, 1)
  }

  func insert(_ text: String, at index: Int) {
    gtk_list_box_insert(opaque, Label(text).widget, Int32(index))
    rowsMade += 1
  }

  func remove(at index: Int) {
    gtk_list_box_remove(
      opaque, UnsafeMutablePointer(OpaquePointer(gtk_list_box_get_row_at_index(opaque, Int32(index)))))
  }
}

final class Stack: Widget {
  init(_ orientation: GtkOrientation, margin: Int32 = 0, _ children: [Widget]) {
    super.init(gtk_box_new(orientation, 8))
    for child in children { gtk_box_append(pointer(), child.widget) }
    for setMargin in [
      gtk_widget_set_margin_top, gtk_widget_set_margin_bottom, gtk_widget_set_margin_start, gtk_widget_set_margin_end,
    ] {
      setMargin(widget, margin)
    }
  }
}
