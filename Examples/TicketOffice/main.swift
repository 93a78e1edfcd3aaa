import Foundation

let usage: String = """
  usage: ticket-office                              a tour of observing, on one thread
         ticket-office [--windows N] [--tickets N]  N windows (1 to 256, default 8) sell N tickets (default 100000)
  """

func fail(_ problem: String) -> Never {
  FileHandle.standardError.write(Data("ticket-office: \(problem)\n\(usage)\n".utf8))
  exit(2)
}

func number(_ text: String?, for option: String, in range: ClosedRange<Int>) -> Int {
  guard let text else { fail("\(option) needs a number") }
  guard let number = Int(text), range.contains(number) else {
    fail("\(option) needs a whole number from \(range.lowerBound) to \(range.upperBound), not '\(text)'")
  }
  return number
}

var arguments: ArraySlice<String> = CommandLine.arguments.dropFirst()
if arguments.isEmpty {
  runTour()
  exit(0)
}

var windows: Int = 8
var tickets: Int = 100_000
while let option: String = arguments.popFirst() {
  switch option {
  case "--windows": windows = number(arguments.popFirst(), for: option, in: 1...256)
  case "--tickets": tickets = number(arguments.popFirst(), for: option, in: 0...1_000_000_000)
  case "--help", "-h":
    print(usage)
    exit(0)
  default: fail("unknown argument '\(option)'")
  }
}
exit(runRush(windows: windows, tickets: tickets) ? 0 : 1)
