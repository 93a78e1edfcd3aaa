import KVOKit
import Testing

private final class Folder: KeyValueObservable {
  private var bytes = 0
  private(set) var child: Folder?

  var size: Int {
    accessValue(for: \.size)
    return bytes + (child?.size ?? 0)
  }

  func grow() { withChange(of: \.size) { bytes += 1 } }

  func adopt(_ folder: Folder) {
    willChangeValue(for: \.size)
    child = folder
    didChangeValue(for: \.size)
  }
}

private class Item: KeyValueObservable {
  @Observed var price = 0
  @Observed var folder = Folder()
}

private final class Discounted: Item {
  let original = Item()
  var discount = 0

  override var price: Int {
    get { original.price - discount }
    set { original.price = newValue + discount }
  }
}

/// A getter may read the same property of another object, but an announcement still belongs to its own.
struct AnnouncementOwnerTests {
  @Test func aChildDoesNotHearItsParent() {
    let (parent, child) = (Folder(), Folder())
    parent.adopt(child)
    let (ofParent, ofChild) = (Transcript(parent, \.size), Transcript(child, \.size))
    parent.grow()
    #expect(ofParent.take() == ["0→1"] && ofChild.take() == [])
  }

  @Test func aBracketClosesWhereItOpenedAlthoughTheGetterNowReadsMore() {
    let (parent, child) = (Folder(), Folder())
    let size = Transcript(parent, \.size)
    let diagnostics = Diagnostics.capture {
      parent.adopt(child)
      child.grow()
      parent.grow()
    }
    #expect(diagnostics == [] && size.take() == ["0→0", "0→1", "1→2"])
  }

  @Test func aNestedPathAnnouncesOnTheObjectThatItLeadsTo() {
    let (item, child) = (Item(), Folder())
    item.folder.adopt(child)
    let (ofFolder, ofChild) = (Transcript(item.folder, \.size), Transcript(child, \.size))
    item.withChange(of: \.folder.size) {}
    #expect(ofFolder.take() == ["0→0"] && ofChild.take() == bystander("0→0"))
  }

  @Test func anOverridingGetterAnnouncesForItsOwnObject() {
    let item = Discounted()
    let (own, original) = (Transcript(item, \.price), Transcript(item.original, \.price))
    item.withChange(of: \.price) { item.discount = 1 }
    #expect(own.take() == ["0→-1"] && original.take() == bystander("0→0"))
  }
}
