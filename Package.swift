// swift-tools-version: 6.2

import PackageDescription

let package: Package = Package(
  name: "KVOKit",
  // `RangeSet` and `Atomic` set these floors.
  platforms: [.macOS(.v15), .iOS(.v18), .tvOS(.v18), .watchOS(.v11), .visionOS(.v2)],
  products: [
    .library(name: "KVOKit", targets: ["KVOKit"]),
    .library(name: "KVOKitClassic", targets: ["KVOKitClassic"]),
    .library(name: "KVOKitObservation", targets: ["KVOKitObservation"]),
    .executable(name: "config-watch", targets: ["ConfigWatch"]),
  ],
  targets: [
    .target(
      name: "CKVOKit",
      linkerSettings: [
        .linkedLibrary("objc", .when(platforms: [.macOS, .macCatalyst, .iOS, .tvOS, .watchOS, .visionOS]))
      ]),
    .target(name: "KVOKit", dependencies: ["CKVOKit"]),
    .target(name: "KVOKitClassic", dependencies: ["KVOKit"]),
    .target(name: "KVOKitObservation", dependencies: ["KVOKit"]),

    .executableTarget(name: "ticket-office", dependencies: ["KVOKit"], path: "Examples/TicketOffice"),
    .executableTarget(
      name: "ConfigWatch", dependencies: ["KVOKitClassic"], path: "Examples/ConfigWatch", exclude: ["sample.json"]),
    .executableTarget(name: "outline-example", dependencies: ["KVOKit"], path: "Examples/Outline"),
    .executableTarget(name: "controller-example", dependencies: ["KVOKit"], path: "Examples/Controller"),
    .executableTarget(name: "bindings-example", dependencies: ["KVOKit"], path: "Examples/Bindings"),
    .executableTarget(name: "subject-example", dependencies: ["KVOKit"], path: "Examples/Subject"),
    .executableTarget(name: "hub-example", dependencies: ["KVOKit"], path: "Examples/Hub"),

    .testTarget(name: "KVOKitTests", dependencies: ["KVOKit"]),
    .testTarget(name: "KVOKitClassicTests", dependencies: ["KVOKitClassic"]),
    .testTarget(name: "KVOKitObservationTests", dependencies: ["KVOKitObservation"]),
    .testTarget(name: "ConfigWatchTests", dependencies: ["ConfigWatch"]),
  ],
  swiftLanguageModes: [.v6]
)
