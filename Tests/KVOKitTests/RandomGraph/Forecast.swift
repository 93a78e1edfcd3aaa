/// Works out, from the rules in `docs/behaviour.md`, how often one observer must be called during a step.
final class Forecast {
  enum Form {
    /// The path is one of the root's own stored properties.
    case stored
    /// The path follows links, and ends in a stored property.
    case nested
    /// The path ends in a getter.
    case computed
  }

  struct Counts: Equatable {
    /// Neither prior nor initial notifications count here.
    var calls: Int = 0
    /// Those of the calls that describe an edit of a collection.
    var edits: Int = 0
    var priors: Int = 0
  }

  let form: Form
  private(set) var dependencies: [SimulatedProperty]
  private(set) var counts: Counts = Counts()
  private(set) var lastWritten: SimulatedProperty?
  /// False for the rest of a step once the rules allow more than one outcome.
  var isExact: Bool = true
  private let trace: () -> [SimulatedProperty]
  /// The calls that are due once nothing holds them back.
  private var waiting: Counts = Counts()

  init(_ form: Form, trace: @escaping () -> [SimulatedProperty]) {
    (self.form, self.trace, dependencies) = (form, trace, trace())
  }

  func startStep() {
    (dependencies, counts, waiting, isExact) = (trace(), Counts(), Counts(), true)
  }

  func retrace() {
    dependencies = trace()
  }

  /// - Parameters:
  ///   - editSteps: The number of steps of a proxy edit, or zero for a setting.
  ///   - isHeld: Whether a batch or a bracket makes this observer wait.
  func noteWrite(to property: SimulatedProperty, editSteps: Int, isHeld: Bool) {
    guard dependencies.contains(property) else { return }
    lastWritten = property
    let isNeverMerged: Bool = form == .stored && property.isAtomic
    let knowsItsEnd: Bool = form == .stored || (form == .nested && !isFallback)
    let hearsEdit: Bool = knowsItsEnd && dependencies.last == property && (isNeverMerged || !isHeld)
    let edits: Int = hearsEdit ? editSteps : 0
    if isNeverMerged || !isHeld {
      waiting.calls += max(edits, 1)
      waiting.edits += edits
    } else {
      waiting.calls = 1
    }
    if !property.isAtomic { waiting.priors = 1 }
  }

  /// Counts the waiting calls as made, and returns their number.
  func deliver() -> Int {
    guard waiting.calls > 0 else { return 0 }
    counts.calls += waiting.calls
    counts.edits += waiting.edits
    counts.priors += waiting.priors
    dependencies = trace()
    return exchange(&waiting, with: Counts()).calls
  }
}
