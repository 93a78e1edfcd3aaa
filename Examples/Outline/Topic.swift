import KVOKitArchiving

/// The model, which knows nothing of files, patches or undo.
final class Topic: Archivable, CustomStringConvertible {
  @Observed var title: String = ""
  @Observed var children: [Topic] = []
  @ObservedWeak var parent: Topic?

  init() {}

  var description: String { children.isEmpty ? title : "\(title) \(children)" }

  func find(_ title: String) -> Topic? {
    var unvisited: [Topic] = [self]
    while let topic: Topic = unvisited.popLast() {
      if topic.title == title { return topic }
      unvisited += topic.children
    }
    return nil
  }

  func isInside(_ other: Topic) -> Bool {
    sequence(first: self, next: \.parent).contains { $0 === other }
  }

  func move(to newParent: Topic?) {
    parent?.mutableArrayValue(for: \.children).removeAll { $0 === self }
    newParent?.mutableArrayValue(for: \.children).append(self)
    parent = newParent
  }
}
