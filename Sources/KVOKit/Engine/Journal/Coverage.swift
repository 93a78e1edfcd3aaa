/// The objects that a journal covers, and the links between them.
///
/// An object joins at the store that adds it. Whether one has left is worked out only when that is asked, in
/// `Coverage+Routes.swift`, since it may be about to be added elsewhere.
///
/// The journal's lock guards all of it, so nothing here runs the user's code, releases an object or reads an atomic
/// property. What needs any of that is left in `chores`.
final class Coverage {
  /// A covered object. Members and links hold each other strongly, and `detach` takes them apart.
  final class Member: ForestNode, HashedByIdentity {
    let id: ObjectIdentifier
    /// Nil for the root, which the journal must not keep alive.
    let object: AnyObject?
    /// How many members there had been before it.
    let arrival: Int
    /// Nil until they have been chosen for its class.
    @exclusivity(unchecked) fileprivate(set) var fields: ChosenFields?
    @exclusivity(unchecked) fileprivate(set) var firstLink: Link?
    @exclusivity(unchecked) fileprivate(set) var incoming: Bag<Link> = Bag()
    /// The one of `incoming` by which it is known to be reached. The routes form a tree.
    @exclusivity(unchecked) private(set) var route: Link?
    /// False once it has left, though a ``KeptObject`` may keep it a member.
    @exclusivity(unchecked) fileprivate(set) var isCovered: Bool = false
    @exclusivity(unchecked) fileprivate var keepers: Int32 = 0
    @exclusivity(unchecked) fileprivate var pins: LazyPins?

    fileprivate init(_ object: AnyObject, arrival: Int) {
      (id, self.object, self.arrival) = (ObjectIdentifier(object), arrival == 0 ? nil : object, arrival)
    }

    func setRoute(_ link: Link?) {
      if route != nil { detachFromParent() }
      route = link
      if let link { attach(to: link.owner) }
    }

    var isRoot: Bool { object == nil }
    var links: some Sequence<Link> { sequence(state: firstLink) { link in exchange(&link, with: link?.next) } }
  }

  /// A property or a constant of a member, and the members that its value holds.
  final class Link: HashedByIdentity {
    let owner: Member
    let field: ObjectField
    fileprivate let next: Link?
    @exclusivity(unchecked) fileprivate(set) var targets: Bag<Member> = Bag()
    /// Before the first, `targets` may be from the middle of a mutation in place, and so fit no store's old value.
    @exclusivity(unchecked) fileprivate var hasHeardStore: Bool = false
    /// Made when a path is first asked for.
    @exclusivity(unchecked) var positions: Positions?

    fileprivate init(_ field: ObjectField, of owner: Member) {
      (self.owner, self.field, next) = (owner, field, owner.firstLink)
    }
  }

  /// Work that cannot be done under the lock.
  enum Chore {
    /// The member is the first of its class, and key paths have to be tried on it or a mistake reported.
    case chooseFields(Member)
    /// The property is atomic, or its value has a collection in it that only the user's code can go through.
    case readLink(Member, ObjectField)
  }

  let root: Member
  let scope: JournalScope
  @exclusivity(unchecked) var chores: [Chore] = []
  /// The covered members that have no route.
  @exclusivity(unchecked) var cutOff: [Member] = []
  /// Whether the links have changed since `cutOff` was known to be just the unreachable members.
  @exclusivity(unchecked) var needsRepair: Bool = false
  /// The members that were kept after leaving, and have joined again.
  @exclusivity(unchecked) var returned: [ObjectIdentifier] = []
  @exclusivity(unchecked) private(set) var arrivalCount: Int = 1
  @exclusivity(unchecked) private(set) var members: [WordKey: Member] = [:]
  @exclusivity(unchecked) private var fieldsByClass: [WordKey: ChosenFields] = [:]
  /// Those that have joined, and whose own properties are still to be looked at.
  @exclusivity(unchecked) private var newcomers: Queue<Member> = Queue()

  init(of object: AnyObject, scope: JournalScope) {
    (root, self.scope) = (Member(object, arrival: 0), scope)
    root.isCovered = true
    members[WordKey(root.id)] = root
    chores = [.chooseFields(root)]
  }

  // MARK: - Joining

  /// Covers a member whose fields have now been chosen, and all that it leads to.
  func cover(_ member: Member, as object: AnyObject, fields: ChosenFields, for journal: Dependent) {
    fieldsByClass[WordKey(type: type(of: object))] = fields
    if member.isCovered { open(member, as: object, for: journal) }
    openNewcomers(for: journal)
  }

