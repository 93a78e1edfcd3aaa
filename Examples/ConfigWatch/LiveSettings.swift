import Foundation
import KVOKitClassic

/// Settings that follow a file, and say what changed each time that it is loaded.
package final class LiveSettings {
  private let settings: Settings = Settings()
  private let paths: [String]
  private var observation: KeyValueObservation?

  package init(contents: Data) throws {
    paths = try settings.settingPaths()
    try load(contents)
  }

  /// Makes the settings those of the file, with defaults for what it leaves out. If it throws, nothing has changed.
  package func load(_ contents: Data) throws {
    let loaded = Settings()
    try loaded.setValuesForKeys(JSONFile.object(from: contents))
    try settings.setValuesForKeys(loaded.dictionaryWithValues(forKeys: paths))
  }

  /// Each setting as `path: value`.
  package func listing() throws -> [String] {
    try paths.map { "\($0): \(display(try settings.value(forKeyPath: $0)))" }
  }

  /// From now on, reports each setting that changes as `path: old → new`.
  package func reportChanges(to report: @escaping (String) -> Void) throws {
    observation = try settings.observe(keyPaths: paths, options: [.old, .new]) { _, path, change in
      let (old, new): (String, String) = (display(change.oldValue ?? nil), display(change.newValue ?? nil))
      // Every write notifies, even of an equal value.
      if old != new { report("\(path): \(old) → \(new)") }
    }
  }
}

private func display(_ value: Any?) -> String {
  switch value {
  case nil: "null"
  case let text as String: text.precomposedStringWithCanonicalMapping.debugDescription
  case let list as [Any]: "[" + list.map(display).joined(separator: ", ") + "]"
  case let entries as [String: Any]:
    "{" + entries.keys.sorted().map { "\(display($0)): \(display(entries[$0]))" }.joined(separator: ", ") + "}"
  case let other?: "\(other)"
  }
}
