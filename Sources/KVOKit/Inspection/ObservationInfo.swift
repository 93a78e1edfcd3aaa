/// Who observes an object, as of one moment. Print it to see each property by name.
public struct ObservationInfo: CustomStringConvertible, Sendable {
  struct Observation: Hashable {
    /// The same for all the subscriptions of one observation.
    let id: Subscription.ID
    let summary: String
    let route: PropertySnapshot.Observer.Route
  }

  struct Property {
    let name: String
    let id: ObjectIdentifier?
    let status: String
    let cachedReaders: [ObjectIdentifier]
    let observations: [Observation]
    let openBrackets: [CallSite]
    let isTracked: Bool
  }

  let objectLabel: String
  let properties: [Property]

  init(of object: AnyObject) {
    objectLabel = label(of: object)
    let snapshots: [PropertySnapshot] = PropertySnapshot.all(of: object)
    let wrapped: [PropertySnapshot] = snapshots.filter { $0.name != nil }
    properties = snapshots.map { snapshot in
      let name: String? = snapshot.name ?? snapshot.keyPath.map { PropertyNames.describe($0, among: wrapped) }
      return Property(snapshot, named: name ?? "")
    }
  }

  /// The number of live observations that depend on any of the object's properties.
  public var observerCount: Int { Set(properties.flatMap(\.observations).map(\.id)).count }

  /// For each property: which path its writes take, who observes it, with what, from where, and any open bracket.
  ///
  /// A derived property is listed as `cached`, and its observers also appear under each of its inputs. A property that
  /// reflection cannot name appears as `computed`, with its type.
  public var description: String {
    let lines: [String] = properties.flatMap { property in
      ["  \(property.name): \(property.status)"]
        + property.observations.map { "    \($0.route.word) \($0.summary)" }
        + (property.isTracked ? ["    tracked for Observation"] : [])
        + property.openBrackets.map { "    change left open at \($0)" }
    }
    return (["\(objectLabel), observers: \(observerCount)"] + lines).joined(separator: "\n")
  }
}

extension ObservationInfo.Property {
  fileprivate init(_ snapshot: PropertySnapshot, named name: String) {
    let observations: [ObservationInfo.Observation] = snapshot.observers.map { observer in
      let request: Request = observer.subscription.request
      return ObservationInfo.Observation(
        id: request.group == 0 ? observer.subscription.id : request.group,
        summary: "\(request.interest) from \(request.site)", route: observer.route)
    }
    let status: String = snapshot.isCached ? "cached" : snapshot.isOnObservedPath ? "observed path" : "unobserved path"
    self.init(
      name: name, id: snapshot.id, status: status, cachedReaders: snapshot.cachedReaders, observations: observations,
      openBrackets: snapshot.openBrackets, isTracked: snapshot.hasListener)
  }
}

extension PropertySnapshot.Observer.Route {
  fileprivate var word: String {
    switch self {
    case .direct: "direct"
    case .derived: "derived"
    case .through: "through a cached value"
    }
  }
}

extension KeyValueObservable {
  /// Who observes this object, for debugging and for tests. Taking it counts as reading every property.
  public var observationInfo: ObservationInfo { ObservationInfo(of: self) }
}
