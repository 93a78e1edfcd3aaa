// What KVOKit needs and Swift lacks: thread-local variables, a lock that Thread Sanitizer understands, atomic
// access to a reference inside a copyable struct, and calls into the Swift runtime. None of this is API.

#ifndef CKVOKIT_H
#define CKVOKIT_H

#include <stdbool.h>
#include <stdint.h>

#pragma clang assume_nonnull begin

// MARK: Thread-local variables

typedef struct {
  void *_Nullable scheduler;
  void *_Nullable diagnostics;
  uint8_t read_watchers;
} kvo_thread_locals;

extern _Thread_local kvo_thread_locals kvo_thread;

// Inline, so that every getter can afford to ask whether its read is being watched.
static inline uint8_t kvo_read_watchers(void) { return kvo_thread.read_watchers; }
static inline void kvo_set_read_watchers(uint8_t watchers) { kvo_thread.read_watchers = watchers; }
static inline void *_Nullable kvo_diagnostics(void) { return kvo_thread.diagnostics; }
static inline void kvo_set_diagnostics(void *_Nullable capture) { kvo_thread.diagnostics = capture; }
static inline void *_Nullable kvo_scheduler(void) { return kvo_thread.scheduler; }

// Sets this thread's scheduler, and passes it to `retire` when the thread exits. It is still the thread's scheduler
// during that call. Every thread must give the same function.
void kvo_adopt_scheduler(void *scheduler, void (*retire)(void *));

// MARK: Identifiers

// In C, because Swift checks on every use of a global variable whether it has been initialised.
extern uint64_t kvo_id_counter;

static inline uint64_t kvo_take_id(void) { return __atomic_add_fetch(&kvo_id_counter, 1, __ATOMIC_RELAXED); }
static inline uint64_t kvo_last_id(void) { return __atomic_load_n(&kvo_id_counter, __ATOMIC_RELAXED); }

// MARK: Tasks

// Whether any task has ever held its changes back. A task sees its own setting of it, which is all that matters.
extern bool kvo_task_hold_flag;

static inline bool kvo_has_used_task_holds(void) { return __atomic_load_n(&kvo_task_hold_flag, __ATOMIC_RELAXED); }
static inline void kvo_note_task_hold(void) { __atomic_store_n(&kvo_task_hold_flag, true, __ATOMIC_RELAXED); }

// Part of Swift's stable ABI. `withUnsafeCurrentTask` gives the same answer at several times the cost.
extern __attribute__((swiftcall)) void *_Nullable swift_task_getCurrent(void);

// Never zero. Differs between tasks, and is the same for all code that runs outside any task.
static inline uintptr_t kvo_current_task(void) { return (uintptr_t)swift_task_getCurrent() | 1; }

static inline bool kvo_is_in_task(void) { return swift_task_getCurrent() != 0; }

// Whether a local variable of the caller lies on the stack, and not in the frame of a coroutine. If in doubt, false.
static inline bool kvo_is_on_stack(const void *variable) {
  return (uintptr_t)variable - (uintptr_t)__builtin_frame_address(0) + 512 < 1024;
}

// Makes a local variable last, in one place, until this call.
static inline void kvo_keep_in_memory(const void *variable) { (void)*(const volatile char *)variable; }

// MARK: References

// Part of Swift's runtime. The second returns null, and retains nothing, where the first is true.
extern bool swift_isDeallocating(void *object);
extern void *_Nullable swift_tryRetain(void *object);

// Whether an object, of Swift or of Objective-C, has begun to die, so that no weak reference to it can be formed.
bool kvo_is_dying(void *object);

static inline void *_Nullable kvo_load_reference(void *address) {
  return __atomic_load_n((void **)address, __ATOMIC_ACQUIRE);
}

// Stores `reference` if `expected` is still there, and returns whether it did.
static inline bool kvo_replace_reference(void *address, void *_Nullable expected, void *reference) {
  return __atomic_compare_exchange_n((void **)address, &expected, reference, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

// MARK: The stored properties of a class

typedef struct {
  const char *_Nullable text;
  void (*_Nullable release)(const char *_Nullable);
  bool is_strong;
  bool is_variable;
} kvo_field_name;

// The fields of a class are numbered from those of its base class on.
intptr_t kvo_field_count(const void *type);
const void *kvo_field_type(const void *type, intptr_t index, kvo_field_name *name);
intptr_t kvo_field_offset(const void *type, intptr_t index);

// MARK: Key paths

#if defined(__APPLE__)
// Whether the identifier of a key path's component is an Objective-C selector.
bool kvo_is_selector(const void *identifier);
#endif

typedef __attribute__((swiftcall)) void (*kvo_getter)(
    __attribute__((swift_indirect_result)) void *result, const void *base, const void *_Nullable arguments,
    uintptr_t arguments_size);

// Calls the getter of a key path component that has no arguments. It borrows `*base` and initialises `*result`.
// The unused pointer is a valid one, so that the trial of a runtime with another convention does not crash.
static inline void kvo_call_getter(const void *getter, const void *base, void *result) {
  ((kvo_getter)getter)(result, base, base, 0);
}

typedef __attribute__((swiftcall)) void (*kvo_setter)(
    const void *value, const void *base, const void *_Nullable arguments, uintptr_t arguments_size);

// The same for the setter of a class's property. It borrows both `*value` and `*base`.
static inline void kvo_call_setter(const void *setter, const void *value, const void *base) {
  ((kvo_setter)setter)(value, base, base, 0);
}

// MARK: Locks

typedef struct kvo_lock kvo_lock;

kvo_lock *kvo_lock_create(void);
void kvo_lock_destroy(kvo_lock *lock);
void kvo_lock_acquire(kvo_lock *lock);
void kvo_lock_release(kvo_lock *lock);

// One of a fixed set of locks, which are never destroyed.
kvo_lock *kvo_lock_for_address(const void *address);

// MARK: Standard error

void kvo_print_error(const char *line);

#pragma clang assume_nonnull end

#endif
