#include "CKVOKit.h"

extern __attribute__((swiftcall)) kvo_executor swift_task_getCurrentExecutor(void);

kvo_executor kvo_current_executor(void) { return swift_task_getCurrentExecutor(); }

#if defined(__APPLE__)
#include <pthread.h>

bool kvo_is_on_main_thread_or_queue(void) { return pthread_main_np() != 0; }
#else
#include <string.h>

// Here Swift's runtime comes with the compiler, so it is never too old for this. With no flags, the test does not trap.
extern __attribute__((swiftcall)) kvo_executor swift_task_getMainExecutor(void);
extern __attribute__((swiftcall)) bool swift_task_isCurrentExecutorWithFlags(kvo_executor executor, uint64_t flags);
// Given null, it names the current queue. The header of Dispatch is not on the search path of a C target.
extern const char *dispatch_queue_get_label(void *queue);

bool kvo_is_on_main_thread_or_queue(void) {
  // Once an async `main` has suspended, other threads serve the main queue.
  return strcmp(dispatch_queue_get_label(NULL), "com.apple.main-thread") == 0 ||
         swift_task_isCurrentExecutorWithFlags(swift_task_getMainExecutor(), 0);
}
#endif
