// error: 'Screen' conform to 'SharedObservable'

import KVOKit

final class Office: SharedObservable, @unchecked Sendable {
  @ObservedAtomic var tickets: Int = 0
}

@MainActor
final class Screen {
  func reload() {}

  func follow(_ office: Office, with controller: KVOController<Screen>) {
    controller.observe(office, keyPath: \.tickets, on: .anyThread, action: Screen.reload)
  }
}
