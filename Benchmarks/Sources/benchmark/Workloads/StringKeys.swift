import Foundation
import Harness
import KVOKitClassic

private final class Keyed: KVObject {
  @Observed var a: Int = 0
  @Observed var next: Keyed?

  init(length: Int = 1) {
    next = length > 1 ? Keyed(length: length - 1) : nil
  }

  override class var keys: [KVCKey] { [KVCKey("a", \Keyed.a), KVCKey("next", \Keyed.next)] }

  override func observeValue(
    forKeyPath keyPath: String?, of object: Any?, change: [KeyValueChangeKey: Any]?, context: UnsafeMutableRawPointer?
  ) {
    tally(change?[.newKey] as? Int ?? 0)
  }
}

private class FewKeys: KVObject {
  @Observed var a: Int = 1

  class var keyCount: Int { 10 }
  override class var keys: [KVCKey] { (0..<keyCount).map { KVCKey("key\(1_000 + $0)", \FewKeys.a) } }
}

private final class ManyKeys: FewKeys {
  override class var keyCount: Int { 1_000 }
}

func stringKeyWorkloads(_ peers: Peers) -> [Workload] {
  func againstGNUstep(
    _ name: String, _ symbol: String, size: Int = 1, limit: Double = 1, checksum: @escaping (Int) -> Int,
    sample: @escaping (Stopwatch) -> Void
  ) -> Workload {
    Workload(
      name, checksum: checksum,
      [
        Contestant("KVOKit", .atMost(limit, of: "GNUstep"), sample: sample),
        peers.gnustep?.contestant(symbol, size: size),
      ])
  }
  func lookup(_ name: String, _ target: Contestant.Target?, in object: FewKeys) -> Contestant {
    Contestant(name, target) { stopwatch in
      // Every key in turn, since any one may be lucky or unlucky in its hash.
      let keys: [String] = (0..<type(of: object).keyCount).map { "key\(1_000 + $0)" }
      stopwatch.loop { iteration in tally(number { try object.value(forKey: keys[iteration % keys.count]) }) }
    }
  }
  func closure(_ name: String, _ target: Contestant.Target?, _ handler: @escaping (Keyed, KeyValueChange<Any?>) -> Void)
    -> Contestant
  {
    Contestant(name, target) { stopwatch in
      let model: Keyed = opaque(Keyed())
      let observation: KeyValueObservation? = try? model.observe("a", options: [.old, .new], changeHandler: handler)
      stopwatch.loop { model.a = $0 }
      observation?.invalidate()
    }
  }
  let closures: [Contestant] = [
    closure("KVOKit", .atMost(5, of: "floor")) { model, change in tally(change.kind == .setting ? model.a : 0) },
    closure("KVOKit, casting both values to `Int`", nil) { hear(old: $1.oldValue as? Int, new: $1.newValue as? Int) },
  ]

  func once(_ iterations: Int) -> Int { iterations }
  func sums(_ iterations: Int) -> Int { iterations * triangle(10_000) }

  return [
    againstGNUstep("`value(forKey:)`", "value_for_key", checksum: once) { stopwatch in
      let model: Keyed = opaque(Keyed())
      model.a = 1_000
      stopwatch.loop { _ in tally(number { try model.value(forKey: "a") } - 999) }
    },
    againstGNUstep("`setValue(_:forKey:)`", "set_value_for_key", checksum: triangle) { stopwatch in
      let model: Keyed = opaque(Keyed())
      stopwatch.loop { value in
        try? model.setValue(value, forKey: "a")
        tally(model.a)
      }
    },
    againstGNUstep("three-step string path", "value_for_key_path", checksum: once) { stopwatch in
      let model = Keyed(length: 3)
      model.next?.next?.a = 1_000
      stopwatch.loop { _ in tally(number { try model.value(forKeyPath: "next.next.a") } - 999) }
    },
    againstGNUstep("`@sum` over 10,000", "sum_operator", size: 10_000, checksum: sums) {
      stopwatch in
      let models: [Keyed] = (1...10_000).map { _ in Keyed() }
      for (index, model) in models.enumerated() { model.a = index + 1 }
      stopwatch.loop { _ in tally(number { try models.value(forKeyPath: "@sum.a") }) }
    },
    againstGNUstep("`addObserver` delivery", "set_observed", limit: 0.25, checksum: triangle) { stopwatch in
      let (model, observer): (Keyed, Keyed) = (opaque(Keyed()), Keyed())
      try? model.addObserver(observer, forKeyPath: "a", options: [.old, .new], context: nil)
      stopwatch.loop { model.a = $0 }
      model.removeObserver(observer, forKeyPath: "a")
    },
    Workload("set, observed by a string", closures + [floor(observers: 1)]),
    Workload(
      "lookup by name", checksum: { $0 },
      [lookup("10 keys", nil, in: FewKeys()), lookup("1,000 keys", .atMost(1.25, of: "10 keys"), in: ManyKeys())]),
  ]
}

/// An error gives zero, which the checksum then shows.
@inline(__always)
private func number(_ read: () throws -> Any?) -> Int {
  (try? read()) as? Int ?? 0
}
