#include "exec/control.h"

#include "base/process.h"

enum { NANOSECONDS_BETWEEN_REPORTS = 50 * 1000 * 1000 };

hr_status hr_control_report(hr_control *control, hr_error *err) {
    if (!control->watcher.proceed) return HR_OK;
    int64_t now = hr_nanoseconds();
    if (now < control->next_report) return HR_OK;
    bool is_first = control->next_report == 0; /* a short query is not worth a call */
    control->next_report = now + NANOSECONDS_BETWEEN_REPORTS;
    hr_progress progress = {control->watcher.data, control->rows_read, control->rows_to_read};
    if (is_first || control->watcher.proceed(&progress)) return HR_OK;
    return hr_fail(err, HR_CANCELLED, "the query was cancelled");
}
