import Foundation
import KVOKitClassic

/// A group of settings. A file is always read into new objects, so ignoring `null` leaves the default in place.
class Section: KVObject {
  override func setNilValueForKey(_ key: String) {}

  /// The path of every setting in this section and those inside it.
  func settingPaths() throws -> [String] {
    try Self.keys.map(\.name).flatMap { name in
      try (value(forKey: name) as? Section)?.settingPaths().map { "\(name).\($0)" } ?? [name]
    }
  }
}

enum LogLevel: String, CaseIterable {
  case debug, info, warning, error

  /// People write `WARNING` too.
  init?(rawValue: String) {
    let name: String = rawValue.trimmingCharacters(in: .whitespaces).lowercased()
    guard let level: LogLevel = Self.allCases.first(where: { $0.rawValue == name }) else { return nil }
    self = level
  }
}

final class Settings: Section {
  @Observed var name: String = "untitled"
  @Observed var debug: Bool = false
  @Observed var logLevel: LogLevel = .info
  @Observed var features: [String] = []
  @Observed var limits: [String: Int] = [:]
  @Observed var server: Server = Server()
  @Observed var database: Database = Database()

  override class var keys: [KVCKey] {
    [
      KVCKey("name", \Settings.name), KVCKey("debug", \Settings.debug), KVCKey("logLevel", \Settings.logLevel),
      KVCKey("features", \Settings.features), KVCKey("limits", \Settings.limits), KVCKey("server", \Settings.server),
      KVCKey("database", \Settings.database),
    ]
  }
}

final class Server: Section {
  @Observed var host: String = "localhost"
  @Observed var port: UInt16 = 8080
  @Observed var timeout: Double = 30

  override class var keys: [KVCKey] {
    [KVCKey("host", \Server.host), KVCKey("port", \Server.port), KVCKey("timeout", \Server.timeout)]
  }
}

final class Database: Section {
  @Observed var path: String?
  @Observed var poolSize: UInt = 4

  override class var keys: [KVCKey] {
    [KVCKey("path", \Database.path), KVCKey("poolSize", \Database.poolSize)]
  }
}
