import Foundation
import KVOKit

/// A copy of a document that follows the patches of one ``PatchFeed``.
///
/// Observe ``root`` as you would any document, but write only to what the feed ignores.
public final class Replica<Root: Archivable> {
  /// The root of the copy. It is the same object for the life of the replica.
  public let root: Root

  private let members: MemberTable
  private let classes: SeenClasses
  private var position: FeedPosition
  private var watch: (log: StoreLog, observation: KeyValueObservation)?
  /// Set for good by the first change that no patch made, or by a patch whose sets never settle.
  private var divergence: ArchiveError?

  init(_ root: Root, _ members: MemberTable, _ classes: SeenClasses, at position: FeedPosition, _ request: Request) {
    (self.root, self.members, self.classes, self.position) = (root, members, classes, position)
    members.indexObjects()
    watch = StoreLog.start(on: root, ignoring: [], request) { [weak self] log in
      self?.noteWritesByHand(in: log)
      _ = log.takeDeparted()
    }
  }

  /// Applies the feed's next patch, in one batch. It runs no `willSet` or `didSet`, since the patch has their results.
  ///
  /// - Throws: If the patch is damaged, repeated, out of order or of another feed, or if something other than a patch has
  ///   changed the replica. Nothing has changed then, unless the patch has sets whose hash values never settle.
  /// - Complexity: That of the edits in the patch. If it swaps members in one set of objects, each other such set that it
  ///   edits is gone through whole.
  public func apply(_ patch: Data) throws(ArchiveError) {
    guard let log: StoreLog = watch?.log else { return }
    noteWritesByHand(in: log)
    if let divergence { throw divergence }

    let patchReader = PatchReader(members, classes)
    // The observers of a removal still see the objects whole.
    var isHalfApplied: Bool = false
    defer {
      patchReader.releaseDeparted()
      if isHalfApplied { members.releaseObjects(keeping: root) }
    }
    try withBatchedChanges { () throws(ArchiveError) in
      try patchReader.read(patch, after: position)
      position.number += 1
      do {
        try patchReader.commit(unheardBy: log)
      } catch {
        let failure = ArchiveError(error, otherwise: .damaged)
        (divergence, isHalfApplied) = (failure, true)
        throw failure
      }
    }
  }

  private func noteWritesByHand(in log: StoreLog) {
    for entry in log.takeEntries() where divergence == nil {
      guard let member: MemberTable.Member = members.member(for: entry.owner),
        let field: ArchivedField = classes.followedField(at: entry.offset, of: member.type)
      else { continue }
      // An observer that the writer has too may well store what the patch has stored already.
      if entry.change.kind == .setting, let old: Any = entry.change.oldValue, let new: Any = entry.change.newValue,
        members.areSameInDocument(old, new, of: field)
      {
        continue
      }
      divergence = ArchiveError(
        .replicaWasWritten, "The replica has been written to, so patches no longer fit it. Make a new one."
      ).located(in: member.type.name, key: field.name, object: member.number)
    }
  }
}
