#if Macros
  import KVOKitMacros
  import Testing

  @KeyValueObservable
  private final class Extended {
    let id: Int, kind: String
    var level = 0 { didSet {} }
    var note: String? { didSet {} }
    var `default` = 0 { didSet {} }
    @Unobserved lazy var late = 0
    #if DEBUG || !DEBUG
      var present = 0
    #else
      var absent = 0
    #endif
  }

  extension Extended: Codable {}

  private protocol Stored: Codable {}

  @KeyValueObservable
  private class Indirect: Stored {
    var level = 0 { didSet {} }
  }

  @KeyValueObservable
  private final class ByHand: Indirect {
    var depth = 0 { didSet { depth = -1 } }

    private enum CodingKeys: CodingKey { case depth }

    required init(from decoder: any Decoder) throws {
      try super.init(from: decoder)
      depth = try decoder.container(keyedBy: CodingKeys.self).decode(Int.self, forKey: .depth)
    }

    override func encode(to encoder: any Encoder) throws {
      try super.encode(to: encoder)
      var container = encoder.container(keyedBy: CodingKeys.self)
      try container.encode(depth, forKey: .depth)
    }
  }

  @KeyValueObservable
  private final class HalfByHand: Codable {
    var level = 0 { didSet {} }

    func encode(to encoder: any Encoder) throws {
      var container = encoder.container(keyedBy: CodingKeys.self)
      try container.encode(level, forKey: .level)
    }
  }

  @KeyValueObservable
  private final class Renamed: Codable {
    var title = ""
    var level = 0 { didSet {} }
    var omitted = 7 { didSet {} }

    private enum CodingKeys: String, CodingKey {
      case title = "name"
      case _level = "rank"
    }
  }

  struct CodableFormTests {
    private func expectRoundTrip<Model: Codable>(_: Model.Type, _ text: String) throws {
      #expect(try json(Model.decoded(from: text)) == text)
    }

    @Test func aConformanceInAnExtensionHasThePlainKeys() throws {
      try expectRoundTrip(Extended.self, #"{"default":4,"id":1,"kind":"k","level":2,"present":3}"#)
      try expectRoundTrip(Extended.self, #"{"default":4,"id":1,"kind":"k","level":2,"note":"n","present":3}"#)
    }

    @Test func soHasOneThroughAnotherProtocol() throws {
      try expectRoundTrip(Indirect.self, #"{"level":2}"#)
    }

    @Test func codingByHandUsesThePropertiesOwnNames() throws {
      try expectRoundTrip(ByHand.self, #"{"depth":3,"level":2}"#)
      try expectRoundTrip(HalfByHand.self, #"{"level":2}"#)
    }

    @Test func theClassesOwnKeysAreKept() throws {
      try expectRoundTrip(Renamed.self, #"{"name":"n","rank":2}"#)
      #expect(try Renamed.decoded(from: #"{"name":"n","rank":2}"#).omitted == 7)
    }
  }
#endif
