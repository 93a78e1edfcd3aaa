import CKVOKit

/// Where KVOKit reports mistakes. Reporting never traps.
///
/// A mistake in a class or a handler shows in every object that it applies to, so an identical report is not repeated.
///
/// Setting ``handler`` starts afresh, and so does each capture. `.unbalancedChange`, `.unhandledNotification` and
/// `.lostUpdate` are reported every time, because each stands for one lost notification or write.
public enum Diagnostics {
  /// Bounds the memory for remembering reports. Beyond it, one may be repeated.
  private static let maximumRemembered: Int = 4_096
  private static let reported: Locked<Set<Diagnostic>> = Locked([])
  private static let currentHandler: Locked<@Sendable (Diagnostic) -> Void> = Locked { kvo_print_error($0.description) }

  /// Receives each diagnostic on the thread that raised it. The default writes one line to standard error.
  public static var handler: @Sendable (Diagnostic) -> Void {
    get { currentHandler.withLock { $0 } }
    set {
      currentHandler.replace(with: newValue)
      reported.replace(with: [])
    }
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
      let capture: Capture = Unmanaged.fromOpaque(capture).takeUnretainedValue()
      if isNews(diagnostic, to: &capture.reported) { capture.diagnostics.append(diagnostic) }
    } else if reported.withLock({ isNews(diagnostic, to: &$0) }) {
      // The mistake may be that of a formula, which must not come to depend on what the handler reads.
      withoutRecording { handler(diagnostic) }
    }
  }

  private static func isNews(_ diagnostic: Diagnostic, to reported: inout Set<Diagnostic>) -> Bool {
    // Each of these stands for one lost notification or write, and not for a standing mistake.
    if [.unbalancedChange, .unhandledNotification, .lostUpdate].contains(diagnostic.kind) { return true }
    if reported.count == maximumRemembered { reported = [] }
    return reported.insert(diagnostic).inserted
  }

  /// Reports a key path that was observed or announced.
  static func reportNotObservable(_ path: KeyPathShape, from root: AnyObject, at site: CallSite) {
    let subject: String =
      ListedNames.name(of: path, from: type(of: root)).map { "\(type(of: root)).\($0)" }
      ?? "This \(path.isUnderstood ? "computed " : "")\(type(of: path.keyPath).valueType) of \(type(of: root))"
    reportNotObservable(subject, at: site)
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
    var reported: Set<Diagnostic> = []
  }
}
