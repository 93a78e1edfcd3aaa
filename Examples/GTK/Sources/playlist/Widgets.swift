import CGtk
import KVOKit

/// The little of GTK that the window needs.
@MainActor
class Widget {
  let widget: UnsafeMutablePointer<GtkWidget>

  init(_ widget: UnsafeMutablePointer<GtkWidget>) {
    self.widget = widget
    g_object_ref_sink(widget)
  }

  isolated deinit { g_object_unref(widget) }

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

  init(placeholder: String) {
    super.init(gtk_entry_new())
    gtk_entry_set_placeholder_text(pointer(), placeholder)
    gtk_widget_set_hexpand(widget, 1)
    // GTK tells only afterwards, so the bracket is empty. A binding needs no old value.
    connect("changed") { [unowned self] in withChange(of: \.text) {} }
  }
}

final class CheckButton: Widget, KeyValueObservable {
  var isOn: Bool {
    get {
      accessValue(for: \.isOn)
      return gtk_check_button_get_active(pointer()) != 0
    }
    set { gtk_check_button_set_active(pointer(), newValue ? 1 : 0) }
  }

  init(_ title: String) {
    super.init(gtk_check_button_new_with_label(title))
    connect("toggled") { [unowned self] in withChange(of: \.isOn) {} }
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
  var isEnabled: Bool {
    get { gtk_widget_get_sensitive(widget) != 0 }
    set { gtk_widget_set_sensitive(widget, newValue ? 1 : 0) }
  }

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

/// A list whose rows follow the differences of an array.
final class ListBox<Row: Widget>: Widget {
  private(set) var rows: [Row] = []
  /// How many rows have ever been made, which shows that a change touches only its own.
  private(set) var rowsMade: Int = 0

  /// Whether GTK has the same widgets in the same order.
  var showsItsRows: Bool {
    (0...rows.count).map { frame(at: $0).flatMap(gtk_list_box_row_get_child) } == rows.map(\.widget) + [nil]
  }

  init() {
    super.init(gtk_list_box_new())
    gtk_list_box_set_selection_mode(opaque, GTK_SELECTION_NONE)
    gtk_widget_set_vexpand(widget, 1)
  }

  /// A row whose element has moved is taken out and put back as it is.
  func apply<Element>(_ difference: CollectionDifference<Element>, makeRow: (Element) -> Row) {
    var moving: [Int: Row] = [:]
    for change in difference {
      switch change {
      case .remove(let index, _, let destination):
        let row: Row = remove(at: index)
        if let destination { moving[destination] = row }
      case .insert(let index, let element, _):
        if moving[index] == nil { rowsMade += 1 }
        let row: Row = moving[index] ?? makeRow(element)
        rows.insert(row, at: index)
        gtk_list_box_insert(opaque, row.widget, Int32(index))
      }
    }
  }

  private func remove(at index: Int) -> Row {
    gtk_list_box_row_set_child(frame(at: index), nil)
    gtk_list_box_remove(opaque, UnsafeMutablePointer(OpaquePointer(frame(at: index))))
    return rows.remove(at: index)
  }

  /// GTK puts each row into a widget of its own.
  private func frame(at index: Int) -> UnsafeMutablePointer<GtkListBoxRow>? {
    gtk_list_box_get_row_at_index(opaque, Int32(index))
  }
}

class Stack: Widget {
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
