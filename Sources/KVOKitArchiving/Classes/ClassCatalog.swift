import KVOKit

/// The classes that a document may have objects of: some that are given, and all that their properties lead to.
///
/// An archive's names are looked up here and nowhere else, so a file cannot make an object of any other class.
struct ClassCatalog {
  private var byName: [String: [any Archivable.Type]] = [:]
  private var known: Set<ObjectIdentifier> = []

  init(_ classes: [AnyClass]) {
    var unvisited: [AnyClass] = classes
    while let next: AnyClass = unvisited.popLast() {
      guard let type = next as? any Archivable.Type, known.insert(ObjectIdentifier(next)).inserted else { continue }
      byName[ArchivedClass.name(of: type), default: []].append(type)
      unvisited += StoredField.classes(declaredIn: next)
    }
  }

  func archivedClass(named name: String) throws(ArchiveError) -> ArchivedClass? {
    guard let classes: [any Archivable.Type] = byName[name] else { return nil }
    guard classes.count == 1 else {
      let names: String = classes.map { String(reflecting: $0) }.sorted().joined(separator: " and ")
      throw ArchiveError(.unknownClass, "\(names) are both named \"\(name)\". Give one of them an archiveName.")
    }
    let archived: ArchivedClass = try .of(classes[0])
    try archived.checkIdentityIsKept()
    return archived
  }

  func archivedClass(for type: any Archivable.Type) throws(ArchiveError) -> ArchivedClass {
    guard known.contains(ObjectIdentifier(type)),
      let archived: ArchivedClass = try archivedClass(named: ArchivedClass.name(of: type))
    else {
      throw ArchiveError(.unknownClass, "The class \(type) is not listed. Add it to the archiver's subclasses.")
    }
    return archived
  }
}
