/* The state of an open CUDA device, and of each thread's queue on it. */
#pragma once

#include "backend/cuda/driver.h"
#include "backend/target.h"
#include "base/process.h"

enum { HR_CUDA_SPARE_BLOCKS = 64, HR_CUDA_TIMED_LAUNCHES = 256 };

/* Only its thread touches a queue, except that any thread may wait for its stream. */
typedef struct {
    hr_cu_stream stream;
    hr_cu_context displaced;          /* what the program had made current, from entering to leaving */
    void *landing;                    /* pinned, for small downloads; NULL until the first */
    char last_kernel[HR_LABEL_BYTES]; /* a copy, since the kernel may be unloaded */

    /* Small blocks that this queue freed, and so can use again at once. An empty one has zero bytes. */
    struct {
        hr_cu_address address;
        int64_t bytes;
    } spares[HR_CUDA_SPARE_BLOCKS];
    unsigned next_evicted;

    /* While tracing: the launches since the last wait. Their events are made when first needed. */
    struct {
        hr_cu_event start, end;
        char kernel[HR_LABEL_BYTES];
        int64_t blocks;
    } timed[HR_CUDA_TIMED_LAUNCHES];
    int timed_count;
} hr_cuda_queue;

struct hr_fence {
    hr_cu_event event;
    hr_fence *next_idle;
};

typedef struct {
    hr_cu_context context;
    hr_cuda_card card;
    int driver_version;
    hr_cu_pool pool;          /* NULL with managed memory, and on a device that has no stream-ordered allocation */
    int64_t managed_capacity; /* zero unless the memory is managed */
    pthread_mutex_t fence_lock;
    hr_fence *idle_fences;
    hr_cu_event origin; /* while tracing: ties the device's clock to the host's */
    int64_t origin_nanoseconds;
    hr_cuda_queue *_Atomic queues[HR_MAX_THREADS]; /* by thread number */
} hr_cuda_device;

/* Makes the device current on the calling thread. `displaced` is what was current before, which may be none. */
hr_cu_result hr_cuda_select(const hr_cuda_device *device, hr_cu_context *displaced);
void hr_cuda_restore(hr_cu_context displaced);

/* Selects the device, and gives the calling thread's queue. */
HR_MUST_CHECK hr_status hr_cuda_enter(const hr_backend *backend, hr_cuda_queue **out, hr_error *err);

/* Restores the displaced device, and turns the driver's result into a status. */
hr_status hr_cuda_leave(hr_cuda_queue *queue, hr_cu_result result, const char *action, hr_error *err);

/* These are called between entering and leaving. */
hr_cu_result hr_cuda_await(const hr_backend *backend, hr_cuda_queue *queue);
hr_cu_result hr_cuda_await_all(const hr_cuda_device *device);

/* The device must be current and idle. */
void hr_cuda_free_queues(hr_cuda_device *device);

static inline hr_cu_address hr_cuda_address(const void *device) {
    return (hr_cu_address)(uintptr_t)device;
}
