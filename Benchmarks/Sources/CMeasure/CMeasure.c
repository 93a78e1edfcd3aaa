#include "CMeasure.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>

_Thread_local long measure_checksum;

void escape(void *object) {}

#if __has_include(<valgrind/callgrind.h>)
#include <valgrind/callgrind.h>

void instructions_start_counting(void) {
  CALLGRIND_START_INSTRUMENTATION;
  CALLGRIND_ZERO_STATS;
}

void instructions_stop_counting(const char *label) {
  CALLGRIND_DUMP_STATS_AT(label);
  CALLGRIND_STOP_INSTRUMENTATION;
}
#else
void instructions_start_counting(void) {}
void instructions_stop_counting(const char *label) {}
#endif

extern void *__libc_malloc(size_t);
extern void *__libc_calloc(size_t, size_t);
extern void *__libc_realloc(void *, size_t);
extern void *__libc_memalign(size_t, size_t);
extern void __libc_free(void *);

static atomic_bool is_counting;
static atomic_long allocations, live_bytes, peak_bytes;

void heap_start_counting(void) {
  allocations = live_bytes = peak_bytes = 0;
  is_counting = true;
}

heap_use heap_stop_counting(void) {
  is_counting = false;
  return (heap_use){allocations, live_bytes, peak_bytes};
}

static long chunk_size(void *block) { return (long)(malloc_usable_size(block) + sizeof(size_t)); }

static void *did_allocate(void *block) {
  if (!is_counting || block == NULL) return block;
  allocations++;
  long live = live_bytes += chunk_size(block);
  long peak = peak_bytes;
  while (live > peak && !atomic_compare_exchange_weak(&peak_bytes, &peak, live)) {}
  return block;
}

static void *will_free(void *block) {
  if (is_counting && block != NULL) live_bytes -= chunk_size(block);
  return block;
}

// These take the place of the C library's own, for the whole process.
void *malloc(size_t size) { return did_allocate(__libc_malloc(size)); }
void *calloc(size_t count, size_t size) { return did_allocate(__libc_calloc(count, size)); }
void *realloc(void *block, size_t size) { return did_allocate(__libc_realloc(will_free(block), size)); }
void *aligned_alloc(size_t alignment, size_t size) { return did_allocate(__libc_memalign(alignment, size)); }
void free(void *block) { __libc_free(will_free(block)); }

int posix_memalign(void **block, size_t alignment, size_t size) {
  *block = aligned_alloc(alignment, size);
  return *block == NULL ? ENOMEM : 0;
}
