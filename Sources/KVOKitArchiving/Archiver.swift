import Foundation
import KVOKit

/// Saves a document whole, loads it, and keeps copies of it up to date with patches.
///
/// ```swift
/// let archiver = Archiver(subclasses: [Circle.self, Group.self])
/// let data: Data = try archiver.archive(drawing)
/// let copy: Drawing = try archiver.unarchive(Drawing.self, from: data)
/// ```
///
/// A document is its root, and every observable object that it holds strongly through wrapped properties and constants.
/// Shared objects, cycles, subclasses and weak links within the document all come back as they were.
public struct Archiver: Sendable {
  private let version: Int
  /// Not kept as `Archivable`, since that conformance may belong to an actor.
  private let subclasses: [AnyClass]

  /// Makes an archiver for one model.
  ///
  /// - Parameters:
  ///   - subclasses: The classes that occur in a document although no property is declared with them.
  ///   - version: That of the model, which is written into archives. Raise it when older programs should refuse new archives.
  public init(subclasses: [any Archivable.Type] = [], version: Int = 1) {
    (self.subclasses, self.version) = (subclasses.map { $0 as AnyClass }, version)
  }

  /// The document as JSON, with each object on a line of its own.
  ///
  /// - Parameters:
  ///   - root: The object that leads to all the others.
  ///   - ignored: Wrapped properties and constants, of any class, that are neither saved nor followed.
  ///   - fileID: Where a path that names no such property is reported.
  ///   - line: The line for that report.
  /// - Complexity: Linear in the size of the document.
  public func archive<Root: Archivable>(
    _ root: Root, ignoring ignored: [AnyKeyPath] = [], fileID: String = #fileID, line: Int = #line
  ) throws(ArchiveError) -> Data {
    defer { extendLifetime(root) }
    let writer = DocumentWriter(of: root, catalog(for: Root.self), ignoring: ignored, CallSite(fileID, line))
    return try writer.archive(try writer.admitRoot(), version: version, position: nil)
  }

  /// A new document from an archive. A property that the archive lacks keeps the value that `init()` gave it.
  ///
  /// - Complexity: Linear in the size of the archive.
  public func unarchive<Root: Archivable>(_ type: Root.Type, from data: Data) throws(ArchiveError) -> Root {
    let reader = ArchiveReader(catalog(for: type), version: version)
    let root: Root = try reader.load(type, from: data).root
    if !reader.members.areAllPlainlyReachable { reader.members.releaseObjects(keeping: root) }
    return root
  }

  /// Starts a feed, which calls `handler` with one patch for each change set of the document.
  ///
  /// If a change cannot be encoded, the handler gets the error, and the next patch that can be made has that change too.
  /// The handler runs on the actor that started the feed. The feed does not keep `root` alive.
  ///
  /// - Throws: If the document cannot be archived as it is now.
  /// - Complexity: Starting is linear in the size of the document, and a patch in that of what changed.
  public func patches<Root: Archivable>(
    of root: Root, ignoring ignored: [AnyKeyPath] = [], isolation: (any Actor)? = #isolation,
    fileID: String = #fileID, line: Int = #line, handler: @escaping (Result<Data, ArchiveError>) -> Void
  ) throws(ArchiveError) -> PatchFeed {
    try feed(of: root, ignoring: ignored, Request([.old, .new], on: isolation, fileID, line), handler)
  }

  /// The same for a document that threads share. The handler runs on a thread that has written, one call at a time.
  public func patches<Root: Archivable & SharedObservable>(
    of root: Root, ignoring ignored: [AnyKeyPath] = [], fileID: String = #fileID, line: Int = #line,
    handler: @escaping @Sendable (Result<Data, ArchiveError>) -> Void
  ) throws(ArchiveError) -> PatchFeed {
    try feed(of: root, ignoring: ignored, Request([.old, .new], fileID, line), handler)
  }

  /// A new document from ``PatchFeed/archive()``, to which that feed's later patches can be applied.
  public func replica<Root: Archivable>(
    of type: Root.Type, from data: Data, isolation: (any Actor)? = #isolation, fileID: String = #fileID,
    line: Int = #line
  ) throws(ArchiveError) -> Replica<Root> {
    let reader = ArchiveReader(catalog(for: type), version: version)
    let (root, position): (Root, FeedPosition?) = try reader.load(type, from: data)
    guard let position else {
      reader.members.releaseObjects(keeping: nil)
      throw ArchiveError(.otherFeed, "No patch can follow this archive. Start a replica from a feed's archive().")
    }
    return Replica(
      root, reader.members, reader.classes, at: position, Request([.old, .new], on: isolation, fileID, line))
  }

  private func catalog(for root: any Archivable.Type) -> ClassCatalog {
    ClassCatalog([root] + subclasses)
  }

  private func feed<Root: Archivable>(
    of root: Root, ignoring ignored: [AnyKeyPath], _ request: Request,
    _ handler: @escaping (Result<Data, ArchiveError>) -> Void
  ) throws(ArchiveError) -> PatchFeed {
    let document = DocumentWriter(of: root, catalog(for: Root.self), ignoring: ignored, request.site)
    let writer = PatchWriter(document, version: version, handler: handler)
    return PatchFeed(writer, try writer.start(on: root, ignoring: ignored, request))
  }
}
