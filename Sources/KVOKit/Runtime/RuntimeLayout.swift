import CKVOKit

/// Answers two questions that Swift has no API for, by reading the runtime's own data: which properties a key path passes
/// through, and whether a class overrides a getter.
///
/// This is the only file that knows those layouts. That of a key path may change with any release of Swift, so nothing
/// here may be used unless ``RuntimeMode`` says that it has passed the ``RuntimeTrial``.
enum RuntimeLayout {
  /// Names a computed or wrapped property. It is the same from whichever subclass or module a key path is written.
  struct AccessorID: Hashable {
    fileprivate let address: UnsafeRawPointer

    var bits: UInt { UInt(bitPattern: address) }

    /// An `@objc dynamic` property is named by its selector, which the properties of other classes may share.
    var isSelector: Bool {
      #if _runtime(_ObjC)
        kvo_is_selector(address)
      #else
        false
      #endif
    }
  }

  /// A step of a key path that calls a getter.
  struct Accessor {
    let id: AccessorID
    /// Where the getter lies, for `function(at:in:)`. The setter, if there is one, is at the next position.
    let getterPosition: Int
    let isSettable: Bool
    /// The address of the functions that copy and compare the arguments, if the getter takes any.
    let argumentWitnesses: UInt?
    /// The address of the type that the getter is called on, or nil at the root of the path.
    let baseType: UInt?

    /// The engine's key paths all start at an object.
    var isOnObject: Bool { baseType.flatMap(UnsafeRawPointer.init(bitPattern:)).map(isSwiftClass) ?? true }
  }

  enum Component {
    case stored(offset: Int)
    case accessor(Accessor)
    /// A requirement of a protocol, which does not say what fulfils it.
    case requirement
    /// A stored property that is reached through a getter, as a weak one is.
    case storedBehindGetter
    case optionalChain
    /// The implicit last step of an optional chain.
    case optionalWrap
    case optionalForce
  }

  private static var word: Int { MemoryLayout<Int>.size }

  // MARK: Key paths

  /// Reads the bytes of a key path's components, and nothing beyond them.
  private struct Cursor {
    let object: UnsafeRawPointer
    var offset: Int
    let end: Int

    @inline(__always)
    mutating func read<Number: FixedWidthInteger & BitwiseCopyable>(_: Number.Type) -> Number? {
      let size: Int = MemoryLayout<Number>.size
      let start: Int = (offset &+ size &- 1) & -size
      guard start &+ size <= end else { return nil }
      offset = start &+ size
      return object.load(fromByteOffset: start, as: Number.self)
    }

    @inline(__always)
    mutating func skip(bytes count: UInt) -> Bool {
      guard count <= end &- offset else { return false }
      offset &+= Int(count)
      return true
    }
  }

  /// The bits in the header of a component that calls a getter.
  private enum AccessorFlag {
    static var mutating: UInt32 { 0x80_0000 }
    static var settable: UInt32 { 0x40_0000 }
    static var namedByField: UInt32 { 0x20_0000 }
    static var namedByTableSlot: UInt32 { 0x10_0000 }
    static var hasArguments: UInt32 { 0x08_0000 }
    static var hasExternalArguments: UInt32 { 0x10 }
    static var all: UInt32 {
      mutating | settable | namedByField | namedByTableSlot | hasArguments | hasExternalArguments
    }
  }

  @inline(__always)
  static func function(at position: Int, in keyPath: Unmanaged<AnyKeyPath>) -> UnsafeRawPointer {
    keyPath.toOpaque().load(fromByteOffset: position &* word, as: UnsafeRawPointer.self)
  }

  /// The number of bytes that the components take up, or nil if their header has a flag that is unknown here.
  ///
  /// That header follows the object's own and one pointer, and is padded to a word.
  @inline(__always)
  static func componentBytes(of keyPath: AnyKeyPath) -> Int? {
    defer { _fixLifetime(keyPath) }
    let header: UInt32 = Unmanaged.passUnretained(keyPath).toOpaque().load(fromByteOffset: 3 * word, as: UInt32.self)
    return header & 0x1F00_0000 == 0 ? Int(header & 0xFF_FFFF) : nil
  }

  /// Visits the components of a key path in order. It follows no pointer that it finds there.
  ///
  /// - Returns: Whether every component was of a known form, and the last one ended exactly where the key path does. If
  ///   not, the caller must disregard the components that it was given.
  @inline(__always)
  static func forEachComponent(of keyPath: AnyKeyPath, _ visit: (Component) -> Void) -> Bool {
    defer { _fixLifetime(keyPath) }
    guard let size: Int = componentBytes(of: keyPath) else { return false }
    if size == 0 { return true }
    var cursor = Cursor(object: Unmanaged.passUnretained(keyPath).toOpaque(), offset: 4 * word, end: 4 * word + size)
    var baseType: UInt?
    while let component: Component = readComponent(at: &cursor, on: baseType) {
      visit(component)
      if cursor.offset == cursor.end { return true }
      // The type of the value so far stands between two components.
      guard let type: UInt = cursor.read(UInt.self), type != 0, type.isMultiple(of: UInt(word)) else { break }
      baseType = type
    }
    return false
  }

