/* The one thread pool of the process, and image memory. Part of libvsoc_rt's C interface. */
#ifndef VSOC_PARALLEL_PARALLEL_H
#define VSOC_PARALLEL_PARALLEL_H

#include <stddef.h>

#include "simd/cpu.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct vsoc_topology {
  int threads;        /* min(affinity, cgroup quota, VSOC_THREADS) */
  int physical_cores; /* among the allowed ones, and no more than `threads` */
  int may_pin;        /* Linux, unless VSOC_PIN=0 */
  size_t l1_bytes, l2_bytes, last_level_bytes;
} vsoc_topology;

/* For the calling thread, now: a changed affinity or environment counts from the next call. */
VSOC_RT_API vsoc_topology vsoc_get_topology(void);

typedef struct vsoc_job {
  void (*run)(void* context, int part);
  /* Called on the caller's thread every few milliseconds while it waits for others. May be null. */
  void (*while_waiting)(void* context);
  void* context;
  int parts;
  int threads; /* the caller counts as one */
  int pin;
} vsoc_job;

/* Runs each part once, and returns when all are done. Each thread starts on its own run of
   consecutive parts, and then helps the others. If the pool is in use, the caller does them all. */
VSOC_RT_API void vsoc_parallel_for(const vsoc_job* job);

/* 64-byte aligned memory, or null. Large blocks that are given back are kept for a while, so that
   a temporary image costs no page faults. */
VSOC_RT_API void* vsoc_allocate(size_t bytes);
VSOC_RT_API void vsoc_free(void* memory);

#ifdef __cplusplus
}
#endif

#endif
