#include "CKVOKit.h"

#include <stdio.h>
#include <stdlib.h>

#if defined(_WIN32)
#include <windows.h>
#else
#include <pthread.h>
#include <sched.h>
#include <time.h>
#endif

#if defined(__APPLE__)
#include <objc/runtime.h>
#endif

// MARK: Thread-local variables

_Thread_local kvo_thread_locals kvo_thread;

// Apple's systems free a thread's variables before they run the destructors of later keys, and give those destructors
// zeroed ones. So nothing that is needed at a thread's exit may be kept in a thread-local variable.
static void (*_Atomic retire_scheduler)(void *);

static void thread_will_exit(void *scheduler) {
  kvo_thread.scheduler = scheduler;
  retire_scheduler(scheduler);
  kvo_thread.scheduler = NULL;
  kvo_thread.graph_context = NULL;
}

#if defined(_WIN32)
static DWORD exit_key;

static void WINAPI fiber_will_exit(void *scheduler) { thread_will_exit(scheduler); }

static BOOL CALLBACK create_exit_key(PINIT_ONCE once, PVOID parameter, PVOID *context) {
  exit_key = FlsAlloc(fiber_will_exit);
  return exit_key != FLS_OUT_OF_INDEXES;
}

static void watch_for_exit(void *scheduler) {
  static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
  if (!InitOnceExecuteOnce(&once, create_exit_key, NULL, NULL)) abort();
  if (!FlsSetValue(exit_key, scheduler)) abort();
}
#else
static pthread_key_t exit_key;

static void create_exit_key(void) {
  if (pthread_key_create(&exit_key, thread_will_exit) != 0) abort();
}

static void watch_for_exit(void *scheduler) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_exit_key);
  // Another key's destructor may use KVOKit after the thread's variables were freed, and before our destructor has run.
  void *forgotten = pthread_getspecific(exit_key);
  if (forgotten != NULL) thread_will_exit(forgotten);
  if (pthread_setspecific(exit_key, scheduler) != 0) abort();
}
#endif

void kvo_adopt_scheduler(void *scheduler, void (*retire)(void *)) {
  retire_scheduler = retire;
  watch_for_exit(scheduler);
  kvo_thread.scheduler = scheduler;
}

// MARK: Global variables

// On a cache line of its own, since every thread that subscribes writes to it.
_Alignas(64) uint64_t kvo_id_counter;
_Alignas(64) intptr_t kvo_task_hold_count;
uintptr_t kvo_unwatched_slot_mask = 2;

uint64_t kvo_take_slot_numbers(void) {
  static uint64_t taken;
  return __atomic_add_fetch(&taken, kvo_slot_numbers_in_block, __ATOMIC_RELAXED);
}

// MARK: Objective-C

#if defined(__APPLE__)
// Objective-C asks the same before it forms a weak reference. Swift's own objects answer too.
bool kvo_is_dying(void *object) {
  SEL question = sel_registerName("allowsWeakReference");
  Class type = object_getClass((id)object);
  if (!class_respondsToSelector(type, question)) return false;
  return !((BOOL (*)(id, SEL))class_getMethodImplementation(type, question))((id)object, question);
}

uint64_t kvo_serial_number(void *object) {
  // Guards against two threads that each give the object a number. Its address is also the number's key.
  static kvo_brief_lock lock;
  kvo_brief_lock_acquire(&lock);
  uintptr_t number = (uintptr_t)objc_getAssociatedObject((id)object, &lock);
  if (number == 0) {
    number = (uintptr_t)kvo_take_id();
    objc_setAssociatedObject((id)object, &lock, (id)number, OBJC_ASSOCIATION_ASSIGN);
  }
  kvo_brief_lock_release(&lock);
  return number;
}

bool kvo_is_selector(const void *identifier) { return sel_isMapped((SEL)identifier); }
#else
bool kvo_is_dying(void *object) { return swift_isDeallocating(object); }
#endif

// MARK: Locks