  @inline(__always)
  private static func readComponent(at cursor: inout Cursor, on baseType: UInt?) -> Component? {
    guard let header: UInt32 = cursor.read(UInt32.self) else { return nil }
    let payload: UInt32 = header & 0xFF_FFFF
    switch (header >> 24 & 0x7F, payload) {
    case (1, _), (3, _):  // A stored property of a struct or a class, whose offset may be too large for the header.
      let offset: UInt32 = payload & 0x7F_FFFF
      if offset == 0x7F_FFFF { return cursor.read(UInt32.self).map { .stored(offset: Int(truncatingIfNeeded: $0)) } }
      return offset <= 0x7F_FFFC ? .stored(offset: Int(offset)) : nil
    case (2, _): return readAccessor(at: &cursor, flags: payload, on: baseType)
    case (4, 0): return .optionalChain
    case (4, 1): return .optionalWrap
    case (4, 2): return .optionalForce
    default: return nil
    }
  }

  /// Reads an identifier, a getter, perhaps a setter, and perhaps arguments.
  @inline(__always)
  private static func readAccessor(at cursor: inout Cursor, flags: UInt32, on baseType: UInt?) -> Component? {
    guard flags & ~AccessorFlag.all == 0, let identifier: UInt = cursor.read(UInt.self) else { return nil }
    let (getterPosition, isSettable): (Int, Bool) = (cursor.offset / word, flags & AccessorFlag.settable != 0)
    guard cursor.skip(bytes: UInt(isSettable ? 2 * word : word)) else { return nil }

    var witnesses: UInt?
    if flags & AccessorFlag.hasArguments != 0 {
      guard let sizeWord: UInt = cursor.read(UInt.self), let address: UInt = cursor.read(UInt.self),
        cursor.skip(bytes: flags & AccessorFlag.hasExternalArguments != 0 ? UInt(word) : 0),
        cursor.skip(bytes: argumentBytes(sizeWord))
      else { return nil }
      witnesses = address
    }

    if flags & AccessorFlag.namedByTableSlot != 0 { return .requirement }
    if flags & AccessorFlag.namedByField != 0 { return .storedBehindGetter }
    guard let address = UnsafeRawPointer(bitPattern: identifier) else { return nil }
    return .accessor(
      Accessor(
        id: AccessorID(address: address), getterPosition: getterPosition, isSettable: isSettable,
        argumentWitnesses: witnesses, baseType: baseType))
  }

  /// Since Swift 6.3, the top bits of the arguments' size give their alignment, and the bits below those give the words
  /// of padding before them. Each of the two takes one bit of a 64-bit word, and two bits of a 32-bit word.
  @inline(__always)
  private static func argumentBytes(_ sizeWord: UInt) -> UInt {
    let fieldWidth: Int = word == 8 ? 1 : 2
    let paddingWords: UInt = (sizeWord << fieldWidth) >> (UInt.bitWidth - fieldWidth)
    return sizeWord & (UInt.max >> (2 * fieldWidth)) + paddingWords * UInt(word)
  }

  // MARK: Classes

  /// The fixed part of a Swift class's metadata.
  struct ClassHeader {
    fileprivate let metadata: UnsafeRawPointer
    let instanceSize: Int
    /// The size of the part of the metadata that holds the addresses of the methods.
    fileprivate let size: Int
    fileprivate let descriptor: UInt

    /// Nil for a class that was not defined in Swift.
    init?(_ type: AnyClass) {
      metadata = unsafeBitCast(type, to: UnsafeRawPointer.self)
      guard isSwiftClass(metadata) else { return nil }
      #if _runtime(_ObjC)
        let fields: UnsafeRawPointer = metadata + 5 * word
      #else
        let fields: UnsafeRawPointer = metadata + 2 * word
      #endif
      func number(at offset: Int) -> Int { Int(fields.load(fromByteOffset: offset, as: Int32.self)) }
      (instanceSize, size) = (number(at: 8), number(at: 16) &- number(at: 20))
      descriptor = fields.load(fromByteOffset: 24, as: UInt.self)
    }

    /// A property that can be overridden is identified by its 8-byte entry in a table that follows the class descriptor and
    /// its generic signature. A final one is identified by its code, which lies elsewhere.
    fileprivate func listsOverridable(_ accessor: AccessorID) -> Bool {
      let signatureAllowance: Int = 4096
      return accessor.bits &- descriptor < signatureAllowance + size / word * 8
    }

    fileprivate func slot(at offset: Int) -> UInt {
      metadata.load(fromByteOffset: offset, as: UInt.self)
    }
  }

  /// The metadata of a Swift class begins with a zero, or with a pointer where there is Objective-C. That of any other
  /// type begins with a small number.
  private static func isSwiftClass(_ metadata: UnsafeRawPointer) -> Bool {
    !(1...0x7FF).contains(metadata.load(as: UInt.self))
  }

  /// False if a property that `type` declares or inherits is final.
  static func canBeOverridden(_ accessor: AccessorID, in type: AnyClass) -> Bool {
    accessor.isSelector
      || sequence(first: type, next: _getSuperclass).contains { ClassHeader($0)?.listsOverridable(accessor) == true }
  }

  /// Whether `subclass` may have another getter for a property than `base`, which declares it.
  static func isOverridden(_ accessor: AccessorID, of base: AnyClass, in subclass: AnyClass) -> Bool {
    guard let base = ClassHeader(base), let subclass = ClassHeader(subclass), base.size > 0, base.size <= subclass.size
    else { return true }

    guard base.listsOverridable(accessor) else { return false }
    let relativePointer: UnsafeRawPointer = accessor.address + 4
    let getter = UInt(bitPattern: relativePointer + Int(relativePointer.loadUnaligned(as: Int32.self)))

    // The optimiser may merge equal functions, so look at every slot that holds this one.
    var isInherited: Bool = false
    for offset in stride(from: 0, to: base.size, by: word) where base.slot(at: offset) == getter {
      isInherited = subclass.slot(at: offset) == getter
      if !isInherited { break }
    }
    return !isInherited
  }
}
