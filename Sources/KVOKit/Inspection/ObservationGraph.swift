/// Some objects, their observable properties and the observations of those, as of one moment.
public struct ObservationGraph: Sendable {
  private let objects: [(name: String, info: ObservationInfo)]

  /// Takes the graph of these objects. An observation that depends on several of them appears once.
  public init(of objects: [any KeyValueObservable]) {
    var seen: Set<ObjectIdentifier> = []
    self.objects = objects.filter { seen.insert(ObjectIdentifier($0)).inserted }
      .map { ("\(type(of: $0))", ObservationInfo(of: $0)) }
  }

  /// The graph as a Mermaid flowchart. A solid arrow is direct delivery; a dotted one is a path that is read again.
  /// A thick one leads from a property to a cached value that reads it.
  public var mermaid: String {
    var lines: [String] = ["flowchart LR"]
    var arrows: [String] = []
    var observationNodes: [Subscription.ID: String] = [:]
    var propertyNodes: [ObjectIdentifier: String] = [:]
    for (objectIndex, object) in objects.enumerated() {
      for (propertyIndex, property) in object.info.properties.enumerated() {
        if let id: ObjectIdentifier = property.id { propertyNodes[id] = "property\(objectIndex)_\(propertyIndex)" }
      }
    }

    for (objectIndex, object) in objects.enumerated() {
      lines.append("  subgraph object\(objectIndex)[\(Self.quoted(object.name))]")
      for (propertyIndex, property) in object.info.properties.enumerated() {
        let node: String = "property\(objectIndex)_\(propertyIndex)"
        lines.append("    \(node)[\(Self.quoted(property.name))]")
        arrows += property.cachedReaders.compactMap { propertyNodes[$0] }.map { "  \(node) ==> \($0)" }
        for observation in property.observations {
          if case .through(let cache) = observation.route, propertyNodes[cache] != nil { continue }
          if observationNodes[observation.id] == nil {
            let target: String = "observation\(observationNodes.count)"
            observationNodes[observation.id] = target
            arrows.append("  \(target)([\(Self.quoted(observation.summary))])")
          }
          let arrow: String = observation.route == .direct ? "-->" : "-.->"
          arrows.append("  \(node) \(arrow) \(observationNodes[observation.id, default: ""])")
        }
      }
      lines.append("  end")
    }
    return (lines + arrows).joined(separator: "\n")
  }

  /// Writes as entity codes whatever Mermaid could take for syntax, Markdown or HTML.
  private static func quoted(_ text: String) -> String {
    let escaped: [String] = text.unicodeScalars.map { scalar in
      let isPlain: Bool =
        !scalar.isASCII || scalar.properties.isAlphabetic || " 0123456789.,:/_-".unicodeScalars.contains(scalar)
      return isPlain ? String(scalar) : "#\(scalar.value);"
    }
    return "\"\(escaped.joined())\""
  }
}
