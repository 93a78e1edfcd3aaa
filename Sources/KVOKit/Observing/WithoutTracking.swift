/// Runs `body`, and nothing that it reads becomes an input of the formula, effect or path that called it.
///
/// ```swift
/// let save = trackEffect { write(document.text, to: withoutTracking { settings.folder }) }
/// ```
///
/// The values that it reads are current, those of cached properties too.
@inlinable
public func withoutTracking<Result, Failure>(_ body: () throws(Failure) -> Result) throws(Failure) -> Result {
  let outer: ReadMode = .current
  ReadMode.current = outer.untracked
  defer { ReadMode.current = outer }
  return try body()
}
