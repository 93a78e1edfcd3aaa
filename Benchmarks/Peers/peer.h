// What the peers' workloads share. Each sets itself up, times one loop, and returns the checksum of that loop.

#include <time.h>

static long checksum;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

#ifdef __cplusplus
#define EXPORTED extern "C"
#else
#define EXPORTED
#endif

#define WORKLOAD(name) EXPORTED long name(long iterations, long size, double *nanoseconds)

// Runs the statements with `i` from 1 to `iterations`.
#define TIMED(...) \
  checksum = 0; \
  double start = now(); \
  for (long i = 1; i <= iterations; i++) { __VA_ARGS__; } \
  *nanoseconds = now() - start; \
  long result = checksum
