#ifndef CMEASURE_H
#define CMEASURE_H

// A per-thread checksum. A captured Swift variable would add an exclusivity check to every contestant's handler.
extern _Thread_local long measure_checksum;

static inline void tally(long amount) { measure_checksum += amount; }

static inline long take_tally(void) {
  long total = measure_checksum;
  measure_checksum = 0;
  return total;
}

void escape(void *object);

// Under Callgrind, these count what runs between them and file it under `label`. Otherwise they do nothing.
void instructions_start_counting(void);
void instructions_stop_counting(const char *label);

typedef struct {
  long allocations;
  // Whole chunks, with the allocator's header and rounding.
  long live_bytes;
  long peak_bytes;
} heap_use;

// Counts what all threads allocate and free between the two calls. Needs glibc.
void heap_start_counting(void);
heap_use heap_stop_counting(void);

#endif
