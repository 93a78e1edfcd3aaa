import Harness
import KVOKit

/// One write to the head of a graph of cached values, whose ends are observed. `Peers/qt.cpp` builds the same graphs.
func graphWorkloads(_ peers: Peers) -> [Workload] {
  Shape.all.map { shape in
    func contestant(_ name: String, _ target: Contestant.Target?, observe: @escaping (Cell) -> KeyValueObservation)
      -> Contestant
    {
      Contestant(name, target) { stopwatch in
        let head: Model = opaque(Model())
        let ends: [Cell] = shape.build(head, Cell.init)
        let observations: [KeyValueObservation] = ends.map(observe)
        stopwatch.loop { head.a = $0 }
        extendLifetime((ends, observations))
      }
    }
    return Workload(
      "cached: \(shape.name)", checksum: { shape.gain * $0 },
      [
        contestant("KVOKit", shape.limit.map { .atMost($0, of: "Qt") }, observe: observeChanges),
        contestant(
          "KVOKit, `trackEffect`", shape.symbol == "broad" ? .atMost(1.2, of: "KVOKit") : nil,
          observe: observeWithEffect), peers.qt?.contestant(shape.symbol),
      ])
  } + [expressionWorkload()]
}

func graphFigures() -> [Figure] {
  Shape.all.map { shape in
    Figure("evaluations for an update: \(shape.name)", atMost: Double(shape.fewestEvaluations)) {
      shape.measureUpdates(1).evaluations
    }
  } + [
    Figure("allocations for 100 updates of each of those graphs", atMost: 0) {
      Shape.all.reduce(0) { $0 + $1.measureUpdates(100).allocations }
    }
  ]
}

private final class Cell: KeyValueObservable {
  let formula: () -> Int
  @Computed({ (cell: Cell) in cell.formula() }) var value: Int

  init(_ formula: @escaping () -> Int) {
    self.formula = formula
  }
}

private func observeChanges(of cell: Cell) -> KeyValueObservation {
  cell.onChange(of: \.value) { old, new in tally(new - old) }
}

private func observeWithEffect(_ cell: Cell) -> KeyValueObservation {
  var old: Int = cell.value
  return trackEffect {
    let new: Int = cell.value
    tally(new - exchange(&old, with: new))
  }
}

private struct Shape {
  typealias MakeCell = (_ formula: @escaping () -> Int) -> Cell

  let name: String
  let symbol: String
  /// The most that an update may cost, as a multiple of Qt's.
  let limit: Double?
  /// The number of formulas that have an input which a write changes.
  let fewestEvaluations: Int
  /// How much the ends grow between them when the head grows by one.
  let gain: Int
  /// Returns the ends.
  let build: (_ head: Model, MakeCell) -> [Cell]

  static var all: [Shape] {
    [
      Shape(name: "chain of 50", symbol: "chain", limit: 2, fewestEvaluations: 50, gain: 1, build: chain),
      Shape(name: "50 chains of 2", symbol: "broad", limit: 2.5, fewestEvaluations: 100, gain: 50, build: broad),
      Shape(name: "diamond of 5", symbol: "diamond", limit: 1, fewestEvaluations: 6, gain: 5, build: diamond),
      Shape(name: "avoidable work", symbol: "avoidable", limit: nil, fewestEvaluations: 2, gain: 0, build: avoidable),
      Shape(name: "grid of 6 × 100", symbol: "grid", limit: 0.1, fewestEvaluations: 69, gain: 1 << 12, build: grid),
      Shape(name: "ladder of 20", symbol: "ladder", limit: 0.001, fewestEvaluations: 60, gain: 1 << 20, build: ladder),
    ]
  }

  func measureUpdates(_ count: Int) -> (evaluations: Double, allocations: Double) {
    var evaluations: Int = 0
    let head = Model()
    let ends: [Cell] = build(head) { formula in
      Cell {
        evaluations += 1
        return formula()
      }
    }
    let observations: [KeyValueObservation] = ends.map(observeChanges)
    // The first update may have to make the buffers that later ones use again.
    head.a += 1
    (evaluations, _) = (0, take_tally())
    let use: heap_use = heapUse {
      for _ in 0..<count { head.a += 1 }
    }
    check(take_tally() == gain * count, "an observer of the \(name) missed a write")
    extendLifetime((ends, observations))
    return (Double(evaluations), Double(use.allocations))
  }
}

private func chain(from head: Model, cell: Shape.MakeCell) -> [Cell] {
  [(1..<50).reduce(cell { head.a + 1 }) { previous, _ in cell { previous.value + 1 } }]
}

private func broad(from head: Model, cell: Shape.MakeCell) -> [Cell] {
  (0..<50).map { offset in
    let first: Cell = cell { head.a + offset }
    return cell { first.value + 1 }
  }
}

private func diamond(from head: Model, cell: Shape.MakeCell) -> [Cell] {
  func side() -> Cell { cell { head.a + 1 } }
  let (a, b, c, d, e): (Cell, Cell, Cell, Cell, Cell) = (side(), side(), side(), side(), side())
  return [cell { a.value + b.value + c.value + d.value + e.value }]
}

/// The second value stays the same, so the three after it need not run.
private func avoidable(from head: Model, cell: Shape.MakeCell) -> [Cell] {
  let copy: Cell = cell { head.a }
  return [(0..<3).reduce(cell { copy.value < 0 ? 1 : 0 }) { previous, _ in cell { previous.value + 1 } }]
}

/// Six layers of 100, in which each value is the sum of four neighbours in the layer before.
private func grid(from head: Model, cell: Shape.MakeCell) -> [Cell] {
  func layer<Input>(over inputs: [Input], sum: (Input, Input, Input, Input) -> Cell) -> [Cell] {
    (0..<100).map { sum(inputs[$0], inputs[($0 + 1) % 100], inputs[($0 + 2) % 100], inputs[($0 + 3) % 100]) }
  }
  let first: [Cell] = layer(over: [head] + (1..<100).map { _ in Model() }) { a, b, c, d in
    cell { a.a + b.a + c.a + d.a }
  }
  return (1..<6).reduce(first) { previous, _ in
    layer(over: previous) { a, b, c, d in cell { a.value + b.value + c.value + d.value } }
  }
}

/// Twenty diamonds, one after the other.
private func ladder(from head: Model, cell: Shape.MakeCell) -> [Cell] {
  func join(_ left: Cell, _ right: Cell) -> Cell { cell { left.value + right.value } }
  let first: Cell = join(cell { head.a + 1 }, cell { head.a - 1 })
  return [(1..<20).reduce(first) { previous, _ in join(cell { previous.value + 1 }, cell { previous.value - 1 }) }]
}

private func expressionWorkload() -> Workload {
  func contestant(_ name: String, _ target: Contestant.Target?, observe: @escaping (Model) -> KeyValueObservation)
    -> Contestant
  {
    Contestant(name, target) { stopwatch in
      let model: Model = opaque(Model())
      let observation: KeyValueObservation = observe(model)
      stopwatch.loop { model.b = $0 }
      observation.invalidate()
    }
  }
  return Workload(
    "write under an expression",
    [
      contestant("`trackChanges`", .atMost(1.25, of: "`onChange`")) { model in
        trackChanges(of: { model.a + model.b }) { hear(old: $0, new: $1) }
      },
      contestant("`onChange`", nil) { $0.onChange(of: \.sum) { hear(old: $0, new: $1) } },
    ])
}
