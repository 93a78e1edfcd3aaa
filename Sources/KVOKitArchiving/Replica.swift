import Foundation
import KVOKit

/// A copy of a document that follows the patches of one ``PatchFeed``.
///
/// Observe ``root`` as you would any document, but write only to what the feed ignores.
public final class Replica<Root: Archivable> {
  /// The root of the copy. It is the same object for the life of the replica.
  public let root: Root

  private let reader: DocumentReader
  private var position: FeedPosition
  private var watch: (log: StoreLog, observation: KeyValueObservation)?
  /// Set for good by the first change that no patch made.
  private var divergence: ArchiveError?

  init(_ root: Root, _ reader: DocumentReader, at position: FeedPosition, _ request: Request) {
    (self.root, self.reader, self.position) = (root, reader, position)
    watch = StoreLog.start(on: root, ignoring: [], request) { [weak self] log in
      self?.noteWritesByHand(in: log)
      _ = log.takeDeparted()
    }
  }

  /// Applies the feed's next patch, in one batch. It runs no `willSet` or `didSet`, since the patch has their results.
  ///
  /// - Throws: If the patch is damaged, repeated, out of order or of another feed, or if something other than a patch has
  ///   changed the replica. Nothing has changed then.
  /// - Complexity: That of the edits in the patch.
  public func apply(_ patch: Data) throws(ArchiveError) {
    guard let log: StoreLog = watch?.log else { return }
    noteWritesByHand(in: log)
    if let divergence { throw divergence }

    let patchReader = PatchReader(reader)
    // The observers of a removal still see the objects whole.
    defer { patchReader.releaseDeparted() }
    try withBatchedChanges { () throws(ArchiveError) in
      try patchReader.read(patch, after: position)
      position.number += 1
      patchReader.commit(unheardBy: log)
    }
  }

  private func noteWritesByHand(in log: StoreLog) {
    for entry in log.takeEntries() where divergence == nil {
      guard let (member, field) = reader.followedField(at: entry.offset, of: entry.owner) else { continue }
      // An observer that the writer has too may well store what the patch has stored already.
      if entry.change.kind == .setting, let old: Any = entry.change.oldValue, let new: Any = entry.change.newValue,
        reader.areSameInDocument(old, new, of: field)
      {
        continue
      }
      divergence = ArchiveError(
        .replicaWasWritten, "The replica has been written to, so patches no longer fit it. Make a new one."
      ).located(in: member.type.name, key: field.name, object: member.number)
    }
  }
}
