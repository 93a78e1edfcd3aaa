// Finding out, without running anything, whether a dependent would read state that is half-updated.

extension Dependent {
  /// Whether a property that the last run read is in the middle of a change.
  final var hasOpenInput: Bool {
    withGraphLock { findOpenInput(includingCached: false) }
  }

  /// Tells a cached value that is clean, and has the trait `open`, that an input has closed. That changes no value, so
  /// there is nothing to check. The caller must hold the graph lock.
  @inline(never)
  final func inputDidClose(in context: GraphContext) {
    guard !findOpenInput(includingCached: true) else { return }
    traits.remove(.open)
    unsafeDowncast(self, to: CachedNode.self).changeDidEnd()
    context.markQueue.append(.passUnretained(self))
  }

  /// It goes round from the input that it found last, so that closing all the inputs one by one takes a single round.
  @inline(__always)
  private func findOpenInput(includingCached: Bool) -> Bool {
    guard let start: Edge = lastOpenInput ?? firstInput else { return false }
    var edge: Edge = start
    repeat {
      if edge.source?.borrow({ $0.traits.contains(.open) && (includingCached || $0.role != .cached) }) == true {
        lastOpenInput = edge
        return true
      }
      edge = edge.nextInput ?? firstInput.unsafelyUnwrapped
    } while edge != start
    return false
  }

  /// Like `hasOpenInput`, but for the properties behind its cached inputs too. If there is such a change, its end is sure to
  /// schedule the reaction. Only whoever is running the reaction may ask.
  ///
  /// The traits of a stale value say only what was open when it last ran, so the search goes on through its inputs. Someone
  /// else's read may make that value drop the open input, which therefore becomes the reaction's own until its next run.
  final func waitsForOpenChange(in context: GraphContext) -> Bool {
    func visit(_ dependent: Dependent) {
      if !exchange(&dependent.isVisited, with: true) { context.markQueue.append(.passUnretained(dependent)) }
    }

    return withGraphLock {
      var (open, position): (Unmanaged<Node>?, Int) = (nil, 0)
      visit(self)
      while open == nil, position < context.markQueue.count {
        context.markQueue[position].borrow { dependent in
          dependent.forEachInput { _, input in
            if let list: StalePartList = input.asPartList {
              for part in list.staleParts { visit(part) }
            } else if let cache: CachedNode = input.asCached, !cache.state.isClean {
              visit(cache)
            } else if input.traits.contains(.open) {
              open = .passUnretained(input)
            }
          }
        }
        position += 1
      }
      for visited in context.markQueue.elements { visited.borrow { $0.isVisited = false } }
      context.markQueue.removeAll()
      if position > 1 { open?.borrow(appendInput) }
      return open != nil
    }
  }
}
