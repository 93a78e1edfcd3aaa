import Foundation
import KVOKitClassic

/// The error that `body` throws, if it is the library's.
func failure(_ body: () throws -> Any?) -> KVCError? {
  do {
    _ = try body()
    return nil
  } catch {
    return error as? KVCError
  }
}

func json(_ text: String) throws -> [String: Any] {
  try JSONSerialization.jsonObject(with: Data(text.utf8)) as? [String: Any] ?? [:]
}

func context(_ number: Int) -> UnsafeMutableRawPointer? {
  UnsafeMutableRawPointer(bitPattern: number)
}

/// Observes a string path for as long as it lives, and notes each change as `old>new`.
final class Log {
  private(set) var lines: [String] = []
  private(set) var changes: [KeyValueChange<Any?>] = []
  private var observation: KeyValueObservation?

  init(_ object: some KeyValueCoding, _ path: String, options: ObservingOptions = [.old, .new]) throws {
    observation = try object.observe(path, options: options) { [unowned self] _, change in
      changes.append(change)
      lines.append([change.oldValue, change.newValue].map { $0.map { "\($0 ?? "nil")" } ?? "" }.joined(separator: ">"))
    }
  }
}
