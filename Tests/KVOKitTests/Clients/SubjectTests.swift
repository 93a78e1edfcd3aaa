import KVOKit
import Testing

private final class Reader: SubjectObserver {
  var heard: [String?] = []
  var onUpdate: (ObservableSubject<String>) -> Void = { _ in }

  func update(_ subject: ObservableSubject<String>, message: String?) {
    heard.append(message)
    onUpdate(subject)
  }
}

private final class Newsletter: ObservableSubject<String> {
  func publish(_ title: String) {
    setChanged()
    notifyObservers(title)
  }
}

struct SubjectTests {
  private let subject: Newsletter = Newsletter()
  private let reader: Reader = Reader()

  @Test func itNotifiesOnlyWhenChangedAndClearsTheFlagFirst() {
    reader.onUpdate = { #expect(!$0.hasChanged) }
    subject.addObserver(reader)
    subject.notifyObservers("unchanged")
    subject.setChanged()
    subject.clearChanged()
    subject.notifyObservers("cleared")
    subject.setChanged()
    #expect(subject.hasChanged)
    subject.notifyObservers()
    subject.publish("news")
    #expect(reader.heard == [nil, "news"])
  }

  @Test func addingTwiceAddsOnce() {
    for _ in 0..<2 { subject.addObserver(reader) }
    subject.publish("news")
    #expect(reader.heard == ["news"] && subject.observerCount == 1)
  }

  @Test func itKeepsItsObserversAliveUnlessToldNotTo() {
    weak var kept: Reader?
    do {
      let (strong, weak) = (Reader(), Reader())
      kept = strong
      subject.addObserver(strong)
      subject.addObserver(weak, retaining: false)
    }
    #expect(kept != nil && subject.observerCount == 1)
    subject.removeAllObservers()
    #expect(kept == nil && subject.observerCount == 0)
  }

  @Test func itsDeathReleasesItsObservers() {
    weak var kept: Reader?
    do {
      let (subject, reader) = (Newsletter(), Reader())
      kept = reader
      subject.addObserver(reader)
    }
    #expect(kept == nil)
  }

  @Test func observersAddedOrRemovedDuringANotificationDoNotHearIt() {
    let (removed, added) = (Reader(), Reader())
    reader.onUpdate = {
      $0.removeObserver(removed)
      $0.addObserver(added)
    }
    subject.addObserver(reader)
    subject.addObserver(removed)
    subject.publish("first")
    subject.publish("second")
    #expect(removed.heard == [] && added.heard == ["second"])
  }
}
