import CKVOKit

/// How much further a recursion may go before it has to continue on a new stack.
///
/// The thread stays the same, so the code sees the same thread-local variables, task and actor there.
struct StackBudget {
  /// Stacks grow downwards.
  private let lowestPosition: UInt

  /// Nothing tells how much is left of the thread's own stack, so this takes little: an eighth of the 512 KB that Apple's
  /// systems give to a thread.
  @inline(__always)
  init(bytes: UInt = 64 << 10) {
    lowestPosition = kvo_stack_position() &- bytes
  }

  @inline(__always) var isSpent: Bool { kvo_stack_position() < lowestPosition }

  /// The budget that `body` gets is half of the new stack, which leaves the rest to the user's code.
  static func onNewStack(_ body: (StackBudget) -> Void) {
    withoutActuallyEscaping(body) { body in
      var work: (StackBudget) -> Void = body
      withUnsafeMutablePointer(to: &work) { work in
        kvo_call_on_new_stack(work) { context in
          context.load(as: ((StackBudget) -> Void).self)(StackBudget(bytes: UInt(kvo_new_stack_size / 2)))
        }
      }
    }
  }
}
