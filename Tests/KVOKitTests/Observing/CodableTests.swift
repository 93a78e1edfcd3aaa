import Foundation
import KVOKit
import Testing

private final class Tag: Codable {
  var label: String = "tag"
}

private final class Wrapped: KeyValueObservable, Codable {
  @Observed var name: String = "Ada"
  @Observed var nickname: String?
  @Observed var site: URL? = URL(string: "https://example.com/a")
  @Observed var born: Date = Date(timeIntervalSince1970: 86_400)
  @ObservedManually var photo: Data = Data([1, 2])
  @ObservedManually var height: Double?
  @ObservedAtomic var scores: [String: Int] = ["chess_rank": 3]
  @ObservedAtomic var rank: Int?
  @ObservedWeak var tag: Tag?
}

private final class PlainTwin: Codable {
  var name: String = "Ada"
  var nickname: String?
  var site: URL? = URL(string: "https://example.com/a")
  var born: Date = Date(timeIntervalSince1970: 86_400)
  var photo: Data = Data([1, 2])
  var height: Double?
  var scores: [String: Int] = ["chess_rank": 3]
  var rank: Int?
  weak var tag: Tag?
}

private class Profile: KeyValueObservable, Decodable {
  @Observed var name: String
  @ObservedAtomic var visits: Int

  init() {
    name = "Ada"
    visits = 1
  }
}

/// Observes itself from the first moment at which Swift allows it.
private final class SelfObservingProfile: Profile {
  private(set) var transcripts: [Transcript] = []

  override init() {
    super.init()
    startObserving()
  }

  required init(from decoder: any Decoder) throws {
    try super.init(from: decoder)
    startObserving()
  }

  private func startObserving() {
    let options: ObservingOptions = [.initial, .old, .new]
    transcripts = [Transcript(self, \.name, options), Transcript(self, \.visits, options)]
  }
}

private final class LateProfile: KeyValueObservable, Decodable {
  @Observed var name: String = "Ada"
  private(set) var transcript: Transcript?

  init(from decoder: any Decoder) throws {
    transcript = Transcript(self, \.name)
    name = try decoder.singleValueContainer().decode(String.self)
  }
}

struct CodableTests {
  private func json(_ value: some Encodable) throws -> String {
    let encoder = JSONEncoder()
    (encoder.outputFormatting, encoder.dateEncodingStrategy) = ([.sortedKeys, .withoutEscapingSlashes], .iso8601)
    return String(decoding: try encoder.encode(value), as: UTF8.self)
  }

  @Test func theStoredFormIsThatOfThePlainTwin() throws {
    let (wrapped, plain, tag) = (Wrapped(), PlainTwin(), Tag())
    #expect(
      try json(wrapped)
        == #"{"born":"1970-01-02T00:00:00Z","name":"Ada","photo":"AQI=","scores":{"chess_rank":3},"site":"https://example.com/a"}"#
    )
    (wrapped.nickname, wrapped.height, wrapped.rank, wrapped.tag) = ("A", 1.5, 2, tag)
    (plain.nickname, plain.height, plain.rank, plain.tag) = ("A", 1.5, 2, tag)
    #expect(try json(wrapped) == json(plain))
    extendLifetime(tag)
  }

  @Test func propertyListsRoundTripBetweenTheTwins() throws {
    let wrapped: Wrapped = try PropertyListDecoder().decode(
      Wrapped.self, from: PropertyListEncoder().encode(PlainTwin()))
    let plain: PlainTwin = try PropertyListDecoder().decode(PlainTwin.self, from: PropertyListEncoder().encode(wrapped))
    #expect(try json(plain) == json(PlainTwin()))
  }

  @Test func missingAndNullOptionalsDecodeAsNilButAMissingValueFails() throws {
    let text: String = #"{"name":"Bea","born":0,"photo":"","scores":{},"rank":null}"#
    let wrapped: Wrapped = try JSONDecoder().decode(Wrapped.self, from: Data(text.utf8))
    #expect(wrapped.name == "Bea" && wrapped.site == nil && wrapped.rank == nil && wrapped.height == nil)
    #expect(throws: DecodingError.self) { try JSONDecoder().decode(Wrapped.self, from: Data("{}".utf8)) }
  }

  /// The batch would keep back any change that was made before the observer could attach, and deliver it afterwards.
  @Test func initialisingAndDecodingNotifyNobody() throws {
    let profiles: [SelfObservingProfile] = try withBatchedChanges {
      [
        SelfObservingProfile(),
        try JSONDecoder().decode(SelfObservingProfile.self, from: Data(#"{"name":"Ada","visits":1}"#.utf8)),
      ]
    }
    for profile in profiles {
      #expect(profile.transcripts.map { $0.take() } == [["initial _→Ada"], ["initial _→1"]])
      (profile.name, profile.visits) = ("Bea", 2)
      #expect(profile.transcripts.map { $0.take() } == [["Ada→Bea"], ["1→2"]])
    }
  }

  @Test func decodingByAssignmentAfterAnObserverHasAttachedIsAnOrdinaryWrite() throws {
    let profile: LateProfile = try JSONDecoder().decode(LateProfile.self, from: Data(#""Bea""#.utf8))
    #expect(profile.transcript?.take() == ["Ada→Bea"])
  }
}
