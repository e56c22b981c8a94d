/* The inside of the pool and its buffers.
 *
 * 1. The pool's lock guards every field of both, and is never held during a transfer or a call to the backend.
 * 2. A buffer that is `moving` belongs to the thread that set the flag. Others wait for `settled`.
 * 3. A buffer is in one of the pool's two lists exactly when it is on the device, unpinned and not moving.
 * 4. `used` is raised before memory is allocated and lowered after it is freed, and never passes the limit. */
#pragma once

#include "memory/buffer.h"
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
    void *device, *host;
    int64_t disk_offset;
    bool moving, droppable, dropped;
};

struct hr_pool {
    hr_backend *backend;
    int64_t limit, host_limit;
    pthread_mutex_t lock;
    pthread_cond_t settled;
    _Atomic int64_t used, pinned; /* read without the lock */
    int64_t host_used;
    int leaving; /* device copies that threads are now giving up */
    hr_buffer_link unpinned, droppable;
    hr_spill_file spill;
};

/* These are called with the lock held. The last three let go of it while they work. */
void hr_pool_list(hr_buffer *buffer);
void hr_pool_unlist(hr_buffer *buffer);
void hr_pool_note_peak(const hr_pool *pool, hr_counters *counters);

/* Gives a moving buffer device memory, evicting others to make room, and counts it as pinned. */
HR_MUST_CHECK hr_status hr_pool_place(hr_buffer *buffer, hr_counters *counters, hr_error *err);

/* Each frees copies of a buffer that is moving, and is not counted as pinned. */
void hr_pool_free_device_copy(hr_buffer *buffer);
void hr_pool_free_spilled_copies(hr_buffer *buffer);

/* What a buffer costs the budget, given that the device aligns allocations. */
int64_t hr_buffer_cost(const hr_buffer *buffer);
