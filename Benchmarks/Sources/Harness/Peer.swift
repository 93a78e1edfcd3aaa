import Foundation

/// A library in C, C++ or Objective-C, whose workloads are compiled as the benchmark starts and loaded into its process.
public struct Peer {
  private typealias Function =
    @convention(c) (_ iterations: Int, _ size: Int, _ nanoseconds: UnsafeMutablePointer<Double>) -> Int

  /// Set once, before any workload is made. Peers time themselves, so their instructions cannot be counted.
  nonisolated(unsafe) static var areWanted: Bool = true

  private let name: String
  private let library: UnsafeMutableRawPointer

  /// Says what to install, and returns nil, if the source does not compile.
  ///
  /// - Parameter flags: Shell words for the compiler and the linker.
  public init?(_ name: String, source: URL, flags: String, needs packages: String) {
    guard Self.areWanted else { return nil }
    let command: String = source.pathExtension == "cpp" ? "g++ -std=c++17" : "gcc -std=gnu11"
    let folder: URL = FileManager.default.temporaryDirectory.appending(path: "kvokit-peer-\(UUID())")
    defer { try? FileManager.default.removeItem(at: folder) }
    let compiler = Process()
    compiler.executableURL = URL(filePath: "/bin/sh")
    compiler.arguments = [
      "-c", #"mkdir "$1" && cd "$1" && \#(command) -O2 -shared -fPIC "$0" -o peer.so \#(flags)"#, source.path,
      folder.path,
    ]
    compiler.standardError = FileHandle.nullDevice
    if (try? compiler.run()) != nil { compiler.waitUntilExit() }

    guard let library: UnsafeMutableRawPointer = dlopen(folder.appending(path: "peer.so").path, RTLD_NOW) else {
      note("going on without \(name). To include it, install these (Debian's names): \(packages)")
      return nil
    }
    (self.name, self.library) = (name, library)
  }

  public func contestant(_ symbol: String, size: Int = 0) -> Contestant {
    guard let address: UnsafeMutableRawPointer = dlsym(library, symbol) else { fatalError("\(name) has no \(symbol)") }
    let function: Function = unsafeBitCast(address, to: Function.self)
    return Contestant(name) { stopwatch in
      var nanoseconds: Double = 0
      let checksum: Int = function(stopwatch.iterations, size, &nanoseconds)
      stopwatch.record(nanoseconds: nanoseconds, checksum: checksum)
    }
  }
}
