import KVOKit

/// One change of a patch, which has been read and checked.
struct PropertyChange {
  typealias Plan = (Any) -> Edit<Any>?

  let members: MemberTable
  let member: MemberTable.Member
  let field: ArchivedField
  let verb: ChangeVerb
  /// The steps that remove objects from a set, or keys with objects from a dictionary.
  var removals: [Plan] = []
  var plans: [Plan]
  /// Reads `plans` afresh, under the present hash values. Only a change that hashes objects needs it.
  var reread: () -> [Plan]? = { nil }

  var presentValue: Any { field.value(in: member.object) }
  var freshPlans: [Plan] { reread() ?? plans }
  var removesAndPuts: Bool { !removals.isEmpty && !plans.isEmpty }
  /// The objects that it puts into the property.
  var incomingObjects: [AnyObject] { plans.compactMap { $0(presentValue)?.newValue }.flatMap(StoredField.objects) }

  func make(_ plans: [Plan], unheardBy log: StoreLog) {
    for plan in plans {
      if field.stored.role == .wrapped {
        field.stored.restore(in: member.object, willStore: { log.skipNextStore(true) }, plan: plan)
        log.skipNextStore(false)
      } else {
        let old: Any = presentValue
        guard let new: Any = plan(old)?.newValue else { continue }
        members.keep(formerConstant: old, of: member)
        field.store(new, in: member.object)
      }
    }
  }
}
