// swift-tools-version: 6.3

import PackageDescription

let package: Package = Package(
  name: "Benchmarks",
  dependencies: [.package(name: "KVOKit", path: "..")],
  targets: [
    .target(name: "CMeasure"),
    .target(name: "Harness", dependencies: ["CMeasure"]),
    .executableTarget(
      name: "benchmark",
      dependencies: [
        "Harness",
        .product(name: "KVOKit", package: "KVOKit"),
        .product(name: "KVOKitClassic", package: "KVOKit"),
        .product(name: "KVOKitObservation", package: "KVOKit"),
      ]),
  ],
  swiftLanguageModes: [.v6]
)
