/// Makes an object with `init()` for each record of one archive or patch, and enters it in the table.
struct ObjectMaker {
  private let members: MemberTable
  private let classes: SeenClasses

  private(set) var records: Records = Records()
  /// The first of each class that had not been seen before.
  private var firstRecords: [(type: ArchivedClass, values: KeyedDecodingContainer<Key>)] = []
  private var numbersOfUnknownClass: [Int] = []
  /// Most records are of the same class as the one before, which saves hashing the name.
  private var latestClass: ArchivedClass?

  init(_ members: MemberTable, _ classes: SeenClasses) {
    (self.members, self.classes) = (members, classes)
  }

  mutating func makeObjects(from list: any UnkeyedDecodingContainer) throws {
    var list: any UnkeyedDecodingContainer = list
    guard !list.isAtEnd else { return }
    while !list.isAtEnd { try makeObject(for: list.nestedContainer(keyedBy: Key.self)) }
    if classes.haveFields(of: .constantObjects) { ChildAdoption.adoptChildren(among: &records, in: members) }
    try checkForHiddenRenames()
  }

  /// Takes all that it has made out of the table again, and returns that.
  mutating func rollBack() -> [MemberTable.Member] {
    defer { (records, firstRecords, numbersOfUnknownClass) = (Records(), [], []) }
    for record in firstRecords { classes.remove(record.type) }
    return members.remove(records.all.map(\.member.number) + numbersOfUnknownClass)
  }

  private mutating func makeObject(for values: KeyedDecodingContainer<Key>) throws {
    let number: Int = try values.decode(Int.self, forKey: .number)
    let name: String = try values.decode(String.self, forKey: .className)
    guard !members.contains(number) else { throw ArchiveError(.damaged, "Two objects have the number \(number).") }

    let seen: ArchivedClass? = latestClass?.name == name ? latestClass : classes[name]
    guard let type: ArchivedClass = try seen ?? classes.add(name, firstValues: values) else {
      guard number != Format.rootNumber else {
        throw ArchiveError(
          .wrongType, "The root is of class \"\(name)\", which is neither the one asked for nor listed.")
      }
      members.add(number, ofUnknownClass: name)
      numbersOfUnknownClass.append(number)
      return
    }
    let member = MemberTable.Member(number: number, type: type, object: type.type.init())
    members.add(member)
    latestClass = type
    records.append(values, for: member)
    if seen == nil { firstRecords.append((type, values)) }
  }

  private func checkForHiddenRenames() throws {
    members.holderNumber = .max
    for (type, values) in firstRecords {
      try type.hiddenRenames?.check(values, for: type.fields.map { ($0, [$0.key]) }) { field, key in
        _ = try field.decode(from: values, forKey: key, members.references)
      }
    }
  }
}
