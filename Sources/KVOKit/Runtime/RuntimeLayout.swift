/// Answers two questions that Swift has no API for, by reading the layouts that its ABI documents describe: which
/// properties a key path passes through, and whether a class overrides a getter.
///
/// This is the only file that knows those layouts. It tries itself on classes of its own first; if a runtime fails that
/// trial, callers compare whole key paths instead, which costs speed but not correctness.
enum RuntimeLayout {
  /// Names a computed or wrapped property. It is the same from whichever subclass or module a key path is written.
  struct AccessorID: Hashable {
    fileprivate let address: UnsafeRawPointer
  }

  /// The address of the functions that copy and compare a component's arguments.
  typealias ArgumentKind = UInt

  enum Component {
    /// The getter is given as a position for `function(at:in:)`, and a setter, if any, is at the next. It is nil if it takes
    /// arguments, as a subscript's or a generic class's may.
    case accessor(AccessorID, getter: Int?, isOnObject: Bool, arguments: ArgumentKind?)
    /// A requirement of a protocol, which does not say what fulfils it.
    case requirement
    case optionalChain
    /// The implicit last step of an optional chain.
    case optionalWrap
    case other
  }

  static let isUnderstood: Bool = passesTrial()

  /// The kind of the arguments that a property, rather than a subscript, has in generic code. They are only types.
  static let genericArguments: ArgumentKind? = {
    var kind: ArgumentKind?
    forEachComponent(of: TrialGeneric<Int>.keyPath) { if case .accessor(_, _, _, let found) = $0 { kind = found } }
    return kind
  }()

  private static var word: Int { MemoryLayout<Int>.size }

  @inline(__always)
  static func function(at position: Int, in keyPath: Unmanaged<AnyKeyPath>) -> UnsafeRawPointer {
    keyPath.toOpaque().load(fromByteOffset: position &* word, as: UnsafeRawPointer.self)
  }

  /// Visits the components of a key path in order.
  @inline(__always)
  static func forEachComponent(of keyPath: AnyKeyPath, _ visit: (Component) -> Void) {
    defer { _fixLifetime(keyPath) }
    // The buffer follows the object header and one pointer. It starts with its own size, padded to a word.
    let object = UnsafeRawPointer(Unmanaged.passUnretained(keyPath).toOpaque())
    let buffer: UnsafeRawPointer = object + 3 * word
    var cursor: UnsafeRawPointer = buffer + word
    let end: UnsafeRawPointer = cursor + Int(buffer.load(as: UInt32.self) & 0xFF_FFFF)
    // The engine's key paths all start at an object.
    var isOnObject: Bool = true

    while cursor < end {
      let header: UInt32 = cursor.load(as: UInt32.self)
      let payload: UInt32 = header & 0xFF_FFFF
      cursor += 4
      switch header >> 24 & 0x7F {
      case 1, 3:  // A stored property of a struct or a class, whose offset may be too large for the header.
        if payload & 0x7F_FFFF == 0x7F_FFFF { cursor += 4 }
        visit(.other)
      case 2:  // An identifier, a getter, perhaps a setter, perhaps arguments.
        cursor = cursor.alignedUp(for: Int.self)
        let identifier: UnsafeRawPointer? = cursor.load(as: UnsafeRawPointer?.self)
        let isSettable: Bool = payload & 0x40_0000 != 0
        let isIdentifiedByOffset: Bool = payload & 0x30_0000 != 0
        let hasArguments: Bool = payload & 0x08_0000 != 0
        let getter: Int = (cursor - object) / word + 1
        cursor += (isSettable ? 3 : 2) * word
        let arguments: ArgumentKind? = hasArguments ? cursor.load(fromByteOffset: word, as: UInt.self) : nil
        if hasArguments {
          let hasExternalSize: Bool = payload & 0x10 != 0
          cursor += cursor.load(as: Int.self) + (hasExternalSize ? 3 : 2) * word
        }
        if let identifier, !isIdentifiedByOffset {
          visit(
            .accessor(
              AccessorID(address: identifier), getter: hasArguments ? nil : getter, isOnObject: isOnObject,
              arguments: arguments))
        } else {
          visit(payload & 0x10_0000 != 0 ? .requirement : .other)
        }
      case 4:
        visit(payload == 0 ? .optionalChain : payload == 1 ? .optionalWrap : .other)
      default:
        return visit(.other)
      }
      // The type of the value so far stands between two components. That of a Swift class begins with a zero, or with
      // a pointer where there is Objective-C.
      cursor = cursor.alignedUp(for: Int.self)
      guard cursor < end else { return }
      isOnObject = !(1...0x7FF).contains(cursor.load(as: UnsafePointer<UInt>.self).pointee)
      cursor += word
    }
  }

