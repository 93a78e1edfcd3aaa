/// A typed message for a ``NotificationHub``. Observers get messages of exactly the type that they name.
public protocol HubMessage: Sendable {}

/// A notification that is known by its name, as in Foundation's `NotificationCenter`.
public struct Notice {
  /// The name that it was posted under.
  public let name: String
  /// The object that it was posted from.
  public let sender: AnyObject?
  /// Whatever came with it.
  public let userInfo: [String: any Sendable]
}

/// Hears named notices from a ``NotificationHub``.
public protocol NoticeReceiver: AnyObject, Sendable {
  /// Called on the posting thread.
  func receive(_ notice: Notice)
}