#if defined(__APPLE__)
#include <os/lock.h>
struct kvo_lock { os_unfair_lock native; };
#define NATIVE_UNLOCKED {0}
#define NATIVE_DESTROY(native) ((void)(native))
#define NATIVE_ACQUIRE os_unfair_lock_lock
#define NATIVE_TRY os_unfair_lock_trylock
#define NATIVE_RELEASE os_unfair_lock_unlock
#elif defined(_WIN32)
struct kvo_lock { SRWLOCK native; };
#define NATIVE_UNLOCKED SRWLOCK_INIT
#define NATIVE_DESTROY(native) ((void)(native))
#define NATIVE_ACQUIRE AcquireSRWLockExclusive
#define NATIVE_TRY TryAcquireSRWLockExclusive
#define NATIVE_RELEASE ReleaseSRWLockExclusive
#else
struct kvo_lock { pthread_mutex_t native; };
#define NATIVE_UNLOCKED PTHREAD_MUTEX_INITIALIZER
#define NATIVE_DESTROY pthread_mutex_destroy
#define NATIVE_ACQUIRE pthread_mutex_lock
#define NATIVE_TRY(native) (pthread_mutex_trylock(native) == 0)
#define NATIVE_RELEASE pthread_mutex_unlock
#endif

kvo_lock *kvo_lock_create(void) {
  kvo_lock *lock = malloc(sizeof *lock);
  if (lock == NULL) abort();
  *lock = (kvo_lock){NATIVE_UNLOCKED};
  return lock;
}

void kvo_lock_destroy(kvo_lock *lock) {
  NATIVE_DESTROY(&lock->native);
  free(lock);
}

void kvo_lock_acquire(kvo_lock *lock) { NATIVE_ACQUIRE(&lock->native); }
bool kvo_lock_try(kvo_lock *lock) { return NATIVE_TRY(&lock->native); }
void kvo_lock_release(kvo_lock *lock) { NATIVE_RELEASE(&lock->native); }

void kvo_back_off(intptr_t failed_attempts) {
  enum { spins = 64, yields = 16, sleep_step_ns = 50000, longest_sleep_steps = 20 };
  if (failed_attempts < spins) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#endif
    return;
  }
  // Only sleeping lets a holder of lower priority run.
  intptr_t steps = failed_attempts - spins - yields + 1;
  if (steps > longest_sleep_steps) steps = longest_sleep_steps;
#if defined(_WIN32)
  Sleep(steps > 0 ? 1 : 0);
#else
  if (steps > 0) {
    nanosleep(&(struct timespec){.tv_nsec = steps * sleep_step_ns}, NULL);
  } else {
    sched_yield();
  }
#endif
}

#if defined(__APPLE__)
_Static_assert(sizeof(kvo_brief_lock) == sizeof(os_unfair_lock), "The two must be interchangeable");
void kvo_brief_lock_acquire(kvo_brief_lock *lock) { os_unfair_lock_lock((os_unfair_lock_t)lock); }
void kvo_brief_lock_release(kvo_brief_lock *lock) { os_unfair_lock_unlock((os_unfair_lock_t)lock); }
#else
void kvo_brief_lock_contend(kvo_brief_lock *lock) {
  for (intptr_t attempts = 0;; attempts++) {
    kvo_back_off(attempts);
    bool looks_free = __atomic_load_n(&lock->state, __ATOMIC_RELAXED) == 0;
    if (looks_free && __atomic_exchange_n(&lock->state, 1, __ATOMIC_ACQUIRE) == 0) return;
  }
}
#endif

// Each on a cache line of its own.
static struct {
  _Alignas(64) kvo_brief_lock lock;
} address_locks[256];

kvo_brief_lock *kvo_lock_for_address(const void *address) {
  return &address_locks[(uint64_t)(uintptr_t)address * 0x9E3779B97F4A7C15u >> 56].lock;
}

// MARK: Standard error

void kvo_print_error(const char *line) { fprintf(stderr, "%s\n", line); }
