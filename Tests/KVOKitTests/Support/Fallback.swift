import KVOKit

/// Whether the differences apply that `docs/platforms.md` lists for the fallback.
let isFallback: Bool = RuntimeMode.current == .fallback

/// What the observer of a property hears when a path that read it last is announced. Only the fallback calls it.
func bystander(_ unchanged: String...) -> [String] {
  isFallback ? unchanged : []
}
