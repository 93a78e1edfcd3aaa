/// Ties a ``Dependent`` to one of the properties that it depends on.
@usableFromInline
final class Link: ListedSubscription, @unchecked Sendable {
  let dependent: Dependent
  /// The address of the object that has the property.
  let owner: ObjectIdentifier?
  /// The version of the property that the dependent last read. Guarded, like the next, as the dependent's state is.
  @exclusivity(unchecked) var version: UInt = 0
  /// Whether the dependent's own getters write to the property.
  @exclusivity(unchecked) var isWrittenByGetter: Bool = false
  /// Nothing else keeps a keyed source alive.
  @exclusivity(unchecked) private var keyedSource: KeyedSource?

  var property: PropertyObservers { unsafeDowncast(list, to: PropertyObservers.self) }
  var propertyID: ObjectIdentifier { ObjectIdentifier(list) }

  /// Creates the link and attaches it. It takes the dependent's id, and so its place in the order of registration.
  init(from source: Source, to dependent: Dependent) {
    (self.dependent, owner) = (dependent, source.ownerAddress)
    keyedSource = source.isKeyed ? unsafeDowncast(source, to: KeyedSource.self) : nil
    var request: Request = dependent.request
    request.interest.insert(.link)
    super.init(request, id: dependent.id, in: source.observers)
    list.add(self)
  }

  @usableFromInline
  override func releaseHandler() {
    keyedSource = nil
  }

  override func listDidClose() {
    end()
    dependent.sourceDidClose()
  }
}

/// What a ``Dependent`` is told of a change that has been stored.
@usableFromInline
struct ChangeNotice {
  /// Valid only during the call, and nil if it is not at hand.
  @usableFromInline let owner: Unmanaged<AnyObject>?
  @usableFromInline let edit: AtomicEdit?
  /// Whether the change is part of a feedback loop, so that handlers must not hear of it.
  @usableFromInline let isDropped: Bool

  @inlinable
  init(owner: AnyObject? = nil, edit: AtomicEdit? = nil, isDropped: Bool = false) {
    self.owner = owner.map(Unmanaged.passUnretained)
    self.edit = edit
    self.isDropped = isDropped
  }
}

/// A subscription that hears when properties change, but gets its values elsewhere.
///
/// For a property that is not atomic the calls come in the order below. An atomic one sends only `didChange`.
class Dependent: Subscription, @unchecked Sendable {
  func sendPrior(through link: Link, edit: KeyValueChange<Any>?, on scheduler: Scheduler) {}
  func willChange(through link: Link, of owner: AnyObject, _ opening: Source.Opening, on scheduler: Scheduler) {}
  /// The change is stored, and was nothing but these steps. Must not run the user's code.
  func didEdit(through link: Link, steps: [ErasedChange], on scheduler: Scheduler) {}
  func didChange(through link: Link, _ notice: ChangeNotice, on scheduler: Scheduler) {}
  func sourceDidClose() {}
  /// Asks for the old value to be taken although nothing has changed yet, or says that this is no longer needed.
  func keepOldValue(_ isNeeded: Bool, on scheduler: Scheduler) {}
  /// A computed property that touches these properties is being announced by hand.
  func adopt(_ source: KeyedSource, ifDependingOn properties: [PropertyObservers]) {}
}
