/* What a query shares with the queries that finish its partitions. */
#pragma once

#include "exec/options.h"

#include <stdatomic.h>

typedef struct {
    hr_join_policy joins;
    int64_t device_bytes;         /* the limit; when explaining, a guess at it */
    _Atomic int64_t *state_bytes; /* what tables take, over all of the context's queries */

    hr_watcher watcher; /* zeroed if nothing watches */
    int64_t rows_read, rows_to_read;
    int64_t next_report; /* in nanoseconds */
} hr_control;

/* Tells the watcher how far the query is, if it is time to. HR_CANCELLED if the watcher says to stop. */
HR_MUST_CHECK hr_status hr_control_report(hr_control *control, hr_error *err);
