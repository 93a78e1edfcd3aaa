/// The comparisons that a live collection's result rests on, if they read observable properties, as the `<` of an object may.
///
/// What `<` reads can depend on both operands, so only the very comparisons that were made tell which writes matter. Each is
/// a ``FormulaPart``, and is known by a number that the caller chooses. One that reads nothing observable is not kept.
@usableFromInline
final class TrackedComparisons {
  @usableFromInline typealias Numbers = (own: Int, other: Int?)

  private final class Comparison: FormulaPart, @unchecked Sendable {
    let numbers: Numbers

    init(_ numbers: Numbers, in list: StalePartList) {
      self.numbers = numbers
      super.init(in: list)
    }
  }

  /// Is made for the first comparison that reads a property.
  @exclusivity(unchecked) private var parts: StalePartList?
  @exclusivity(unchecked) private var comparisons: [Int: Comparison] = [:]

  /// Nil for a type that can hold no object.
  @inlinable
  static func ifNeeded<Compared>(for _: Compared.Type) -> TrackedComparisons? {
    _isPOD(Compared.self) ? nil : TrackedComparisons()
  }

  @usableFromInline
  init() {}

  deinit {
    forgetAll()
    _ = parts?.takeStaleParts()
  }

  /// Whether any comparison has ever read a property.
  @usableFromInline var isInUse: Bool { parts != nil }

  /// Whether `body` reads anything observable. Only for the run of a cached value.
  @usableFromInline
  static func readsProperties(_ body: () -> Void) -> Bool {
    let before: Int? = Recording.withCurrent { $0.readCount }
    body()
    return Recording.withCurrent { $0.readCount } != before
  }

  /// Begins a run. Returns the comparisons that may now come out differently, and forgets them.
  @usableFromInline
  func takeStale() -> [Numbers] {
    guard let parts else { return [] }
    var stale: [FormulaPart] = parts.takeStaleParts()
    if parts.takeAnnouncement() { stale = Array(comparisons.values) }
    let numbers: [Numbers] = stale.filter { !$0.isRetired }.map { unsafeDowncast($0, to: Comparison.self).numbers }
    for (own, _) in numbers { forget(own) }
    return numbers
  }

  /// Makes a comparison in place of the last one that had this number. Returns whether it read a property.
  ///
  /// - Parameter other: A second number for `takeStale` to give back.
  @usableFromInline @discardableResult
  func track(_ number: Int, with other: Int? = nil, _ compare: () -> Void) -> Bool {
    forget(number)
    guard Self.readsProperties(compare) else { return false }
    let list: StalePartList = parts ?? StalePartList()
    let comparison = Comparison((number, other), in: list)
    (parts, comparisons[number]) = (list, comparison)
    comparison.refresh(on: .current, compare)
    return true
  }

  @usableFromInline
  func forget(_ number: Int) {
    if !comparisons.isEmpty { comparisons.removeValue(forKey: number)?.retire() }
  }

  @usableFromInline
  func forgetAll() {
    for comparison in exchange(&comparisons, with: [:]).values { comparison.retire() }
  }

  @usableFromInline
  func finishRun(_ recording: Recording, of owner: AnyObject) {
    parts?.finishRun(recording, of: owner)
  }
}
