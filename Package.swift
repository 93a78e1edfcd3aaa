// swift-tools-version: 6.2

import CompilerPluginSupport
import PackageDescription

let withMacros: TargetDependencyCondition? = .when(traits: ["Macros"])

// To build the macro without fetching swift-syntax, set this variable to the toolchain's lib/swift/host folder.
let toolchainSyntax: String? = Context.environment["KVOKIT_SWIFT_SYNTAX"].flatMap { $0.isEmpty ? nil : $0 }

let plugin: Target =
  if let folder: String = toolchainSyntax {
    .macro(
      name: "KVOKitMacrosPlugin", swiftSettings: [.define("TOOLCHAIN_SYNTAX"), .unsafeFlags(["-I", folder])],
      linkerSettings: [.unsafeFlags(["-L", folder, "-Xlinker", "-rpath", "-Xlinker", folder])])
  } else {
    .macro(
      name: "KVOKitMacrosPlugin",
      dependencies: [
        "SwiftCompilerPlugin", "SwiftDiagnostics", "SwiftSyntax", "SwiftSyntaxBuilder", "SwiftSyntaxMacros",
      ]
      .map { .product(name: $0, package: "swift-syntax", condition: withMacros) })
  }

let package: Package = Package(
  name: "KVOKit",
  // `RangeSet` and `Atomic` set these floors.
  platforms: [.macOS(.v15), .iOS(.v18), .tvOS(.v18), .watchOS(.v11), .visionOS(.v2)],
  products: [
    .library(name: "KVOKit", targets: ["KVOKit"]),
    .library(name: "KVOKitClassic", targets: ["KVOKitClassic"]),
    .library(name: "KVOKitObservation", targets: ["KVOKitObservation"]),
    .library(name: "KVOKitArchiving", targets: ["KVOKitArchiving"]),
    .library(name: "KVOKitMacros", targets: ["KVOKitMacros"]),
    .executable(name: "config-watch", targets: ["ConfigWatch"]),
  ],
  traits: [.trait(name: "Macros", description: "Builds @KeyValueObservable, which needs swift-syntax.")],
  // Only the trait fetches this. Commit no Package.resolved: one that pins it makes every client fetch it.
  dependencies: toolchainSyntax == nil
    ? [.package(url: "https://github.com/swiftlang/swift-syntax", "602.0.0"..<"700.0.0")] : [],
  targets: [
    .target(
      name: "CKVOKit",
      linkerSettings: [
        .linkedLibrary("objc", .when(platforms: [.macOS, .macCatalyst, .iOS, .tvOS, .watchOS, .visionOS]))
      ]),
    .target(name: "KVOKit", dependencies: ["CKVOKit"]),
    .target(name: "KVOKitClassic", dependencies: ["KVOKit"]),
    .target(name: "KVOKitObservation", dependencies: ["KVOKit"]),
    .target(name: "KVOKitArchiving", dependencies: ["KVOKit"]),
    .target(
      name: "KVOKitMacros", dependencies: ["KVOKit", .target(name: "KVOKitMacrosPlugin", condition: withMacros)]),
    plugin,

    .executableTarget(name: "ticket-office", dependencies: ["KVOKit"], path: "Examples/TicketOffice"),
    .executableTarget(
      name: "ConfigWatch", dependencies: ["KVOKitClassic"], path: "Examples/ConfigWatch", exclude: ["sample.json"]),
    .executableTarget(name: "outline-example", dependencies: ["KVOKitArchiving"], path: "Examples/Outline"),
    .executableTarget(name: "controller-example", dependencies: ["KVOKit"], path: "Examples/Controller"),
    .executableTarget(name: "bindings-example", dependencies: ["KVOKit"], path: "Examples/Bindings"),
    .executableTarget(name: "subject-example", dependencies: ["KVOKit"], path: "Examples/Subject"),
    .executableTarget(name: "hub-example", dependencies: ["KVOKit"], path: "Examples/Hub"),

    .testTarget(name: "KVOKitTests", dependencies: ["KVOKit"]),
    .testTarget(name: "KVOKitClassicTests", dependencies: ["KVOKitClassic"]),
    .testTarget(name: "KVOKitObservationTests", dependencies: ["KVOKitObservation"]),
    .testTarget(name: "KVOKitArchivingTests", dependencies: ["KVOKitArchiving"], exclude: ["Samples"]),
    .testTarget(
      name: "KVOKitMacrosTests",
      dependencies: ["KVOKitMacros", "KVOKitClassic", "KVOKitObservation", "KVOKitArchiving"]),
    .testTarget(name: "ConfigWatchTests", dependencies: ["ConfigWatch"]),
  ],
  swiftLanguageModes: [.v6]
)
