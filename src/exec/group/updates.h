/* The kernels that take a pipeline's rows into a group table.
 *
 * A row that meets a full table or heap is listed as deferred, to be sent again. So all that can run out of room comes
 * first and may be repeated, and a row is counted only once all of that has succeeded. */
#pragma once

#include "exec/group/states.h"

/* A launch's counters: the deferred rows, then those of each grouping. */
enum { HR_DEFERRED_COUNTER };

static inline size_t hr_grouping_counter(size_t grouping) {
    return 1 + grouping * HR_GROUP_COUNTERS;
}

typedef struct {
    hr_generated update, choose; /* the second only if the aggregation chooses values */
    hr_unplaced_rows unplaced;   /* this and the cache's shape are set before each launch */
    hr_cache_plan cache;
} hr_group_kernels;

HR_MUST_CHECK hr_status hr_group_kernels_compile(hr_group_kernels *kernels, hr_pipeline *pipeline,
                                                 const hr_aggregation *aggregation, hr_error *err);
