/// How far KVOKit relies on the inner workings of the Swift runtime in this process.
///
/// KVOKit tests the runtime once, at first use, and takes the fastest mode that works there.
public struct RuntimeMode: Hashable, Sendable, CustomStringConvertible {
  // Private, so that a further mode would break nobody's `switch`.
  private enum Name {
    case direct, portable, fallback
  }

  private let name: Name

  /// KVOKit reads the structure of key paths and classes, and calls the getters of short paths itself.
  public static var direct: RuntimeMode { RuntimeMode(name: .direct) }
  /// KVOKit reads the structure of key paths and classes, but gets values through the standard library, which is slower.
  public static var portable: RuntimeMode { RuntimeMode(name: .portable) }
  /// KVOKit only compares whole key paths. That is slower still, and an edit of a collection may be delivered as a setting.
  public static var fallback: RuntimeMode { RuntimeMode(name: .fallback) }

  /// The mode that is in use.
  public static let current: RuntimeMode = {
    // With pointer authentication, the addresses in classes and key paths are signed and cannot be compared.
    #if KVOKIT_FALLBACK || !_ptrauth(_none)
      return .fallback
    #elseif KVOKIT_PORTABLE || _runtime(_ObjC) || !os(Linux) || !(arch(x86_64) || arch(arm64))
      return RuntimeTrial.canReadLayouts() ? .portable : .fallback
    #else
      guard RuntimeTrial.canReadLayouts() else { return .fallback }
      return RuntimeTrial.canCallAccessors() ? .direct : .portable
    #endif
  }()

  /// The mode's name, such as `direct`.
  public var description: String { "\(name)" }
}
