/* The inside of the pool and its buffers.
 *
 * 1. The pool's lock guards every field of both, and is never held during a transfer or a call to the backend.
 * 2. A buffer that is `moving` belongs to the thread that set the flag. Others wait for `settled`.
 * 3. Of a buffer that is `saving`, only `host` and `disk_offset` belong to that thread. Others may pin it meanwhile,
 *    but not free its device copy.
 * 4. A buffer is in `unpinned` or `droppable` exactly when it is on the device, unpinned and not moving.
 * 5. `used` is raised before memory is allocated and lowered after it is freed. It is never raised past the limit,
 *    though the limit may fall below it. */
#pragma once

#include "base/workers.h"
#include "memory/buffer.h"
#include "memory/host_tier.h"
#include "memory/spill_file.h"

enum { HR_NOT_ON_DISK = -1 };

/* A ring of buffers, from the least recently used on. */
typedef struct hr_buffer_link {
    struct hr_buffer_link *previous, *next;
} hr_buffer_link;

struct hr_buffer {
    hr_buffer_link link;
    hr_pool *pool;
    int64_t size;
    _Atomic int64_t references; /* raised without the lock, by those who have one */
    int64_t pins;
    int64_t listed_at; /* by the pool's clock */
    void *device;
    hr_host_copy *host;
    int64_t disk_offset;
    bool moving, saving, saved, was_evicted, droppable, dropped, is_crate;
};

struct hr_pool {
    hr_backend *backend;
    hr_workers *workers; /* its own, so that an eviction does not queue behind a scan's reads */
    pthread_mutex_t lock;
    pthread_cond_t settled;
    _Atomic int64_t limit, used, pinned, lent; /* read without the lock; what is lent is also pinned */
    int64_t asked_limit;
    _Atomic int64_t next_measure; /* in nanoseconds */
    _Atomic int64_t saved_count;  /* buffers with a copy on the host or the disk */
    int leaving;                  /* threads that are saving or giving up device copies */
    hr_buffer_link unpinned, droppable;
    hr_buffer_link crates;     /* the idle ones, which stay pinned */
    int64_t clock, idle_until; /* no queued work uses a buffer that was listed by `idle_until` */
    hr_host_tier host;
    hr_spill_file spill;

    /* The thread that saves buffers before their room is needed. */
    struct {
        hr_job *job;
        pthread_cond_t called;
        bool has_work, must_stop;
        int64_t evicted_since_call;
    } saver;

    struct {
        hr_job *job;
        pthread_cond_t called;
        bool must_stop;
        int64_t freed_bytes; /* since they were last given back */
    } idle;
};

/* It has one reference and one pin. */
HR_MUST_CHECK hr_status hr_pool_new_buffer(hr_pool *pool, hr_counters *counters, int64_t bytes, bool is_crate,
                                           hr_buffer **out, hr_error *err);

/* These are called with the lock held. All but the first three let go of it while they work. */
void hr_pool_list(hr_buffer *buffer);
void hr_pool_unlist(hr_buffer *buffer);
void hr_pool_note_peak(const hr_pool *pool, hr_counters *counters);

/* Gives a moving buffer device memory, evicting others to make room, and counts it as pinned. */
HR_MUST_CHECK hr_status hr_pool_place(hr_buffer *buffer, hr_counters *counters, hr_error *err);

/* Each frees copies of a buffer that is moving, and is not counted as pinned. */
void hr_pool_free_device_copy(hr_buffer *buffer);
void hr_pool_free_saved_copy(hr_buffer *buffer);

/* What a buffer costs the budget, given that the device aligns allocations. */
int64_t hr_buffer_cost(const hr_buffer *buffer);
