// swift-tools-version: 6.3

import PackageDescription

// Only with the toolchain's own swift-syntax, so that the benchmark never fetches anything.
let hasMacros: Bool = Context.environment["KVOKIT_SWIFT_SYNTAX"]?.isEmpty == false

let package: Package = Package(
  name: "Benchmarks",
  dependencies: [.package(name: "KVOKit", path: "..", traits: hasMacros ? ["Macros"] : [.defaults])],
  targets: [
    .target(name: "CMeasure"),
    .target(name: "Harness", dependencies: ["CMeasure"]),
    .target(name: "ModelModule", dependencies: [.product(name: "KVOKit", package: "KVOKit")]),
    .executableTarget(
      name: "benchmark",
      dependencies: [
        "Harness", "ModelModule",
        .product(name: "KVOKit", package: "KVOKit"),
        .product(name: "KVOKitClassic", package: "KVOKit"),
        .product(name: "KVOKitObservation", package: "KVOKit"),
        .product(name: "KVOKitArchiving", package: "KVOKit"),
        .product(name: "KVOKitMacros", package: "KVOKit"),
      ],
      swiftSettings: hasMacros ? [.define("MACROS")] : []),
  ],
  swiftLanguageModes: [.v6]
)
