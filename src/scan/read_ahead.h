/* Keeps several batches of a scan loading at once, so that some are read while others are decompressed and decoded. */
#pragma once

#include "memory/scope.h"

/* The first member of a format's batch: a run of rows that is fetched as one. */
typedef struct {
    int64_t rows;
    const char *path; /* of its first file */
    bool needs_loading;
    int64_t loaded_bytes, working_bytes; /* estimates of the device memory that it takes: at rest, and while loading */
} hr_batch_head;

/* How a format cuts a scan into batches and loads them. */
typedef struct {
    size_t batch_size;
    bool (*is_done)(const void *scan);

    /* Makes the next batch, which starts zeroed and is freed even if this fails. One thread at a time. */
    hr_status (*plan)(void *scan, hr_batch_head *batch, hr_error *err);

    /* On any thread. After a failure it may be called again. */
    hr_status (*load)(void *scan, hr_batch_head *batch, hr_error *err);
    void (*free)(const void *scan, hr_batch_head *batch);
    const char *kernels[4]; /* that most loads launch, and then NULL */
} hr_batch_format;

typedef struct hr_read_ahead hr_read_ahead;

/* NULL when memory runs out. */
hr_read_ahead *hr_read_ahead_new(const hr_run *run, const hr_batch_format *format, void *scan);

/* Waits for the loads that are under way. Accepts NULL. */
void hr_read_ahead_free(hr_read_ahead *ahead);

/* One thread at a time calls these two. A failure to start is left for `take` to meet. */
void hr_read_ahead_start(hr_read_ahead *ahead);

/* The next batch, loaded; it has no rows at the end. Free it even if this fails. */
HR_MUST_CHECK hr_status hr_read_ahead_take(hr_read_ahead *ahead, hr_batch_head *out, hr_error *err);
