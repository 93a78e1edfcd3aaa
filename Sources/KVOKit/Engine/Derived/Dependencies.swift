/// The links of one derived observer, kept in step with what its path touches.
struct Dependencies {
  private(set) var links: ContiguousArray<Link> = []
  /// The property that the path ends in, whose edits are the path's edits.
  private var terminal: ObjectIdentifier?
  private(set) var includeAtomic: Bool = false
  /// Whether there is a link that reading the path again would lose.
  private(set) var includeTemporary: Bool = false
  /// Whether the links alone say all that the last read found.
  private var isPlain: Bool = false

  func ends(in link: Link) -> Bool {
    terminal == link.propertyID
  }

  /// Whether reading the path now could see half-updated state.
  var areChanging: Bool { links.contains { $0.property.isChanging } }

  /// Whether an atomic property, other than the one behind `ignored`, has been written since the path was read.
  func haveMoved(ignoring ignored: Link? = nil) -> Bool {
    includeAtomic
      && links.contains { link in
        link !== ignored && link.property.isAtomic
          && link.property.version.load(ordering: .sequentiallyConsistent) != link.version
      }
  }

  /// Returns whether any link is new.
  mutating func update(from recorder: Recorder, path: KeyPathShape?, for dependent: Dependent) -> Bool {
    (terminal, isPlain, includeTemporary) = (nil, false, false)
    // A getter that answered from a cache touched nothing, but still depends on what filled the cache.
    guard !recorder.touches.isEmpty else {
      for link in links { link.version = link.property.version.load(ordering: .sequentiallyConsistent) }
      return false
    }

    var unchanged: Int = 0
    while unchanged < min(links.count, recorder.touches.count),
      links[unchanged].propertyID == recorder.touches[unchanged].property
    {
      note(recorder.touches[unchanged].version, in: links[unchanged], from: recorder)
      unchanged += 1
    }
    let isStable: Bool = unchanged == links.count && unchanged == recorder.touches.count
    let hasRepeats: Bool = !isStable && !relink(from: unchanged, to: recorder, for: dependent)

    if !hasRepeats, let path: KeyPathShape = recorder.ending ?? path, let source: Source = recorder.terminal(of: path) {
      terminal = ObjectIdentifier(source.observers)
    }
    isPlain = !includeAtomic && recorder.isPlain
    return !isStable
  }

  /// The usual case, in which the same properties were read and nothing else about them has to be noted.
  func isUnaffected(by recorder: Recorder) -> Bool {
    guard isPlain, recorder.isPlain, links.count == recorder.touches.count else { return false }
    for position in links.indices where links[position].propertyID != recorder.touches[position].property {
      return false
    }
    return true
  }

  /// Adds a link that lasts until the path is next read.
  mutating func addTemporary(_ link: Link, isTerminal: Bool) {
    links.append(link)
    (isPlain, includeTemporary) = (false, true)
    if isTerminal { terminal = link.propertyID }
  }

  mutating func removeAll() {
    terminal = nil
    for link in exchange(&links, with: []) { link.end() }
  }

  /// Returns false if a property came up twice, as it can when another thread's read overwrites the recorder's stamp.
  private mutating func relink(from start: Int, to recorder: Recorder, for dependent: Dependent) -> Bool {
    // Hashing costs more than searching the few links of a typical path.
    var positions: [ObjectIdentifier: Int]?
    if links.count + recorder.touches.count > 16 {
      positions = Dictionary(zip(links.lazy.map(\.propertyID), 0...)) { first, _ in first }
    }

    // The links in use gather at the front, in the order of reading.
    var used: Int = start
    for touch in recorder.touches[start...] {
      let property: ObjectIdentifier = touch.property
      let known: Int? =
        positions == nil ? links.indices.first { links[$0].propertyID == property } : positions?[property]
      let position: Int = known ?? links.count
      if position < used { continue }
      if known == nil { links.append(Link(from: touch.source, to: dependent)) }
      links.swapAt(used, position)
      positions?[links[position].propertyID] = position
      positions?[property] = used
      note(touch.version, in: links[used], from: recorder)
      used += 1
    }
    while links.count > used { links.removeLast().end() }
    includeAtomic = links.indices.contains { links[$0].property.isAtomic }
    return used == recorder.touches.count
  }

  private func note(_ version: UInt, in link: Link, from recorder: Recorder) {
    link.isWrittenByGetter = recorder.wasWritten(link.property)
    link.version = link.isWrittenByGetter ? link.property.version.load(ordering: .sequentiallyConsistent) : version
  }
}
