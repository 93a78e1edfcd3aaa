@_exported import KVOKit

#if Macros
  /// Makes a class observable, as if it conformed to `KeyValueObservable` and each stored `var` had a wrapper.
  ///
  /// ```swift
  /// @KeyValueObservable
  /// final class Volume {
  ///   var level = 0 { didSet { level = min(level, 10) } }
  /// }
  /// ```
  ///
  /// A `willSet` or `didSet` is part of its write: observers hear the result once, and undo takes it back in one step.
  /// A property that has a wrapper already, or that is ``Unobserved()``, stays as it is.
  ///
  /// - Parameter keys: Whether to write the table of string keys as well. The class must then inherit from `KVObject`
  ///   or conform to `KeyValueCoding`, which are in `KVOKitClassic`.
  @attached(memberAttribute)
  @attached(member, conformances: Encodable, Decodable, _CodedByKVOKit, names: named(CodingKeys), named(keys))
  @attached(extension, conformances: KeyValueObservable, names: named(_Tracking))
  public macro KeyValueObservable(keys: Bool = false) =
    #externalMacro(module: "KVOKitMacrosPlugin", type: "KeyValueObservableMacro")

  /// Leaves a property of a ``KeyValueObservable(keys:)`` class a plain one, which observers and undo do not see.
  @attached(peer)
  public macro Unobserved() = #externalMacro(module: "KVOKitMacrosPlugin", type: "UnobservedMacro")

  /// Not API. Gives a `weak` property the storage and the accessors that `@ObservedWeak` would.
  @attached(peer, names: prefixed(_))
  @attached(accessor, names: named(init), named(get), named(set), named(_modify))
  public macro _ObservedWeakly() = #externalMacro(module: "KVOKitMacrosPlugin", type: "AccessorsMacro")

  /// Not API. Gives a property a wrapper's storage, and makes one batch of its `willSet`, its store and its `didSet`.
  @attached(peer, names: prefixed(_), prefixed(__))
  @attached(accessor, names: named(get), named(set))
  public macro _ObservedWithObservers() = #externalMacro(module: "KVOKitMacrosPlugin", type: "BatchedSetterMacro")

  /// Not API. Routes a property to the wrapper that is stored under the given name.
  @attached(accessor, names: named(init), named(get), named(set), named(_modify))
  public macro _ObservedAccessors(storage: String, isWeak: Bool) =
    #externalMacro(module: "KVOKitMacrosPlugin", type: "AccessorsMacro")

  /// Not API. Keeps an initialiser or a `deinit` from running the `willSet` and `didSet` of the named properties.
  @attached(body)
  public macro _DirectAccess(_ names: String...) =
    #externalMacro(module: "KVOKitMacrosPlugin", type: "DirectAccessMacro")
#else
  /// Stands in for the macro, so that using it without the package trait gives an error that says what to do.
  @available(*, unavailable, message: "add traits: [\"Macros\"] to your package's dependency on KVOKit")
  @globalActor public actor KeyValueObservable {
    /// Unavailable.
    public static var shared: KeyValueObservable { fatalError() }
  }
#endif
