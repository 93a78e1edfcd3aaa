#if Macros
  import Foundation
  import KVOKit

  /// Notes the notifications of any number of paths, in order.
  final class Recorder {
    private var lines: [String] = []
    private var observations: [KeyValueObservation] = []

    func watch<Root: KeyValueObservable, Value>(
      _ root: Root, _ keyPath: KeyPath<Root, Value>, as label: String = "", _ options: ObservingOptions = [.old, .new]
    ) {
      root.observe(keyPath, options: options) { [unowned self] _, change in
        let kind = change.isPrior ? "prior " : change.kind == .setting ? "" : "\(change.kind) "
        let values = [change.oldValue, change.newValue].map { $0.map { "\($0)" } ?? "_" }
        lines.append(label + kind + values.joined(separator: "→"))
      }.store(in: &observations)
    }

    func take() -> [String] { exchange(&lines, with: []) }
  }

  func json(_ value: some Encodable) throws -> String {
    let encoder = JSONEncoder()
    encoder.outputFormatting = .sortedKeys
    return try String(decoding: encoder.encode(value), as: UTF8.self)
  }

  extension Decodable {
    static func decoded(from text: String) throws -> Self {
      try JSONDecoder().decode(Self.self, from: Data(text.utf8))
    }
  }
#endif