  /// Whether `subclass` may have another getter for a property than `base`, which declares it.
  static func isOverridden(_ accessor: AccessorID, of base: AnyClass, in subclass: AnyClass) -> Bool {
    let baseMetadata = unsafeBitCast(base, to: UnsafeRawPointer.self)
    let subclassMetadata = unsafeBitCast(subclass, to: UnsafeRawPointer.self)
    #if _runtime(_ObjC)
      let fields: UnsafeRawPointer = baseMetadata + 5 * word
    #else
      let fields: UnsafeRawPointer = baseMetadata + 2 * word
    #endif
    let size = Int(fields.load(fromByteOffset: 16, as: UInt32.self) - fields.load(fromByteOffset: 20, as: UInt32.self))
    let classDescriptor: UnsafeRawPointer = fields.load(fromByteOffset: 24, as: UnsafeRawPointer.self)

    // A property that can be overridden is identified by its 8-byte entry in a table that follows the class descriptor
    // and its generic signature. A final one is identified by its code, which lies elsewhere.
    let signatureAllowance: Int = 4096
    guard (0..<signatureAllowance + size / word * 8).contains(accessor.address - classDescriptor) else { return false }
    let relativePointer: UnsafeRawPointer = accessor.address + 4
    let getter: UnsafeRawPointer = relativePointer + Int(relativePointer.loadUnaligned(as: Int32.self))

    // The optimiser may merge equal functions, so look at every slot that holds this one.
    var isInherited: Bool = false
    for offset in stride(from: 0, to: size, by: word)
    where baseMetadata.load(fromByteOffset: offset, as: UnsafeRawPointer?.self) == getter {
      isInherited = subclassMetadata.load(fromByteOffset: offset, as: UnsafeRawPointer?.self) == getter
      if !isInherited { break }
    }
    return !isInherited
  }

  private static func passesTrial() -> Bool {
    func accessors(of keyPath: AnyKeyPath) -> [AccessorID] {
      var found: [AccessorID] = []
      forEachComponent(of: keyPath) { if case .accessor(let id, _, _, _) = $0 { found.append(id) } }
      return found
    }
    let both: [AccessorID] = accessors(of: \TrialBase.overridden?.inherited)
    return both.count == 2 && both[0] != both[1]
      && accessors(of: \TrialSubclass.inherited) == [both[1]]
      && isOverridden(both[0], of: TrialBase.self, in: TrialSubclass.self)
      && !isOverridden(both[1], of: TrialBase.self, in: TrialSubclass.self)
  }
}

// Visible to the linker, so that the optimiser neither finalises these classes nor strips their methods.
@usableFromInline
class TrialBase {
  @usableFromInline var inherited: Int { 1 }
  @usableFromInline var overridden: TrialBase? { nil }
}

@usableFromInline
class TrialSubclass: TrialBase {
  @usableFromInline override var overridden: TrialBase? { self }
}

private final class TrialGeneric<Value> {
  var value: Value? { nil }

  /// Not optimised, since a specialised key path would have no arguments.
  static var keyPath: AnyKeyPath {
    @inline(never) @_optimize(none) @_semantics("optimize.sil.specialize.generic.never") get { \TrialGeneric.value }
  }
}
