/// The registrations of one observer for one path of one object, which may be many with different contexts.
///
/// Finding the newest, with or without a given context, and removing any one take constant time on average. A list that
/// has become empty stays empty, so that it can be taken out of its table while another thread tries to add to it.
final class RegistrationList: Sendable {
  /// Which of the registrations a search considers.
  enum Filter: Hashable {
    case anyContext
    case context(UnsafeMutableRawPointer?)
  }

  private struct State {
    var registrations: [Int: Registration] = [:]
    /// The numbers of the registrations that pass each filter, in rising order. Some may have been removed since.
    var numbers: [Filter: [Int]] = [:]
    var lastNumber: Int = 0
    var removalsSinceCompacting: Int = 0

    var isClosed: Bool { lastNumber > 0 && registrations.isEmpty }

    mutating func newestNumber(_ filter: Filter) -> Int? {
      while let number: Int = numbers[filter]?.last {
        if registrations[number] != nil { return number }
        numbers[filter]?.removeLast()
      }
      return nil
    }

    mutating func remove(_ number: Int) -> Registration? {
      guard let removed: Registration = registrations.removeValue(forKey: number) else { return nil }
      removalsSinceCompacting += 1
      if removalsSinceCompacting > registrations.count {
        numbers = numbers.mapValues { $0.filter { registrations[$0] != nil } }.filter { !$0.value.isEmpty }
        removalsSinceCompacting = 0
      }
      return removed
    }
  }

  let observer: WeakHandle
  private let state: Locked<State> = Locked(State())

  init(observer: AnyObject) {
    self.observer = WeakHandle(observer)
  }

  /// Whether the last registration has been removed.
  var isClosed: Bool { state.withLock { $0.isClosed } }

  var isObsolete: Bool { observer.isDead || isClosed }

  /// Returns the registration's number in this list, or nil if the list was emptied meanwhile.
  func add(_ registration: Registration) -> Int? {
    state.withLock { state in
      guard !state.isClosed else { return nil }
      state.lastNumber += 1
      let number: Int = state.lastNumber
      state.registrations[number] = registration
      state.numbers[.anyContext, default: []].append(number)
      state.numbers[.context(registration.context), default: []].append(number)
      return number
    }
  }

  func newest(_ filter: Filter) -> Registration? {
    state.withLock { state in state.newestNumber(filter).flatMap { state.registrations[$0] } }
  }

  func removeNewest(_ filter: Filter) -> Registration? {
    state.withLock { state in state.newestNumber(filter).flatMap { state.remove($0) } }
  }

  @discardableResult
  func remove(number: Int) -> Registration? {
    state.withLock { $0.remove(number) }
  }
}
