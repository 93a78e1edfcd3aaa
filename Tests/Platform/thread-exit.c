// Each scheduler must be retired once, as its thread's current one, even if the thread's variables are already freed.
// Apple's systems free them that early. Elsewhere, compiling this with -femulated-tls has the same effect.

#include "CKVOKit.h"

#include <assert.h>
#include <pthread.h>
#include <stddef.h>

// A scheduler here is a count of how often it was retired.
static int first_scheduler, late_scheduler;
static pthread_key_t users_key;

static void retire(void *scheduler) {
  assert(kvo_scheduler() == scheduler);
  ++*(int *)scheduler;
}

// Stands for a destructor of the user's that writes to an observed property.
static void use_while_exiting(void *unused) {
  assert(kvo_scheduler() == NULL && "the thread's variables should have been freed by now");
  kvo_adopt_scheduler(&late_scheduler, retire);
}

static void *run_thread(void *users_value) {
  kvo_adopt_scheduler(&first_scheduler, retire);
  pthread_setspecific(users_key, users_value);
  return NULL;
}

static void run_to_exit(void *users_value) {
  pthread_t thread;
  assert(pthread_create(&thread, NULL, run_thread, users_value) == 0);
  assert(pthread_join(thread, NULL) == 0);
}

// The Swift runtime is not linked.
bool swift_isDeallocating(void *object) { __builtin_trap(); }

int main(void) {
  // Destructors run in the order in which their keys were made: the variables', the user's, and then KVOKit's.
  assert(kvo_scheduler() == NULL);
  assert(pthread_key_create(&users_key, use_while_exiting) == 0);

  run_to_exit(NULL);
  assert(first_scheduler == 1 && late_scheduler == 0);
  run_to_exit(&users_key);
  assert(first_scheduler == 2 && late_scheduler == 1);
}
