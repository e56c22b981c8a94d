/* The memory, the work allowance and the first failure of one compilation. A zeroed job is ready. */
#pragma once

#include "base/arena.h"
#include "headrace.h"

typedef struct {
    hr_arena arena;
    hr_status status;
    const char *problem; /* static */
    uint64_t work;
} hr_regex_job;

/* Some tenths of a second. An automaton can be exponentially larger than its pattern. */
enum { HR_REGEX_MAX_WORK = 100000000 };

/* Each of these gives false, or NULL, once the job has failed. */

static inline bool hr_job_fail(hr_regex_job *job, hr_status status, const char *problem) {
    if (job->status == HR_OK) {
        job->status = status;
        job->problem = problem;
    }
    return false;
}

static inline bool hr_job_decline(hr_regex_job *job, const char *problem) {
    return hr_job_fail(job, HR_UNSUPPORTED, problem);
}

static inline bool hr_job_allocated(hr_regex_job *job, bool allocated) {
    return allocated ? job->status == HR_OK : hr_job_fail(job, HR_NO_MEMORY, "out of host memory");
}

static inline bool hr_job_spend(hr_regex_job *job, uint64_t work) {
    job->work += work;
    return job->work <= HR_REGEX_MAX_WORK ? job->status == HR_OK : hr_job_decline(job, "too many states");
}

static inline void *hr_job_alloc(hr_regex_job *job, size_t count, size_t size) {
    void *items = hr_arena_alloc(&job->arena, count, size);
    return hr_job_allocated(job, items != NULL) ? items : NULL;
}

#define HR_JOB_PUSH(job, list, ...) hr_job_allocated(job, HR_PUSH(&(job)->arena, list, __VA_ARGS__))
