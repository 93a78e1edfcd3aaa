/// Who observes an object, as of one moment. Print it to see each property by name.
public struct ObservationInfo: CustomStringConvertible, Sendable {
  struct Observation: Hashable {
    /// The same for all the subscriptions of one observation.
    let id: Subscription.ID
    let summary: String
    /// Whether the setter hands over the values, rather than a path being read again.
    let isDirect: Bool
  }

  struct Property {
    let name: String
    let isOnObservedPath: Bool
    let observations: [Observation]
    let openBrackets: [CallSite]
    let isTracked: Bool
  }

  let objectLabel: String
  let properties: [Property]

  init(of object: AnyObject) {
    objectLabel = label(of: object)
    let keyed: [(name: String, source: Source?)] = KeyedSource.all(of: object).compactMap { source in
      source.identity.load().map { (PropertyNames.describe($0.shape.keyPath, from: object), source) }
    }
    properties = (PropertyNames.wrapped(in: object) + keyed).map(Property.init)
  }

  /// The number of live observations that depend on any of the object's properties.
  public var observerCount: Int { Set(properties.flatMap(\.observations).map(\.id)).count }

  /// For each property: which path its writes take, who observes it, with what, from where, and any open bracket.
  public var description: String {
    let lines: [String] = properties.flatMap { property in
      ["  \(property.name): \(property.isOnObservedPath ? "observed" : "unobserved") path"]
        + property.observations.map { "    \($0.isDirect ? "direct" : "derived") \($0.summary)" }
        + (property.isTracked ? ["    tracked for Observation"] : [])
        + property.openBrackets.map { "    change left open at \($0)" }
    }
    return (["\(objectLabel), observers: \(observerCount)"] + lines).joined(separator: "\n")
  }
}

extension ObservationInfo.Property {
  fileprivate init(name: String, source: Source?) {
    let observations: [ObservationInfo.Observation] = (source?.observers.snapshot ?? []).compactMap { member in
      let subscription: Subscription = member.asLink?.dependent ?? member
      guard !member.hasEnded, subscription.isActive, !(subscription is ListenerAdapter) else { return nil }
      let request: Request = subscription.request
      return ObservationInfo.Observation(
        id: request.group == 0 ? subscription.id : request.group, summary: "\(request.interest) from \(request.site)",
        isDirect: member.asLink == nil)
    }
    // An atomic property keeps its source for good, and skips delivery while that is empty.
    let isOnObservedPath: Bool = source.map { !$0.observers.isAtomic || !$0.observers.needs.isEmpty } ?? false
    self.init(
      name: name, isOnObservedPath: isOnObservedPath, observations: observations,
      openBrackets: source?.openBrackets ?? [], isTracked: source?.listenerAdapter.load() != nil)
  }
}

extension KeyValueObservable {
  /// Who observes this object, for debugging and for tests. Taking it counts as reading every property.
  public var observationInfo: ObservationInfo { ObservationInfo(of: self) }
}
