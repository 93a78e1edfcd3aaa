// error: mutation of captured var 'calls' in concurrently-executing code
// times: 11

import KVOKitClassic

final class Office: SharedObservable, KeyValueCoding, @unchecked Sendable {
  @ObservedAtomic var tickets: Int = 0
  @ObservedAtomic var branches: [Office] = []

  static var keys: [KVCKey] { [KVCKey("tickets", \Office.tickets)] }
}

nonisolated struct Sold: HubMessage {}

func race(on office: Office, with controller: KVOController<Office>, queue: any DeliveryQueue) throws {
  var calls: Int = 0
  _ = office.observe(\.tickets) { _, _ in calls += 1 }
  _ = office.onChange(of: \.tickets) { _, _ in calls += 1 }
  _ = office.observe(keyPaths: [\.tickets, \.branches]) { _, _, _ in calls += 1 }
  _ = office.observe(\.tickets, on: queue) { _ in calls += 1 }
  _ = office.observeDifferences(of: \.branches, by: ===) { _ in calls += 1 }
  _ = office.observeElements(of: \.branches, \.tickets) { _, _ in calls += 1 }
  _ = try office.observe("tickets") { _, _ in calls += 1 }
  _ = NotificationHub.default.observe(Sold.self) { _ in calls += 1 }
  controller.observe(office, keyPath: \.tickets) { _, _, _ in calls += 1 }
  controller.observe(office, keyPaths: [\.tickets, \.branches]) { _, _, _, _ in calls += 1 }
  try controller.observe(office, keyPath: "tickets") { _, _, _ in calls += 1 }
}
