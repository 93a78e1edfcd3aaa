import KVOKit
import Undescribed

final class Memo: Note {
  @Observed var body: String = "old"
}

final class Folder: Blank {
  @Observed var name: String = "old"
  let memo: Memo = Memo()
}

func expectOneReport(_ body: () -> Void) {
  let reports: [Diagnostic] = Diagnostics.capture(body)
  precondition(reports.map(\.kind) == [.missingMetadata], "\(reports)")
  precondition(reports[0].message.contains("Note") && reports[0].message.contains("-disable-reflection-metadata"))
}

expectOneReport { _ = Note().observeProperties { _ in } }
expectOneReport { _ = UndoHistory(of: Memo()) }
expectOneReport {
  let folder = Folder()
  let history = UndoHistory(of: folder)
  history.perform("Edit") { (folder.name, folder.memo.title, folder.memo.body) = ("new", "new", "new") }
  history.undo()
  precondition([folder.name, folder.memo.title, folder.memo.body] == ["old", "new", "new"])
}
