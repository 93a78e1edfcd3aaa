/// Takes the place of a cached value whose object has died, for as long as something still depends on it.
///
/// A formula may make an object, read one of its cached values and let it go. What the value read must then go on marking
/// that formula. A stand-in has the value's edges but none of the user's values. It is never brought up to date, so once it
/// is stale its readers run again, and that lets go of it.
@usableFromInline
class StandIn: CachedNode, @unchecked Sendable {}

extension CachedNode {
  final func leaveStandIn() {
    guard !dependentNeeds.isEmpty else { return }
    let standIn = StandIn(standingInAt: version)
    GraphLock.join(standIn, self)
    // Stand-ins that took over a whole cycle would keep each other alive. So here the readers must just run again.
    let keepsInputs: Bool = withGraphLock { !hasBeenInCycle }
    if !keepsInputs { invalidateSilently(on: .current) }
    withGraphLock {
      if keepsInputs {
        // The parts are retired next.
        forEachInput { $1.asPartList?.heir = standIn }
        standIn.takeInputs(of: self)
      }
      standIn.settle(as: state, inputTraits: traits)
    }
    disconnectDependents(leavingThemTo: standIn)
  }
}
