import Foundation

@main
enum ConfigWatch {
  private static let secondsBetweenPolls: TimeInterval = 0.1
  private static let usage: String = """
    usage: config-watch [--once] FILE

    Prints the settings in a JSON file, and then each change whenever the file is saved.
    With --once, prints the settings and exits. Examples/ConfigWatch/sample.json has every setting.
    """

  static func main() {
    let arguments: [String] = Array(CommandLine.arguments.dropFirst())
    if arguments.contains("--help") || arguments.contains("-h") { return write(usage, to: .standardOutput) }
    let files: [String] = arguments.filter { $0 != "--once" }
    if let option: String = files.first(where: { $0.hasPrefix("-") }) {
      exit(2, saying: "config-watch: unknown option \(option)\n\(usage)")
    }
    guard files.count == 1 else { exit(2, saying: usage) }

    do {
      try run(path: files[0], keepsWatching: !arguments.contains("--once"))
    } catch {
      exit(1, saying: "config-watch: \(files[0]): \(error)")
    }
  }

  private static func run(path: String, keepsWatching: Bool) throws {
    var file = FilePoller(path: path)
    let settings = try LiveSettings(contents: file.current.contents())
    for line in try settings.listing() { write(line, to: .standardOutput) }
    try settings.reportChanges { write($0, to: .standardOutput) }

    while keepsWatching {
      Thread.sleep(forTimeInterval: secondsBetweenPolls)
      guard file.poll() else { continue }
      do {
        try settings.load(file.current.contents())
      } catch {
        write("config-watch: \(path): nothing changed: \(error)", to: .standardError)
      }
    }
  }

  /// Unlike `print`, this is not buffered when the output is a pipe.
  private static func write(_ line: String, to handle: FileHandle) {
    try? handle.write(contentsOf: Data((line + "\n").utf8))
  }

  private static func exit(_ status: Int32, saying message: String) -> Never {
    write(message, to: .standardError)
    Foundation.exit(status)
  }
}
