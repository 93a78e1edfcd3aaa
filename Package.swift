// swift-tools-version: 6.2

import PackageDescription

let package: Package = Package(
  name: "KVOKit",
  // `RangeSet` and `Atomic` set these floors.
  platforms: [.macOS(.v15), .iOS(.v18), .tvOS(.v18), .watchOS(.v11), .visionOS(.v2)],
  products: [
    .library(name: "KVOKit", targets: ["KVOKit"]),
    .library(name: "KVOKitObservation", targets: ["KVOKitObservation"]),
  ],
  targets: [
    .target(name: "CKVOKit"),
    .target(name: "KVOKit", dependencies: ["CKVOKit"]),
    .target(name: "KVOKitObservation", dependencies: ["KVOKit"]),

    .testTarget(name: "KVOKitTests", dependencies: ["KVOKit"]),
    .testTarget(name: "KVOKitObservationTests", dependencies: ["KVOKitObservation"]),
  ],
  swiftLanguageModes: [.v6]
)
