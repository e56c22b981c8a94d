#include "base/watch.h"

#include "base/process.h"

enum { NANOSECONDS_BETWEEN_REPORTS = 50 * 1000 * 1000 };

hr_status hr_watch_report(hr_watch *watch, hr_error *err) {
    if (!watch->watcher.proceed) return HR_OK;
    int64_t now = hr_nanoseconds();
    if (now < watch->next_report) return HR_OK;
    bool is_first = watch->next_report == 0; /* a short query is not worth a call */
    watch->next_report = now + NANOSECONDS_BETWEEN_REPORTS;
    hr_progress progress = {watch->watcher.data, watch->rows_read, watch->rows_to_read};
    if (is_first || watch->watcher.proceed(&progress)) return HR_OK;
    return hr_fail(err, HR_CANCELLED, "the query was cancelled");
}
