import KVOKit

// A text field bound both ways to a thermostat that limits what it is given, and a label bound one way.

final class Thermostat: KeyValueObservable {
  @Observed var celsius: Int = 20 {
    didSet {
      if celsius > 30 { celsius = 30 }
    }
  }
}

final class Field: KeyValueObservable {
  @Observed var text: String = ""
}

final class Label {
  var text: String = ""
}

struct NotANumber: Error {}

func parse(_ text: String) throws -> Int {
  guard let number = Int(text) else { throw NotANumber() }
  return number
}

let thermostat = Thermostat()
let field = Field()
let label = Label()
let bindings: [KeyValueObservation] = [
  thermostat.bindBothWays(\.celsius, to: field, \.text, transform: { String($0) }, reverse: parse),
  thermostat.bind(\.celsius, to: label, \.text) { "\($0) °C" },
]

for typed in ["022", "2x", "45"] {
  field.text = typed
  print("typed \(typed): field \(field.text), label \(label.text)")
}
extendLifetime(bindings)
