// What KVOKit needs and Swift lacks: thread-local variables, a lock that Thread Sanitizer understands, atomic
// access to a reference inside a copyable struct, and calls into the Swift runtime. None of this is API.

#ifndef CKVOKIT_H
#define CKVOKIT_H

#include <stdbool.h>
#include <stdint.h>

#pragma clang assume_nonnull begin

// Inlined in a debug build too, and in code that the optimiser takes to be rare.
#define KVO_INLINE static inline __attribute__((always_inline))

// MARK: Thread-local variables

typedef struct {
  void *_Nullable scheduler;
  void *_Nullable graph_context;
  uint64_t slot_number;
  void *_Nullable recording;
  void *_Nullable diagnostics;
  uint8_t read_watchers;
  uint8_t brief_locks_held;
  void *_Nullable kept_under_lock;
} kvo_thread_locals;

extern _Thread_local kvo_thread_locals kvo_thread;

// Inline, so that every getter can afford to ask whether its read is being watched.
KVO_INLINE uint8_t kvo_read_watchers(void) { return kvo_thread.read_watchers; }
KVO_INLINE void kvo_set_read_watchers(uint8_t watchers) { kvo_thread.read_watchers = watchers; }
KVO_INLINE void *_Nullable kvo_recording(void) { return kvo_thread.recording; }
KVO_INLINE void kvo_set_recording(void *_Nullable recording) { kvo_thread.recording = recording; }
KVO_INLINE void *_Nullable kvo_graph_context(void) { return kvo_thread.graph_context; }
KVO_INLINE void kvo_set_graph_context(void *context) { kvo_thread.graph_context = context; }
KVO_INLINE void *_Nullable kvo_diagnostics(void) { return kvo_thread.diagnostics; }
KVO_INLINE void kvo_set_diagnostics(void *_Nullable capture) { kvo_thread.diagnostics = capture; }
KVO_INLINE void *_Nullable kvo_kept_under_lock(void) { return kvo_thread.kept_under_lock; }
KVO_INLINE void kvo_set_kept_under_lock(void *_Nullable kept) { kvo_thread.kept_under_lock = kept; }
KVO_INLINE uint8_t kvo_brief_locks_held(void) { return kvo_thread.brief_locks_held; }
KVO_INLINE void kvo_set_brief_locks_held(uint8_t count) { kvo_thread.brief_locks_held = count; }
KVO_INLINE void *_Nullable kvo_scheduler(void) { return kvo_thread.scheduler; }

// Sets this thread's scheduler, and passes it to `retire` when the thread exits. It is still the thread's scheduler
// during that call. Every thread must give the same function.
void kvo_adopt_scheduler(void *scheduler, void (*retire)(void *));

// MARK: Identifiers

// In C, because Swift checks on every use of a global variable whether it has been initialised.
extern uint64_t kvo_id_counter;

KVO_INLINE uint64_t kvo_take_id(void) { return __atomic_add_fetch(&kvo_id_counter, 1, __ATOMIC_RELAXED); }
KVO_INLINE uint64_t kvo_last_id(void) { return __atomic_load_n(&kvo_id_counter, __ATOMIC_RELAXED); }

// Threads take the numbers of empty slots in blocks, so that most take no locked instruction.
enum { kvo_slot_numbers_in_block = 1 << 16 };
__attribute__((cold)) uint64_t kvo_take_slot_numbers(void);

// A number that no other call has given, with its two lowest bits set.
KVO_INLINE uint64_t kvo_take_slot_number(void) {
  uint64_t number = kvo_thread.slot_number;
  if (__builtin_expect(number % kvo_slot_numbers_in_block == 0, 0)) number = kvo_take_slot_numbers();
  kvo_thread.slot_number = number + 4;
  return number + 3;
}

// Is 2, unless something depends on an empty slot, and then 0. So one test of a slot's bits tells a setter whether it has
// nothing to do but store.
extern uintptr_t kvo_unwatched_slot_mask;

