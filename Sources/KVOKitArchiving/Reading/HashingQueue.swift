/// Decodes and stores the values that hash objects, once those objects have all their other values.
///
/// An object may be hashed by such a value of its own. So a value that refers to a queued object waits for that object's.
final class HashingQueue {
  typealias Member = DocumentReader.Member
  /// Decodes one value, and returns what stores it. It may be called twice.
  typealias Job = () throws -> () -> Void

  private var jobs: [Int: [Job]] = [:]
  /// The last is next. An archiver numbers an object before those that it holds, so that in a tree nothing has to wait.
  private var stack: [Member] = []

  func add(for member: Member, _ job: @escaping Job) {
    if !member.isQueued { stack.append(member) }
    member.isQueued = true
    jobs[member.number, default: []].append(job)
  }

  /// A job has decoded a reference to a member that is queued.
  func noteReference(to member: Member) {
    stack.append(member)
  }

  func run() throws {
    defer { (jobs, stack) = ([:], []) }
    while let member: Member = stack.last {
      member.isQueued = false
      let height: Int = stack.count
      let stores: [() -> Void] = try (jobs[member.number] ?? []).map { try $0() }
      guard stack.count == height else { continue }
      stack.removeLast()
      jobs[member.number] = nil
      for store in stores { store() }
    }
  }
}
