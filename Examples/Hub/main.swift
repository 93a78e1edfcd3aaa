import KVOKit

// Parts of a program that hear of sales without knowing who sells.

struct TicketSold: HubMessage {
  let seat: Int
}

final class Window: Sendable {}

final class Display: NoticeReceiver {
  func show(_ text: String) {
    print("display: \(text)")
  }

  func receive(_ notice: Notice) {
    show("notice '\(notice.name)'")
  }
}

let hub = NotificationHub()
let north = Window()
let south = Window()
let sales: ObservationSequence<TicketSold> = hub.messages(of: TicketSold.self)

do {
  let display = Display()
  hub.addObserver(display, for: TicketSold.self, from: north) { display, sale in display.show("seat \(sale.seat)") }
  hub.addReceiver(display, name: nil)

  hub.post(TicketSold(seat: 1), from: north)
  hub.post(TicketSold(seat: 2), from: south)
  hub.post(name: "interval")
  extendLifetime(display)
}
hub.post(TicketSold(seat: 3), from: north)  // The display is gone.

for await sale in sales.prefix(3) {
  print("ledger: seat \(sale.seat)")
}