KVO_INLINE uintptr_t kvo_unwatched_slot_bit(void) { return __atomic_load_n(&kvo_unwatched_slot_mask, __ATOMIC_RELAXED); }
KVO_INLINE void kvo_set_unwatched_slot_bit(bool bit) { __atomic_store_n(&kvo_unwatched_slot_mask, 2 * bit, __ATOMIC_RELAXED); }

// MARK: Tasks

// Zero while no task holds its changes back. A task sees its own part in it, which is all that matters.
extern intptr_t kvo_task_hold_count;

KVO_INLINE bool kvo_may_have_task_holds(void) { return __atomic_load_n(&kvo_task_hold_count, __ATOMIC_RELAXED) != 0; }
KVO_INLINE void kvo_count_task_holds(intptr_t more) { __atomic_add_fetch(&kvo_task_hold_count, more, __ATOMIC_RELAXED); }

// Part of Swift's stable ABI. `withUnsafeCurrentTask` gives the same answer at several times the cost.
extern __attribute__((swiftcall)) void *_Nullable swift_task_getCurrent(void);

// Never zero. Differs between tasks, and is the same for all code that runs outside any task.
KVO_INLINE uintptr_t kvo_current_task(void) { return (uintptr_t)swift_task_getCurrent() | 1; }

KVO_INLINE bool kvo_is_in_task(void) { return swift_task_getCurrent() != 0; }

// Whether a local variable of the caller lies on the stack, and not in the frame of a coroutine. If in doubt, false.
KVO_INLINE bool kvo_is_on_stack(const void *variable) {
  return (uintptr_t)variable - (uintptr_t)__builtin_frame_address(0) + 512 < 1024;
}

// Makes a local variable last, in one place, until this call.
KVO_INLINE void kvo_keep_in_memory(const void *variable) { (void)*(const volatile char *)variable; }

// MARK: Actors

// Swift's `UnownedSerialExecutor`, whose layout is part of the stable ABI.
typedef struct {
  uintptr_t identity;
  uintptr_t implementation;
} kvo_executor;

// The executor of the actor that this thread is running. Outside every actor, its identity is zero.
kvo_executor kvo_current_executor(void);

bool kvo_is_on_main_thread_or_queue(void);

// MARK: References

// Part of Swift's runtime. The second returns null, and retains nothing, where the first is true.
extern bool swift_isDeallocating(void *object);
extern void *_Nullable swift_tryRetain(void *object);

// Whether an object, of Swift or of Objective-C, has begun to die, so that no weak reference to it can be formed.
bool kvo_is_dying(void *object);

#if defined(__APPLE__)
// A number that no other object has had. Objective-C keeps it with the object until the end of its `deinit`.
uint64_t kvo_serial_number(void *object);
#endif

KVO_INLINE void *_Nullable kvo_load_reference(void *address) {
  return __atomic_load_n((void **)address, __ATOMIC_ACQUIRE);
}

