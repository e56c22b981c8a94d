/* Keeps a query's watcher informed. Only the thread that runs the query may use it. */
#pragma once

#include "base/error.h"

typedef struct {
    hr_watcher watcher; /* zeroed if nothing watches */
    int64_t rows_read, rows_to_read;
    int64_t next_report; /* in nanoseconds */
} hr_watch;

/* Tells the watcher how far the query is, if it is time to. HR_CANCELLED if the watcher says to stop. */
HR_MUST_CHECK hr_status hr_watch_report(hr_watch *watch, hr_error *err);
