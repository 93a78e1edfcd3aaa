/// Works out what someone who used an unknown name meant.
enum Suggestion {
  private static let longestComparedName: Int = 100
  private static let mostNamesListed: Int = 12

  static func explaining(_ key: String, missingFrom object: some KeyValueCoding) -> String {
    let table: KeyTable = .of(object)
    let className: String = "\(type(of: object))"
    if table.misplacedNames.contains(key) {
      return "its key path starts at another class. In `keys`, start it with \\\(className)"
    }
    if PropertyNames.ofWrappedProperties(in: object).contains(key) {
      return "the property is not listed. Add KVCKey(\"\(key)\", \\\(className).\(key)) to `keys`"
    }
    return "there is no such key. " + hint(for: key, among: table.names)
  }

  static func hint(for unknown: String, among names: [String]) -> String {
    if let name: String = nearest(to: unknown, among: names) { return "The nearest is \(quoted(name))" }
    if names.isEmpty { return "The class lists nothing in `keys`" }
    let listed: String = names.prefix(mostNamesListed).map(quoted).joined(separator: ", ")
    return "The choices are \(listed)" + (names.count > mostNamesListed ? " and more" : "")
  }

  private static func nearest(to unknown: String, among names: [String]) -> String? {
    guard unknown.utf8.count <= longestComparedName else { return nil }
    let letters: [Character] = Array(unknown.lowercased())
    let distances: [(name: String, edits: Int)] = names.map { ($0, editDistance(letters, Array($0.lowercased()))) }
    return distances.filter { $0.edits <= max(2, letters.count / 3) }.min { $0.edits < $1.edits }?.name
  }

  private static func editDistance(_ one: [Character], _ other: [Character]) -> Int {
    var row: [Int] = Array(0...other.count)
    for letter in one {
      var diagonal: Int = row[0]
      row[0] += 1
      for column in other.indices {
        let substitution: Int = diagonal + (letter == other[column] ? 0 : 1)
        diagonal = row[column + 1]
        row[column + 1] = min(substitution, diagonal + 1, row[column] + 1)
      }
    }
    return row[other.count]
  }
}
