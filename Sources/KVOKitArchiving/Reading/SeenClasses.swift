/// The classes that a document's records have named so far, and the properties that they had values for.
///
/// A writer gives all the records of a class the same keys, so the first stands for the others.
final class SeenClasses {
  private let catalog: ClassCatalog
  private var byName: [String: (type: ArchivedClass, followedFields: [ArchivedField])] = [:]

  init(_ catalog: ClassCatalog) {
    self.catalog = catalog
  }

  subscript(name: String) -> ArchivedClass? { byName[name]?.type }

  /// Nil if the program lacks the class.
  func add(_ name: String, firstValues values: KeyedDecodingContainer<Key>) throws(ArchiveError) -> ArchivedClass? {
    guard let type: ArchivedClass = try catalog.archivedClass(named: name) else { return nil }
    byName[name] = (type, type.fields.filter { $0.key(in: values) != nil })
    return type
  }

  func remove(_ type: ArchivedClass) {
    byName[type.name] = nil
  }

  /// Nil for a property that the records lack. The feed ignores it, so a replica may do as it likes with it.
  func followedField(at offset: Int, of type: ArchivedClass) -> ArchivedField? {
    byName[type.name]?.followedFields.first { $0.stored.offset == offset }
  }

  func haveFields(of stage: ArchivedField.Stage) -> Bool {
    byName.values.contains { !$0.type.fieldsByStage[stage.rawValue].isEmpty }
  }
}
