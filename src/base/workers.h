/* Long-lived threads, one per usable core, for reading, staging and copying. */
#pragma once

#include "base/error.h"

#include <sched.h>

typedef struct hr_workers hr_workers;

/* Threads start on first use. */
HR_MUST_CHECK hr_status hr_workers_new(hr_workers **out, hr_error *err);
void hr_workers_free(hr_workers *workers);

/* Before their first use: there is then a thread for each of those cores at most, and all stay on them. */
void hr_workers_keep_to(hr_workers *workers, const cpu_set_t *cores);
int hr_workers_count(const hr_workers *workers);

typedef hr_status (*hr_task)(void *shared, size_t index, hr_error *err);

/* Runs task(shared, 0 .. count - 1) and returns when all have ended. Indexes start in order, and callers are served
 * first come, first served. The caller works on its own tasks too, so calls may nest. After a failure no more start,
 * and the failure with the lowest index is returned. */
HR_MUST_CHECK hr_status hr_parallel_for(hr_workers *workers, size_t count, hr_task task, void *shared, hr_error *err);

/* Work that mostly waits, such as driving a batch through the device. It starts at once, on a thread that is reused
 * afterwards and is not one of those above. Every job is joined exactly once. */
typedef struct hr_job hr_job;
HR_MUST_CHECK hr_status hr_job_start(hr_workers *workers, void (*work)(void *), void *data, hr_job **out,
                                     hr_error *err);
void hr_job_join(hr_job *job);
