/* How a test steers and inspects the stand-in for the CUDA driver, which exports one of these as `stand_in`. */
#pragma once

#include "backend/cuda/abi.h"

#include <stdbool.h>
#include <stdint.h>

#define STAND_IN_NUMBER(name, symbol, ...) CALL_##name,
typedef enum { HR_CUDA_FUNCTIONS(STAND_IN_NUMBER) CALL_COUNT } stand_in_call;

typedef struct {
    int version, devices, architecture;
    bool has_pools, has_managed_access, is_integrated;
    int64_t capacity;

    /* The countdown is over calls of `failing`, or over those that create or queue something if it is CALL_COUNT. The
     * call that takes it to zero gives `failure`. */
    stand_in_call failing;
    int countdown;
    hr_cu_result failure;
    hr_cu_result fatal; /* every call in a context gives it; a launch sets it if STAND_IN_KERNELS_FAULT is set */

    int64_t calls[CALL_COUNT];
    int64_t device_bytes, live_objects; /* objects: blocks, streams, events, pools and modules */
    const char *misuse;                 /* the first thing that a real driver would not have forgiven */
    uint64_t release_threshold;
    int64_t managed_bytes;
    uint64_t prefetched; /* the latest prefetch's address, and its device, when the latest kernel was launched */
    int prefetched_to;
    unsigned blocks, threads; /* of the latest launch */
    uint64_t first_argument;
} stand_in_driver;
