import Foundation

/// A dot for each library in each headline row, on a logarithmic scale.
struct Chart {
  private static let series: [(name: String, colour: String)] = [
    ("KVOKit", "#d55e00"), ("floor", "#555555"), ("Observation", "#0072b2"), ("NotificationCenter", "#cc79a7"),
    ("GNUstep", "#009e73"), ("GObject", "#e6b800"), ("Qt", "#56b4e9"), ("GTK", "#7b3294"),
  ]
  private static let decades: Int = 6
  private let left: Double = 290
  private let plotWidth: Double = 600
  private let top: Double = 70
  private let rowHeight: Double = 26

  private let rows: [HeadlineResult]

  init(_ rows: [HeadlineResult]) {
    self.rows = rows
  }

  var svg: String {
    let bottom: Double = top + rowHeight * Double(rows.count)
    var parts: [String] = [
      text("Time for one operation, minimum. Further left is faster.", x: 12, y: 22, anchor: "start")
    ]

    var legendX: Double = 140
    for series in Self.series {
      parts += [dot(series, x: legendX, y: 46), text(series.name, x: legendX + 11, y: 50, anchor: "start")]
      legendX += 34 + 7 * Double(series.name.count)
    }
    for decade in 0...Self.decades {
      let position: Double = x(of: pow(10, Double(decade)))
      let label: String = "\([1, 10, 100][decade % 3]) \(["ns", "µs", "ms"][decade / 3])"
      parts += [line(position, top, position, bottom), text(label, x: position, y: bottom + 18, anchor: "middle")]
    }
    for (index, row) in rows.enumerated() {
      let y: Double = top + rowHeight * (Double(index) + 0.5)
      parts += [line(left, y, left + plotWidth, y), text(row.headline.title, x: left - 14, y: y + 4, anchor: "end")]
      // KVOKit's dot is the largest and goes first, so that it hides none.
      for series in Self.series {
        guard let timing: Timing = series.name == "KVOKit" ? row.own : row.result.timing(of: series.name) else {
          continue
        }
        parts.append(dot(series, x: x(of: timing.minimum), y: y))
      }
    }
    return """
      <svg xmlns="http://www.w3.org/2000/svg" width="\(Int(left + plotWidth) + 40)" height="\(Int(bottom) + 32)" \
      font-family="sans-serif" font-size="12">
      <rect width="100%" height="100%" fill="white"/>
      \(parts.joined(separator: "\n"))
      </svg>

      """
  }

  private func x(of nanoseconds: Double) -> Double {
    (left + plotWidth * max(0, log10(nanoseconds)) / Double(Self.decades)).rounded()
  }

  private func dot(_ series: (name: String, colour: String), x: Double, y: Double) -> String {
    #"<circle cx="\#(x)" cy="\#(y)" r="\#(series.name == "KVOKit" ? 7.5 : 4.5)" fill="\#(series.colour)"/>"#
  }

  private func line(_ x1: Double, _ y1: Double, _ x2: Double, _ y2: Double) -> String {
    ##"<line x1="\##(x1)" y1="\##(y1)" x2="\##(x2)" y2="\##(y2)" stroke="#e4e4e4"/>"##
  }

  private func text(_ content: String, x: Double, y: Double, anchor: String) -> String {
    let escaped: String = content.replacing("&", with: "&amp;").replacing("<", with: "&lt;").replacing("`", with: "")
    return #"<text x="\#(x)" y="\#(y)" text-anchor="\#(anchor)">\#(escaped)</text>"#
  }
}
