import Foundation

/// The cause of a ``KVCError``, raised by code that does not know which class and key it is working for.
struct Refusal: Error {
  static let readOnly: Refusal = Refusal(.readOnly, "it is read-only")

  let kind: KVCError.Kind
  let reason: String

  init(_ kind: KVCError.Kind, _ reason: String) {
    self.kind = kind
    self.reason = reason
  }

  init(converting value: Any, to type: Any.Type, _ cause: String? = nil) {
    self.init(.typeMismatch, "cannot convert \(summary(of: value)) to \(type)" + (cause.map { ", as \($0)" } ?? ""))
  }

  /// Says where in a collection the cause lies.
  func within(_ place: String) -> Refusal {
    Refusal(kind == .nilValue ? .typeMismatch : kind, "at \(place), \(reason)")
  }
}

/// Turns a refusal into the error that the user sees.
func blaming<Result>(_ key: String, of object: AnyObject, _ body: () throws(Refusal) -> Result) throws -> Result {
  do {
    return try body()
  } catch {
    throw KVCError(error, key: key, of: type(of: object))
  }
}

/// Text from outside, made fit for a one-line message.
func quoted(_ text: String) -> String {
  let start = String(text.unicodeScalars.prefix(80))
  return (start.utf8.count < text.utf8.count ? start + "…" : start).debugDescription
}

/// A short description that never looks inside a value, which may be huge.
func summary(of value: Any) -> String {
  if isWrapper(value) { return present(value).map { isWrapper($0) ? "an optional" : summary(of: $0) } ?? "nil" }
  if let text: String = string(from: value) { return quoted(text) }
  if let flag: Bool = boolean(from: value) { return "\(flag)" }
  if Number(value) != nil { return "\(value)" }
  return switch Node(value) {
  case .nothing: "nil"
  case .list: "a collection"
  case .dictionary: "a dictionary"
  case .object, .leaf: "a value of type \(type(of: value))"
  }
}
