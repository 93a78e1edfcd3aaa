import ConfigWatch
import Foundation
import Testing

private let clean: String = """
  {
    "name": "Café",
    "debug": true,
    "server": {"port": 8443, "timeout": 2.5}
  }
  """

private let cleanListing: [String] = [
  "name: \"Café\"", "debug: true", "logLevel: info", "features: []", "limits: {}", "server.host: \"localhost\"",
  "server.port: 8443", "server.timeout: 2.5", "database.path: null", "database.poolSize: 4",
]

@Suite struct LoadingTests {
  @Test(
    arguments: [String.Encoding.utf8, .utf16LittleEndian, .utf16BigEndian, .utf32LittleEndian, .utf32BigEndian],
    ["", "\u{FEFF}"])
  func everyUnicodeEncodingLoadsAlike(encoding: String.Encoding, mark: String) throws {
    let contents: Data = try #require((mark + clean.replacing("\n", with: "\r\n")).data(using: encoding))
    #expect(try LiveSettings(contents: contents).listing() == cleanListing)
  }

  /// "Привет" in Windows-1251, and "Café" in Windows-1252. Nothing in the bytes says which encoding is meant.
  @Test(arguments: [[0xCF, 0xF0, 0xE8, 0xE2, 0xE5, 0xF2], [0x43, 0x61, 0x66, 0xE9]] as [[UInt8]])
  func anyOtherEncodingIsRefusedWithTheRemedy(name: [UInt8]) throws {
    let contents: Data = Data([Array(#"{"name": ""#.utf8), name, Array(#""}"#.utf8)].joined())
    let error: any Error = try #require(throws: (any Error).self) { try LiveSettings(contents: contents) }
    #expect("\(error)".hasPrefix("the text is not UTF-8") && "\(error)".hasSuffix("Save it as UTF-8."))
  }

  @Test func quotedNumbersAndNullsLoadAsTheCleanFileDoes() throws {
    let text: String = """
      {"name": "Cafe\u{301}", "debug": "Yes", "logLevel": " INFO ", "database": null,
       "server": {"host": null, "port": " 8443", "timeout": "2.5"}}
      """
    let listing: [String] = try LiveSettings(contents: Data(text.utf8)).listing()
    #expect(listing.map { Array($0.utf8) } == cleanListing.map { Array($0.utf8) })
  }

  @Test func reloadingReportsWhatDiffersAndRestoresDefaults() throws {
    let settings = try LiveSettings(contents: Data(clean.utf8))
    var lines: [String] = []
    try settings.reportChanges { lines.append($0) }
    try settings.load(Data(#"{"name": "Café", "limits": {"a": 1}, "server": {"port": 80, "timeout": 2.5}}"#.utf8))
    #expect(lines == ["debug: true → false", "limits: {} → {\"a\": 1}", "server.port: 8443 → 80"])
  }

  @Test(arguments: [
    ("", "empty"), ("{\"name\": \"x\", \"deb", "end of file"), ("{\n\"name\" \"x\"}", "line 2"), ("[]", "object"),
    ("\u{FEFF}{\n\"name\" 1}", #"line 2, at "1}""#),
    (#"{"name": "x", "server": {"port": 70000}}"#, "70000"), (#"{"name": "x", "sever": {}}"#, "\"server\""),
    (#"{"logLevel": "loud"}"#, "\"warning\""),
  ])
  func aBrokenFileNamesTheCauseAndChangesNothing(text: String, cause: String) throws {
    let settings = try LiveSettings(contents: Data(clean.utf8))
    try settings.reportChanges { Issue.record("Reported \($0)") }
    let error: any Error = try #require(throws: (any Error).self) { try settings.load(Data(text.utf8)) }
    #expect("\(error)".contains(cause))
    #expect(try settings.listing() == cleanListing)
  }
}

@Suite struct PollingTests {
  @Test func savesRenamesAndRemovalsAreEachNoticedOnceTheyHaveSettled() throws {
    let file: URL = FileManager.default.temporaryDirectory.appendingPathComponent(UUID().uuidString)
    try Data("first".utf8).write(to: file)
    var poller = FilePoller(path: file.path)
    func poll(times: Int) -> [Bool] { (0..<times).map { _ in poller.poll() } }
    #expect(poll(times: 2) == [false, false])

    try Data("sec".utf8).write(to: file)
    #expect(poll(times: 1) == [false])
    try Data("second".utf8).write(to: file)
    #expect(poll(times: 3) == [false, true, false])
    #expect(poller.current == .contents(Data("second".utf8)))

    try Data("third".utf8).write(to: file, options: .atomic)
    #expect(poll(times: 3) == [false, true, false])
    #expect(poller.current == .contents(Data("third".utf8)))

    try FileManager.default.removeItem(at: file)
    #expect(poll(times: 3) == [false, true, false])
    #expect(throws: (any Error).self) { try poller.current.contents() }
  }
}
