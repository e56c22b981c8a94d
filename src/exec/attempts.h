/* A query that runs out of memory is run again if the cause can be removed: another program has taken device memory, so
 * it is planned for less; other queries held the memory, so it runs alone; or its chunks were too large. So is one
 * whose kernels relied on a file's statistics, if the data contradicts them.
 *
 *     hr_attempts attempts = hr_attempts_for(table, plan, watcher);
 *     do {
 *         status = hr_attempt_start(&attempts, err);
 *         hr_attempt_plan(&attempts);
 *         ...
 *     } while (hr_attempt_end(&attempts, status));
 */
#pragma once

#include "exec/table.h"

typedef struct {
    hr_table *table;
    hr_watcher watcher;
    bool takes_turns; /* its inputs can be read again, and cannot run queries of their own, so it may be waited for */
    bool may_repeat, doubts_statistics;
    bool wants_to_be_alone, has_small_chunks, is_running, had_company;
    int count;
    int64_t limit, starts;
} hr_attempts;

hr_attempts hr_attempts_for(hr_table *table, const hr_plan *plan, const hr_watcher *watcher);

/* Sizes the table's chunks for the memory that there is now. Not for a query that has begun. */
void hr_attempt_plan(hr_attempts *attempts);

/* Waits for the query's turn; HR_CANCELLED if the watcher tires of that. hr_attempt_end follows in any case. */
HR_MUST_CHECK hr_status hr_attempt_start(hr_attempts *attempts, hr_error *err);

/* True if the query, which has been closed if it failed, should be run again. */
bool hr_attempt_end(hr_attempts *attempts, hr_status status);