// Stores `reference` if `expected` is still there, and returns whether it did.
KVO_INLINE bool kvo_replace_reference(void *address, void *_Nullable expected, void *reference) {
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

// Whether a class has stored properties of its own, and was built without the metadata that describes them.
bool kvo_hides_fields(const void *class_type);

// The cases of an enum that have a payload, or -1 without reflection metadata. A type that cannot be found is null.
intptr_t kvo_payload_count(const void *enum_type);
const void *_Nullable kvo_payload_type(const void *enum_type, intptr_t index);

// The cases of an enum that have no payload.
intptr_t kvo_plain_case_count(const void *enum_type);

// The index of an enum value's case among those with a payload. Negative if it has none, or if that cannot be replaced.
intptr_t kvo_payload_index(const void *enum_type, const void *value);
// Gives such a value a copy of another payload of the same case.
void kvo_replace_payload(const void *enum_type, void *value, const void *payload);

bool kvo_is_copyable(const void *type);

// How many bytes at the start of two blocks are the same, and how many before their ends. Each is at most `limit`.
intptr_t kvo_same_bytes_after(const void *start, const void *other_start, intptr_t limit);
intptr_t kvo_same_bytes_before(const void *end, const void *other_end, intptr_t limit);

// MARK: Exclusivity

// Traps, as Swift would, if a property is being accessed further down the stack.
void kvo_check_exclusivity(void *field);

// The runtime's record of an access, which must stay in one place while that lasts. Its size is part of the stable ABI.
typedef struct {
  uintptr_t words[3];
} kvo_access;

// Between these two, any other access to the property by the same thread or task traps.
void kvo_begin_access(void *field, kvo_access *access);
void kvo_end_access(kvo_access *access);

// Swift's optimiser cannot see into C, and only the code generator finds out that this is zero.
KVO_INLINE intptr_t kvo_opaque_zero(void) { return 0; }

// MARK: Key paths

// The address of a stored property of `object`. Null if the key path is anything else.
void *_Nullable kvo_stored_property(void *object, const void *key_path);

#if defined(__APPLE__)
// Whether the identifier of a key path's component is an Objective-C selector.
bool kvo_is_selector(const void *identifier);
#endif

typedef __attribute__((swiftcall)) void (*kvo_getter)(
    __attribute__((swift_indirect_result)) void *result, const void *base, const void *_Nullable arguments,
    uintptr_t arguments_size);

// Calls the getter of a key path component that has no arguments. It borrows `*base` and initialises `*result`.
// The unused pointer is a valid one, so that the trial of a runtime with another convention does not crash.
KVO_INLINE void kvo_call_getter(const void *getter, const void *base, void *result) {
  ((kvo_getter)getter)(result, base, base, 0);
}

typedef __attribute__((swiftcall)) void (*kvo_setter)(
    const void *value, const void *base, const void *_Nullable arguments, uintptr_t arguments_size);

// The same for the setter of a class's property. It borrows both `*value` and `*base`.
KVO_INLINE void kvo_call_setter(const void *setter, const void *value, const void *base) {
  ((kvo_setter)setter)(value, base, base, 0);
}

// MARK: Locks

typedef struct kvo_lock kvo_lock;

kvo_lock *kvo_lock_create(void);
void kvo_lock_destroy(kvo_lock *lock);
void kvo_lock_acquire(kvo_lock *lock);
bool kvo_lock_try(kvo_lock *lock);
void kvo_lock_release(kvo_lock *lock);

// A lock for short stretches in which no user code runs. Zero is unlocked. Letting go of it takes no locked instruction,
// because waiters poll and so need not be woken. Apple's systems use their own lock, which lends its holder priority.
typedef struct {
  uint32_t state;
} kvo_brief_lock;

// Waits a little, and longer the more attempts have failed, up to a millisecond.
void kvo_back_off(intptr_t failed_attempts);

#if defined(__APPLE__)
void kvo_brief_lock_acquire(kvo_brief_lock *lock);
void kvo_brief_lock_release(kvo_brief_lock *lock);
#else
__attribute__((cold)) void kvo_brief_lock_contend(kvo_brief_lock *lock);

KVO_INLINE void kvo_brief_lock_acquire(kvo_brief_lock *lock) {
  if (__builtin_expect(__atomic_exchange_n(&lock->state, 1, __ATOMIC_ACQUIRE), 0)) kvo_brief_lock_contend(lock);
}

KVO_INLINE void kvo_brief_lock_release(kvo_brief_lock *lock) { __atomic_store_n(&lock->state, 0, __ATOMIC_RELEASE); }
#endif

// One of a fixed set of locks, which are never destroyed.
kvo_brief_lock *kvo_lock_for_address(const void *address);

// MARK: Stacks

enum { kvo_new_stack_size = 1 << 20 };

KVO_INLINE uintptr_t kvo_stack_position(void) { return (uintptr_t)__builtin_frame_address(0); }

// Calls `work(context)` on this thread, but on a stack of its own. A processor that Stacks.c does not know keeps its stack.
void kvo_call_on_new_stack(void *context, void (*work)(void *));

// MARK: Standard error

void kvo_print_error(const char *line);

#pragma clang assume_nonnull end

#endif
