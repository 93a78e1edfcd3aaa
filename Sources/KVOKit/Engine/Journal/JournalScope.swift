/// Which properties a journal hears, and which it follows to further objects.
struct JournalScope {
  /// Whether an object is of a class that can be observed, which this folder has no name for.
  let isObservable: (AnyObject) -> Bool
  let followsLinks: Bool
  /// Neither heard nor followed.
  let ignored: [AnyKeyPath]
  /// Heard, but no part of the document, and so not followed.
  let aside: [AnyKeyPath]

  /// Whether a journal on this root could never hear anything, although its class can be read.
  func findsNothing(in root: AnyObject) -> Bool {
    let layout: ObjectLayout = .of(root)
    return layout.undescribedClass == nil && layout.wrapped.isEmpty
      && !(followsLinks && layout.constants.contains(where: \.isLink))
  }

  /// Nil if a key path has to be tried on the object, or a mistake reported.
  func fieldsWithoutUserCode(of object: AnyObject) -> ChosenFields? {
    guard isObservable(object) else { return ChosenFields(isObservable: false) }
    let layout: ObjectLayout = .of(object)
    guard layout.undescribedClass == nil, !(ignored + aside).contains(where: { $0.applies(to: object) }) else {
      return nil
    }
    return choose(from: layout, leavingOut: [], aside: [])
  }

  func fields(of object: AnyObject, reportingAt site: CallSite) -> ChosenFields {
    let layout: ObjectLayout = .of(object)
    if let missing: String = layout.missingMetadata {
      Diagnostics.report(.missingMetadata, at: site, "Change sets and undo leave out \(type(of: object)). \(missing)")
      return ChosenFields()
    }

    func find(_ keyPaths: [AnyKeyPath], in label: String, orConstants: Bool) -> [ObjectField] {
      keyPaths.filter { $0.applies(to: object) }.compactMap { keyPath in
        if let field: WrappedField = layout.wrapped.first(where: { $0.isNamed(by: keyPath, in: object) }) {
          return field
        }
        if orConstants, let constant: ObjectField = layout.constant(namedBy: keyPath, in: object) { return constant }
        Diagnostics.report(
          .notObservable, at: site,
          """
          A path to \(type(of: keyPath).valueType) in `\(label)` is not a wrapped, stored property \
          \(orConstants ? "or a constant " : "")of \(type(of: keyPath).rootType), so it has no effect. Name each \
          property from the class that has it.
          """)
        return nil
      }
    }
    return choose(
      from: layout, leavingOut: find(ignored, in: "ignoring:", orConstants: true),
      aside: find(aside, in: "restoringAlso:", orConstants: false))
  }

  private func choose(from layout: ObjectLayout, leavingOut ignored: [ObjectField], aside: [ObjectField])
    -> ChosenFields
  {
    let links: [ObjectField] = (layout.wrapped + layout.constants).filter {
      followsLinks && $0.isLink && !(ignored + aside).contains($0)
    }
    let heard: [WrappedField] = layout.wrapped.filter { !ignored.contains($0) || aside.contains($0) }
    return ChosenFields(heard: heard, links: links, aside: aside, ignored: ignored)
  }
}

/// What a ``JournalScope`` comes to for one class.
final class ChosenFields {
  /// If not, the class's objects are no part of a document.
  let isObservable: Bool
  let heard: [WrappedField]
  let links: [ObjectField]
  let aside: [ObjectField]
  let ignored: [ObjectField]
  /// The same as `heard`.
  let pinned: LazyPins.Properties

  init(
    isObservable: Bool = true, heard: [WrappedField] = [], links: [ObjectField] = [], aside: [ObjectField] = [],
    ignored: [ObjectField] = []
  ) {
    (self.isObservable, self.heard, self.links, self.aside, self.ignored) = (isObservable, heard, links, aside, ignored)
    pinned = LazyPins.Properties(at: heard.map(\.offset)) { _ = heard[$0].property(of: $1) }
  }
}

extension ObjectLayout {
  /// A key path does not tell its offset, but it gives the constant's value. Its description settles a tie.
  fileprivate func constant(namedBy keyPath: AnyKeyPath, in object: AnyObject) -> ObjectField? {
    let candidates: [ObjectField] = constants.filter { $0.layout.type == type(of: keyPath).valueType }
    guard !candidates.isEmpty, KeyPathShape(keyPath).isSingleStep else { return nil }
    func identities(in value: Any?) -> [ObjectIdentifier] { ObjectSearch.objects(in: value).map(ObjectIdentifier.init) }
    let wanted: [ObjectIdentifier] = identities(in: (object as Any)[keyPath: keyPath])
    let matches: [ObjectField] = candidates.filter { constant in
      var isMatch: Bool = false
      constant.withValue(in: object) { isMatch = identities(in: $0) == wanted }
      return isMatch
    }
    return matches.count == 1 ? matches[0] : matches.first { keyPath.debugDescription.hasSuffix(".\($0.name)") }
  }
}

extension AnyKeyPath {
  /// Whether the path can be read from this object.
  func applies(to object: AnyObject) -> Bool {
    func isInstance<Root>(of _: Root.Type) -> Bool { object is Root }
    return _openExistential(Self.rootType, do: isInstance)
  }
}
