/// A will/did bracket that is open.
struct Announcement {
  let site: CallSite
  var edit: AnnouncedEdit?
  /// For an atomic property, its version when the bracket was opened.
  var version: UInt = 0
}

/// A collection edit as the opening of a bracket describes it.
package struct AnnouncedEdit {
  /// What is known before the edit.
  let preview: KeyValueChange<Any>
  /// The whole step, given the collection after the edit; nil if the collection is not as described.
  let complete: (Any) -> KeyValueChange<Any>?
}
