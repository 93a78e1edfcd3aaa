import Foundation
import KVOKitArchiving

struct Mistake: Error, CustomStringConvertible {
  let description: String

  init(_ description: String) {
    self.description = description
  }
}

/// Carries out commands on the outline in a file, which it makes if there is none.
final class Editor {
  static let commands: String = "add TITLE PARENT | move TITLE PARENT | rename TITLE NEW | remove TITLE | undo | redo"

  let outline: Topic
  private let history: UndoHistory
  private let writer: OutlineWriter

  init(of url: URL) throws {
    let reader = OutlineReader(of: url)
    if FileManager.default.fileExists(atPath: url.path) { try reader.catchUp() }
    outline = reader.outline ?? Topic()
    if reader.outline == nil { outline.title = "Outline" }
    history = UndoHistory(of: outline)
    writer = try OutlineWriter(of: outline, to: url)
  }

  /// Returns once the change is on disk.
  func run(_ command: String) throws {
    let words: [String] = command.split(separator: " ").map(String.init)
    switch words {
    case ["undo"]: history.undo()
    case ["redo"]: history.redo()
    default: try history.perform(command) { try edit(words) }
    }
    try writer.save()
  }

  private func edit(_ words: [String]) throws {
    switch (words.first, words.count) {
    case ("add", 3):
      let (new, parent): (Topic, Topic) = (Topic(), try topic(words[2]))
      new.title = words[1]
      new.move(to: parent)
    case ("move", 3):
      let (moved, parent): (Topic, Topic) = (try topic(words[1]), try topic(words[2]))
      guard !parent.isInside(moved) else { throw Mistake("A topic cannot be moved into itself.") }
      moved.move(to: parent)
    case ("rename", 3):
      try topic(words[1]).title = words[2]
    case ("remove", 2):
      guard try topic(words[1]) !== outline else { throw Mistake("The outline itself cannot be removed.") }
      try topic(words[1]).move(to: nil)
    default:
      throw Mistake("The commands are: \(Self.commands)")
    }
  }

  private func topic(_ title: String) throws -> Topic {
    guard let topic: Topic = outline.find(title) else { throw Mistake("There is no topic \(title).") }
    return topic
  }
}
