#include "CKVOKit.h"

#include <stdlib.h>

#if defined(_WIN32)
#include <windows.h>

typedef struct {
  void (*work)(void *);
  void *context;
  void *caller;
} fiber_call;

static void WINAPI run_fiber(void *argument) {
  fiber_call *call = argument;
  call->work(call->context);
  SwitchToFiber(call->caller);
}

void kvo_call_on_new_stack(void *context, void (*work)(void *)) {
  bool was_fiber = IsThreadAFiber();
  fiber_call call = {work, context, was_fiber ? GetCurrentFiber() : ConvertThreadToFiber(NULL)};
  void *fiber = CreateFiberEx(0, kvo_new_stack_size, 0, run_fiber, &call);
  if (call.caller == NULL || fiber == NULL) abort();
  SwitchToFiber(fiber);
  DeleteFiber(fiber);
  if (!was_fiber) ConvertFiberToThread();
}

#elif defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
#include <sys/mman.h>
#include <unistd.h>

// Calls `work(context)` with the stack pointer at `top`. The frame pointer leads back, so a backtrace shows both stacks.
__attribute__((naked, noinline)) static void call_at(void *context, void (*work)(void *), void *top) {
#if defined(__x86_64__)
  __asm__("pushq %rbp\n movq %rsp, %rbp\n movq %rdx, %rsp\n callq *%rsi\n movq %rbp, %rsp\n popq %rbp\n retq");
#else
  __asm__("stp x29, x30, [sp, #-16]!\n mov x29, sp\n mov sp, x2\n"
#if __has_feature(ptrauth_calls)
          "blraaz x1\n"
#else
          "blr x1\n"
#endif
          "mov sp, x29\n ldp x29, x30, [sp], #16\n ret");
#endif
}

// The last stack to be used is kept, or a loop that runs just at the limit would map a new one for each round.
static char *spare_stack;

void kvo_call_on_new_stack(void *context, void (*work)(void *)) {
  char *stack = __atomic_exchange_n(&spare_stack, NULL, __ATOMIC_ACQUIRE);
  if (stack == NULL) {
    stack = mmap(NULL, kvo_new_stack_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    // An overflow must hit the protected page, and not other memory.
    if (stack == MAP_FAILED || mprotect(stack, getpagesize(), PROT_NONE) != 0) abort();
  }
  call_at(context, work, stack + kvo_new_stack_size);
  char *displaced = __atomic_exchange_n(&spare_stack, stack, __ATOMIC_ACQ_REL);
  if (displaced != NULL) munmap(displaced, kvo_new_stack_size);
}

#else
void kvo_call_on_new_stack(void *context, void (*work)(void *)) { work(context); }
#endif
