/* Runs a kernel in the GPU's shape, in orders that a GPU may choose but rarely does.
 *
 * Blocks run in shuffled order. Within one, a warp runs as far ahead of the others as it can, and its lanes take turns
 * in shuffled order. So a missing barrier gives a wrong answer, and threads that fail to meet give an error. */
#pragma once

#include "backend/cpu/module.h"

typedef struct hr_scheduler hr_scheduler; /* for one thread at a time */

/* HEADRACE_WARP_SEED, a number, chooses other orders. */
HR_MUST_CHECK hr_status hr_scheduler_new(hr_scheduler **out, hr_error *err);
void hr_scheduler_free(hr_scheduler *scheduler);
HR_MUST_CHECK hr_status hr_scheduler_run(hr_scheduler *scheduler, const hr_kernel_call *call, hr_error *err);
