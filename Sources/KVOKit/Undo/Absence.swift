/// An object that a step has taken out of the document. Its stores are still heard, so that it can come back as it was.
final class Absence {
  /// The absences of one history, which only its steps keep alive.
  final class Table {
    fileprivate var absences: [ObjectIdentifier: Weak<Absence>] = [:]

    subscript(object: ObjectIdentifier) -> Absence? { absences[object]?.object }

    func absence(of object: KeptObject) -> Absence {
      self[object.id] ?? Absence(of: object, in: self)
    }
  }

  let object: KeptObject
  /// What has been written to it since it left. That becomes part of whichever step brings it back.
  var edits: PropertyChanges = PropertyChanges()
  private let table: Table

  private init(of object: KeptObject, in table: Table) {
    (self.object, self.table) = (object, table)
    table.absences[object.id] = Weak(self)
  }

  deinit { table.absences[object.id] = nil }

  func takeEdits() -> PropertyChanges {
    exchange(&edits, with: PropertyChanges())
  }
}
