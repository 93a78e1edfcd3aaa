// error: because it matches a requirement in protocol 'Archivable'

import KVOKitArchiving

nonisolated final class Note: Archivable {
  var name = ""

  private enum CodingKeys: String, CodingKey {
    case name = "title"
  }
}
