import CKVOKit

/// Where KVOKit reports mistakes. Reporting never traps.
public enum Diagnostics {
  private static let currentHandler: Locked<@Sendable (Diagnostic) -> Void> = Locked { kvo_print_error($0.description) }

  /// Receives each diagnostic on the thread that raised it. The default writes one line to standard error.
  public static var handler: @Sendable (Diagnostic) -> Void {
    get { currentHandler.withLock { $0 } }
    set { currentHandler.replace(with: newValue) }
  }

  /// Returns the diagnostics that `body` raises on this thread, and keeps them from ``handler``.
  public static func capture<Failure>(_ body: () throws(Failure) -> Void) throws(Failure) -> [Diagnostic] {
    let capture = Capture()
    let outer: UnsafeMutableRawPointer? = kvo_diagnostics()
    kvo_set_diagnostics(Unmanaged.passUnretained(capture).toOpaque())
    defer { kvo_set_diagnostics(outer) }
    try body()
    return capture.diagnostics
  }

  package static func report(_ kind: Diagnostic.Kind, at site: CallSite, _ message: String) {
    let diagnostic = Diagnostic(kind: kind, message: message, fileID: site.fileID, line: Int(site.line))
    if let capture: UnsafeMutableRawPointer = kvo_diagnostics() {
      Unmanaged<Capture>.fromOpaque(capture).takeUnretainedValue().diagnostics.append(diagnostic)
    } else {
      handler(diagnostic)
    }
  }

  /// - Parameter subject: What was observed or announced, as the start of a sentence.
  package static func reportNotObservable(_ subject: String, at site: CallSite) {
    report(
      .notObservable, at: site,
      """
      \(subject) touches no observable state, so no change of it can be heard. Mark the stored property @Observed; \
      for state kept elsewhere, call accessValue(for:) in the getter and announce changes with withChange(of:).
      """)
  }

  private final class Capture {
    var diagnostics: [Diagnostic] = []
  }
}
