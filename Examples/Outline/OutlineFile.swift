import Foundation
import KVOKitArchiving

// The file is an archive on its first line, and then one patch on each line. A line counts once its newline is there, so a
// writer that dies in the middle of one has lost only a change that it never acknowledged.

/// Keeps a file up to date with an outline. A file must have only one writer at a time.
final class OutlineWriter {
  /// Starting again with an archive keeps the file quick to open.
  private static let maximumPatches: Int = 200

  private let url: URL
  private var feed: PatchFeed?
  private var file: FileHandle?
  private var patchCount: Int = 0
  private var unsaved: [Result<Data, ArchiveError>] = []

  init(of outline: Topic, to url: URL) throws {
    self.url = url
    feed = try Archiver().patches(of: outline) { [unowned self] in unsaved.append($0) }
    try replaceFile()
  }

  /// Returns once every change so far is on disk.
  func save() throws {
    for patch in exchange(&unsaved, with: []) {
      try file?.write(contentsOf: patch.get() + [.newline])
      patchCount += 1
    }
    try file?.synchronize()
    if patchCount >= Self.maximumPatches { try replaceFile() }
  }

  /// Renames a complete file into place, so that there is a whole outline at every moment.
  private func replaceFile() throws {
    guard let archive: Data = try feed?.archive() else { return }
    let draft: URL = url.appendingPathExtension("new")
    try (archive + [.newline]).write(to: draft)
    let handle = try FileHandle(forWritingTo: draft)
    try handle.synchronize()
    try handle.seekToEnd()
    guard rename(draft.path, url.path) == 0 else { throw POSIXError(POSIXErrorCode(rawValue: errno) ?? .EIO) }
    (file, patchCount) = (handle, 0)
    // The new name is on disk only once its folder is.
    try FileHandle(fileDescriptor: open(url.deletingLastPathComponent().path, O_RDONLY), closeOnDealloc: true)
      .synchronize()
  }
}

/// Follows a file that another process may be writing.
final class OutlineReader {
  private let url: URL
  private var replica: Replica<Topic>?
  private var file: FileHandle?
  private var unfinishedLine: Data = Data()

  var outline: Topic? { replica?.root }

  init(of url: URL) {
    self.url = url
  }

  /// Reads what has been added, and returns whether there was anything.
  @discardableResult
  func catchUp() throws -> Bool {
    if file?.hasName != true { (file, replica, unfinishedLine) = (try FileHandle(forReadingFrom: url), nil, Data()) }
    let text: Data = unfinishedLine + (try file?.readToEnd() ?? Data())
    var lines: [Data] = text.split(separator: .newline, omittingEmptySubsequences: false)
    // Copied, since appending to an empty slice traps in Foundation on Linux.
    unfinishedLine = Data(lines.removeLast())
    for line in lines {
      if let replica { try replica.apply(line) } else { replica = try Archiver().replica(of: Topic.self, from: line) }
    }
    guard replica != nil else { throw Mistake("\(url.path) is not an outline: it has no whole line.") }
    return !lines.isEmpty
  }
}

extension FileHandle {
  /// False once another file has been renamed into its place.
  fileprivate var hasName: Bool {
    var status = stat()
    return fstat(fileDescriptor, &status) == 0 && status.st_nlink > 0
  }
}

extension UInt8 {
  fileprivate static let newline: UInt8 = UInt8(ascii: "\n")
}
