import Harness
import KVOKit

/// Paths that are more than one stored property.
func pathWorkloads(_ peers: Peers) -> [Workload] {
  let leaf = Workload(
    "set the leaf of a.b.c",
    [
      Contestant("KVOKit", .atMost(RuntimeMode.current == .direct ? 0.1 : 0.15, of: "Observation")) { stopwatch in
        let root = Node(length: 3)
        let leaf: Node? = root.next?.next
        let observation: KeyValueObservation = root.observe(\.next?.next?.a, options: [.old, .new]) {
          hear(old: $1.oldValue ?? nil, new: $1.newValue ?? nil)
        }
        stopwatch.loop { leaf?.a = $0 }
        extendLifetime((root, observation))
      },
      Contestant("Observation") { stopwatch in
        let root = TrackedNode(length: 3)
        let leaf: TrackedNode? = root.next?.next
        trackingAgain(stopwatch, read: { root.next?.next?.a ?? 0 }, write: { leaf?.a = $0 })
      },
      peers.gnustep?.contestant("set_leaf"),
    ])

  let middle = Workload(
    "replace the middle of a.b.c", checksum: { $0 },
    [
      Contestant("KVOKit", .atMost(0.2, of: "Observation")) { stopwatch in
        let (root, middles): (Node, [Node]) = (Node(length: 3), [Node(length: 2), Node(length: 2)])
        for middle in middles { middle.next?.a = 1 }
        let observation: KeyValueObservation = root.observe(\.next?.next?.a, options: [.old, .new]) {
          if $1.oldValue != nil, case .some(let new?) = $1.newValue { tally(new) }
        }
        stopwatch.loop { root.next = middles[$0 & 1] }
        observation.invalidate()
      },
      Contestant("Observation") { stopwatch in
        let root = TrackedNode(length: 3)
        let middles: [TrackedNode] = [TrackedNode(length: 2), TrackedNode(length: 2)]
        for middle in middles { middle.next?.a = 1 }
        trackingAgain(stopwatch, read: { root.next?.next?.a ?? 0 }, write: { root.next = middles[$0 & 1] })
      },
      peers.gnustep?.contestant("replace_middle"),
    ])

  let dependent = Workload(
    "dependent key",
    [
      Contestant("KVOKit", .atMost(0.15, of: "Observation")) { stopwatch in
        let model: Model = opaque(Model())
        let observation: KeyValueObservation = model.observe(\.sum, options: [.old, .new]) {
          hear(old: $1.oldValue, new: $1.newValue)
        }
        stopwatch.loop { model.b = $0 }
        observation.invalidate()
      },
      Contestant("Observation") { stopwatch in
        let model: Tracked = opaque(Tracked())
        trackingAgain(stopwatch, read: { model.sum }, write: { model.b = $0 })
      },
    ] + peers.both("dependent_key"))

  func sum(over count: Int, _ target: Contestant.Target?) -> Contestant {
    Contestant("\(count.formatted()) objects", target) { () -> (Stopwatch) -> Void in
      let (list, observation): (List, KeyValueObservation) = observedSum(over: count)
      return { stopwatch in
        list.models[0].a = 0
        stopwatch.loop { list.models[0].a = $0 }
        extendLifetime(observation)
      }
    }
  }
  // Linear is 10 and quadratic 100. The allowance is for the larger one outgrowing the processor's caches.
  let reread = Workload(
    "re-read a computed sum", [sum(over: 10_000, nil), sum(over: 100_000, .atMost(25, of: "10,000 objects"))])
  return [leaf, middle, dependent, reread]
}

func observedSum(over count: Int) -> (List, KeyValueObservation) {
  let list = List(models: count)
  return (list, list.observe(\.total) { tally($1.newValue ?? 0) })
}
