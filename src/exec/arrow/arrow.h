/* Arrow in and out. */
#pragma once

#include "memory/source.h"
#include "plan/plan.h"

/* The source for a node of kind HR_PLAN_ARROW. It touches no device until `start` or `next`. */
HR_MUST_CHECK hr_status hr_arrow_open(const hr_run *run, const hr_plan *plan, hr_source **out, hr_error *err);

/* Copies plain chunks to the host, as hr_table_export describes. There may be no chunks, or no columns. If it `spends`
 * them, it releases their columns as it goes. `watch` is optional. */
HR_MUST_CHECK hr_status hr_arrow_export(const hr_run *run, hr_watch *watch, hr_chunk *const *chunks, size_t chunk_count,
                                        const hr_type *types, const char *const *names, size_t column_count,
                                        bool spends, struct ArrowArrayStream *out, hr_error *err);
