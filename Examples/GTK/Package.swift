// swift-tools-version: 6.3

import PackageDescription

// A package of its own, so that KVOKit does not need GTK.
let package: Package = Package(
  name: "Playlist",
  dependencies: [.package(name: "KVOKit", path: "../..")],
  targets: [
    .systemLibrary(name: "CGtk", pkgConfig: "gtk4", providers: [.apt(["libgtk-4-dev"])]),
    .executableTarget(name: "playlist", dependencies: ["CGtk", .product(name: "KVOKit", package: "KVOKit")]),
  ],
  swiftLanguageModes: [.v6]
)
