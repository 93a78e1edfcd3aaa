/// Gives a record the object that its owner's `init()` has put in a constant, as in `let style = Style()`.
///
/// That object is then filled in place of a new one, so that what `init()` did with it holds.
struct ChildAdoption {
  private let members: MemberTable
  private let indexesByNumber: [Int: Int]
  /// By a child's number, that of its owner. Two owners may share a child in the data, but only one can have made it.
  private var owners: [Int: Int] = [:]
  /// The number that each child has been given. `init()` may have put it in several constants.
  private var numbers: [ObjectIdentifier: Int] = [:]

  static func adoptChildren(among records: inout Records, in members: MemberTable) {
    var adoption = ChildAdoption(
      members: members, indexesByNumber: Dictionary(uniqueKeysWithValues: zip(records.all.map(\.member.number), 0...)))
    for index in records.all.indices { adoption.adoptChildren(of: records.all[index], among: &records) }
  }

  private mutating func adoptChildren(of record: Records.Record, among records: inout Records) {
    let owner: MemberTable.Member = record.member
    for field in owner.type.ownChildren {
      guard let number: Int = records.reference(of: field, in: record), let index: Int = indexesByNumber[number],
        number != Format.rootNumber, number != owner.number, owners[number] ?? owner.number == owner.number,
        let child: AnyObject = field.object(in: owner.object), type(of: child) == records.all[index].member.type.type,
        numbers[ObjectIdentifier(child)] ?? number == number
      else { continue }
      members.replaceObject(of: records.all[index].member, with: child)
      records.replaceObject(at: index, with: child)
      (owners[number], numbers[ObjectIdentifier(child)]) = (owner.number, number)
      adoptChildren(of: records.all[index], among: &records)
    }
  }
}
