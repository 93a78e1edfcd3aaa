import Foundation
import KVOKit

/// Makes a patch for each change set of a document, for as long as it is kept.
public final class PatchFeed {
  /// The observation keeps it, so that it lets go of the document when the root dies.
  private weak var writer: PatchWriter?
  private let observation: KeyValueObservation

  init(_ writer: PatchWriter, _ observation: KeyValueObservation) {
    (self.writer, self.observation) = (writer, observation)
  }

  /// The present state as one line of JSON, from which the next patch goes on.
  ///
  /// If there are changes that no patch has yet, as in the middle of a batch, the handler is first called with those.
  ///
  /// - Complexity: Linear in the size of the document.
  public func archive() throws(ArchiveError) -> Data {
    guard observation.isActive, let writer else {
      throw ArchiveError(.feedEnded, "The feed has been invalidated, or its root has died.")
    }
    return try writer.archive()
  }

  /// Ends the feed and releases its handler, as releasing the feed does.
  public func invalidate() {
    observation.invalidate()
  }
}
