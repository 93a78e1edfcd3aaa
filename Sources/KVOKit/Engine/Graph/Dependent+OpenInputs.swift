// Finding out, without running anything, whether a dependent would read state that is half-updated.

extension Dependent {
  /// Whether a property that the last run read is in the middle of a change.
  final var hasOpenInput: Bool {
    var isOpen: Bool = false
    withGraphLock { forEachInput { if $1.role != .cached, $1.traits.contains(.open) { isOpen = true } } }
    return isOpen
  }

  /// The same for the properties behind its cached inputs, too.
  ///
  /// The traits of a stale value say only what was open when it last ran, so the search goes on through its inputs.
  final func restsOnOpenChange(in context: GraphContext) -> Bool {
    func visit(_ dependent: Dependent) {
      if !exchange(&dependent.isVisited, with: true) { context.markQueue.append(.passUnretained(dependent)) }
    }

    return withGraphLock {
      var (isOpen, position): (Bool, Int) = (false, 0)
      visit(self)
      while !isOpen, position < context.markQueue.count {
        context.markQueue[position].borrow { dependent in
          dependent.forEachInput { _, input in
            if let list: StalePartList = input.asPartList {
              for part in list.staleParts { visit(part) }
            } else if let cache: CachedNode = input.asCached, !cache.state.isClean {
              visit(cache)
            } else if input.traits.contains(.open) {
              isOpen = true
            }
          }
        }
        position += 1
      }
      for visited in context.markQueue.elements { visited.borrow { $0.isVisited = false } }
      context.markQueue.removeAll()
      return isOpen
    }
  }
}
