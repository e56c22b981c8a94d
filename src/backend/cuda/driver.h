/* The CUDA driver, which is loaded and started once in a process. */
#pragma once

#include "backend/cuda/abi.h"
#include "base/error.h"

/* Usable once hr_cuda_start has succeeded. */
extern hr_cuda_functions hr_cu;

/* `version` is of the newest CUDA that the driver runs: 13000 for 13.0. It is zero if there is no usable driver, and
 * may be set after a failure, when the driver finds no device. */
HR_MUST_CHECK hr_status hr_cuda_start(int *version, hr_error *err);

/* HR_OK, or a failure whose message says that the driver could not do `action`. */
HR_MUST_CHECK hr_status hr_cuda_check(hr_cu_result result, const char *action, hr_error *err);

typedef struct {
    int handle;
    char model[128];
    int architecture; /* 90 for compute capability 9.0 */
    int multiprocessors, threads_per_multiprocessor;
    hr_cu_uuid uuid; /* of its MIG instance, if it is one */
    bool has_pools, has_concurrent_managed_access, is_integrated;
    size_t bytes;
} hr_cuda_card;

/* Starts no context. */
HR_MUST_CHECK hr_status hr_cuda_find_card(int ordinal, hr_cuda_card *out, hr_error *err);