  /// Brings a link up to date after a store. It returns whether any member may have lost a reference by it.
  func follow(_ store: Store, in member: Member, for journal: Dependent) -> Bool {
    let field: WrappedField = store.field
    guard member.isCovered, member.fields?.links.contains(field) == true else { return false }
    let (link, change): (Link, Edit<Any>) = (link(field, of: member), (store.whole ?? store).change)
    let isFirst: Bool = !exchange(&link.hasHeardStore, with: true)
    // A store that replaces all of a value need not have the old value that was followed.
    let isWhole: Bool = store.whole != nil || isFirst && change.kind == .setting
    let (old, new): (Any?, Any?) = isWhole ? (nil, change.newValue) : change.differingParts
    guard let going: [AnyObject] = ObjectSearch.objectsWithoutUserCode(in: old),
      let coming: [AnyObject] = ObjectSearch.objectsWithoutUserCode(in: new)
    else {
      link.positions = nil
      chores.append(.readLink(member, field))
      return true
    }
    if isWhole { return setTargets(coming, of: field, in: member, for: journal) }

    if link.positions?.update(after: change) == false { link.positions = nil }
    for object in coming { connect(link, to: object) }
    for object in going {
      if let target: Member = members[WordKey(object)] { disconnect(link, from: target) }
    }
    openNewcomers(for: journal)
    return !going.isEmpty
  }

  /// Gives a link all its targets anew. It returns whether it had any.
  @discardableResult
  func setTargets(_ objects: [AnyObject], of field: ObjectField, in member: Member, for journal: Dependent) -> Bool {
    guard member.isCovered else { return false }
    let link: Link = link(field, of: member)
    let going: [Member] = link.targets.elements
    link.positions = nil
    for object in objects { connect(link, to: object) }
    for target in going { disconnect(link, from: target) }
    openNewcomers(for: journal)
    return !going.isEmpty
  }

  private func openNewcomers(for journal: Dependent) {
    while let member: Member = newcomers.popFirst() {
      if let object: AnyObject = member.object { open(member, as: object, for: journal) }
    }
  }

  private func open(_ member: Member, as object: AnyObject, for journal: Dependent) {
    guard let fields: ChosenFields = member.fields ?? chosenFields(of: object) else {
      return chores.append(.chooseFields(member))
    }
    member.fields = fields
    if member.pins == nil { member.pins = LazyPins(journal, to: fields.pinned, of: object, atOnce: member.isRoot) }
    for field in fields.links {
      guard let address: UnsafeRawPointer = field.addressOfValue(in: object),
        let targets: [AnyObject] = ObjectSearch.objectsWithoutUserCode(at: address, field.layout)
      else {
        chores.append(.readLink(member, field))
        continue
      }
      guard !targets.isEmpty else { continue }
      let link: Link = link(field, of: member)
      for target in targets { connect(link, to: target) }
    }
    extendLifetime(object)
  }

  /// Nil if that takes a chore.
  func chosenFields(of object: AnyObject) -> ChosenFields? {
    let type = WordKey(type: type(of: object))
    if let known: ChosenFields = fieldsByClass[type] { return known }
    fieldsByClass[type] = scope.fieldsWithoutUserCode(of: object)
    return fieldsByClass[type]
  }

  private func link(_ field: ObjectField, of member: Member) -> Link {
    if let link: Link = member.links.first(where: { $0.field === field }) { return link }
    let link = Link(field, of: member)
    member.firstLink = link
    return link
  }

  private func connect(_ link: Link, to object: AnyObject) {
    let known: Member? = members[WordKey(object)]
    let fields: ChosenFields? = known == nil ? chosenFields(of: object) : nil
    guard known !== root, fields?.isObservable != false else { return }
    let member: Member = known ?? Member(object, arrival: exchange(&arrivalCount, with: arrivalCount + 1))
    if known == nil { (members[WordKey(member.id)], member.fields) = (member, fields) }
    link.targets.insert(member)
    member.incoming.insert(link)
    needsRepair = true
    guard !member.isCovered else { return }
    member.isCovered = true
    member.setRoute(link)
    newcomers.append(member)
    if known != nil { returned.append(member.id) }
  }

  // MARK: - Leaving

  private func disconnect(_ link: Link, from member: Member) {
    link.targets.remove(member)
    member.incoming.remove(link)
    guard member.route === link, !member.incoming.contains(link) else { return }
    member.setRoute(nil)
    needsRepair = true
    cutOff.append(member)
  }

  /// Stops covering what can no longer be reached. The caller must release the result outside the lock.
  func removeUnreachable() -> [Member] {
    repairRoutes()
    let departed: [Member] = exchange(&cutOff, with: [])
    for member in departed {
      detach(member)
      if member.keepers == 0 { forget(member) }
    }
    return departed
  }

  /// The caller must release the result outside the lock.
  func removeAll() -> [Member] {
    let all: [Member] = Array(exchange(&members, with: [:]).values)
    cutOff = []
    for member in all {
      detach(member)
      forget(member)
    }
    return all
  }

  /// Makes the journal go on hearing a member's stores after it has left, until `stopKeeping`.
  func keep(_ member: Member) {
    member.keepers += 1
  }

  func stopKeeping(_ member: Member) {
    member.keepers -= 1
    if member.keepers == 0, !member.isCovered { forget(member) }
  }

  private func detach(_ member: Member) {
    for link in member.links {
      for target in exchange(&link.targets, with: Bag()).elements { target.incoming.remove(link) }
    }
    member.setRoute(nil)
    (member.firstLink, member.isCovered) = (nil, false)
  }

  private func forget(_ member: Member) {
    members[WordKey(member.id)] = nil
    member.pins.take()?.unpin()
  }
}
