import KVOKit

// The classic observer pattern: a newsletter that notifies only when it has something new.

final class Newsletter: ObservableSubject<String> {
  private var latest: String?

  func publish(_ title: String) {
    if title != latest { setChanged() }
    latest = title
    notifyObservers(title)
  }
}

final class Reader: SubjectObserver {
  private let inbox: String

  init(inbox: String) {
    self.inbox = inbox
  }

  func update(_ subject: ObservableSubject<String>, message: String?) {
    print("\(inbox) got \(message ?? "nothing")")
  }
}

let newsletter = Newsletter()
let work = Reader(inbox: "work")
newsletter.addObserver(Reader(inbox: "home"))
newsletter.addObserver(work)

newsletter.publish("Spring")
newsletter.publish("Spring")
newsletter.removeObserver(work)
newsletter.publish("Summer")
