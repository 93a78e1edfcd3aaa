import Foundation
import KVOKitArchiving

// The sample files are of these classes, so a stored name may change only with `formerKeys` or `archiveName`.

class Shape: Archivable, Hashable {
  let id: UUID
  @Observed var name = ""
  @Observed var isSelected = false
  @ObservedWeak var parent: Group?

  required init() { id = UUID() }

  static func == (lhs: Shape, rhs: Shape) -> Bool { lhs.id == rhs.id }
  func hash(into hasher: inout Hasher) { hasher.combine(id) }
}

final class Circle: Shape {
  @Observed var radius = 1.0
}

final class Group: Shape {
  @Observed var children: [Shape] = []
}

final class Style: Archivable {
  @Observed var width = 1
  init() {}
}

struct Layer: Codable {
  var title: String
  var shapes: [Shape]
}

enum Fill: Codable {
  case none
  case pattern(Shape, scale: Double)
}

final class Drawing: Archivable {
  let style = Style()
  @Observed var title = ""
  @Observed var note: String? = "none"
  @Observed var shapes: [Shape] = []
  @Observed var layers: [Layer] = []
  @Observed var fill = Fill.none
  @Observed var locked: Set<Shape> = []
  @Observed var named: [String: Shape] = [:]
  @Observed var tags: Set<String> = []
  @Observed var numbers: [Double] = []
  @ObservedAtomic var views = 0
  @ObservedWeak var focus: Shape?
  @Computed({ (drawing: Drawing) in drawing.shapes.count }) var shapeCount: Int
  var scratch = 0

  init() {}
}

extension Archiver {
  static let drawings = Archiver(subclasses: [Circle.self, Group.self])
}

func make<Object: Archivable>(_: Object.Type = Object.self, _ configure: (Object) -> Void) -> Object {
  let object = Object()
  configure(object)
  return object
}

/// It has a shared object, parent links, subclasses, and objects in every kind of value.
func sampleDrawing() -> Drawing {
  let (sun, group) = (make(Circle.self) { ($0.name, $0.radius) = ("Sun", 2.5) }, make(Group.self) { $0.name = "Sky" })
  (group.children, sun.parent) = ([sun], group)
  return make { drawing in
    (drawing.title, drawing.note, drawing.style.width, drawing.views) = ("Été / \"1\"", nil, 3, 7)
    (drawing.shapes, drawing.layers) = ([group, sun], [Layer(title: "Back", shapes: [sun])])
    (drawing.fill, drawing.locked, drawing.named) = (.pattern(sun, scale: 0.5), [sun], ["sky": group])
    (drawing.tags, drawing.numbers, drawing.focus) = (["b", "a"], [0.1, -.infinity], sun)
  }
}
