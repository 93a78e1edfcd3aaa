import Foundation

/// Notices saves by reading the file again. Going by name and contents, it treats a save in place, a replacement by
/// renaming and a changed link alike, on every system.
package struct FilePoller {
  package enum State: Equatable {
    case contents(Data)
    case unreadable(String)

    package init(ofFileAt path: String) {
      if let contents: Data = FileManager.default.contents(atPath: path) {
        self = .contents(contents)
        return
      }
      var isFolder: ObjCBool = false
      let exists: Bool = FileManager.default.fileExists(atPath: path, isDirectory: &isFolder)
      self = .unreadable(!exists ? "no such file" : isFolder.boolValue ? "it is a folder" : "check its permissions")
    }

    package func contents() throws -> Data {
      switch self {
      case .contents(let contents): return contents
      case .unreadable(let cause): throw FileProblem(description: "cannot be read: \(cause)")
      }
    }
  }

  private let path: String
  private var lastSeen: State
  package private(set) var current: State

  package init(path: String) {
    self.path = path
    current = State(ofFileAt: path)
    lastSeen = current
  }

  /// Returns whether ``current`` has changed. A state must be seen twice running, so a save under way is passed over.
  package mutating func poll() -> Bool {
    let state = State(ofFileAt: path)
    defer { lastSeen = state }
    guard state == lastSeen, state != current else { return false }
    current = state
    return true
  }
}
