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

  func setWidth(_ width: Int32) { gtk_widget_set_size_request(widget, width, -1) }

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
  var title: String {
    get { String(cString: gtk_button_get_label(pointer())) }
    set { gtk_button_set_label(pointer(), newValue) }
  }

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

/// A vertical stack whose children come and go.
final class List<Child: Widget>: Widget {
  private(set) var children: [Child] = []

  /// Whether GTK has the same widgets in the same order.
  var showsItsChildren: Bool {
    [gtk_widget_get_first_child(widget)] + children.map { gtk_widget_get_next_sibling($0.widget) }
      == children.map(\.widget) + [nil]
  }

  init(spacing: Int32) {
    super.init(gtk_box_new(GTK_ORIENTATION_VERTICAL, spacing))
  }

  func insert(_ child: Child, at index: Int) {
    gtk_box_insert_child_after(pointer(), child.widget, index == 0 ? nil : children[index - 1].widget)
    children.insert(child, at: index)
  }

  @discardableResult
  func remove(at index: Int) -> Child {
    gtk_box_remove(pointer(), children[index].widget)
    return children.remove(at: index)
  }
}
