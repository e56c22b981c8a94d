#include "backend/cuda/device.h"

#include "backend/cuda/memory.h"
#include "backend/cuda/timeline.h"
#include "backend/ring.h"

#include <stdlib.h>

enum { SPIN_NANOSECONDS = 200000, NAP_NANOSECONDS = 50000 };

static hr_status find_queue(hr_cuda_device *device, hr_cuda_queue **out, hr_error *err) {
    int thread = hr_thread_number();
    if (thread < 0) return hr_fail(err, HR_NO_MEMORY, "more than %d threads are using Headrace", HR_MAX_THREADS);
    if ((*out = device->queues[thread])) return HR_OK;
    hr_cuda_queue *queue = calloc(1, sizeof *queue);
    if (!queue) return hr_no_memory(err);
    hr_status status =
        hr_cuda_check(hr_cu.create_stream(&queue->stream, HR_CU_STREAM_NON_BLOCKING), "create a stream", err);
    if (status == HR_OK)
        device->queues[thread] = *out = queue;
    else
        free(queue);
    return status;
}

hr_cu_result hr_cuda_select(const hr_cuda_device *device, hr_cu_context *displaced) {
    *displaced = NULL;
    (void)hr_cu.get_context(displaced);
    return *displaced == device->context ? HR_CUDA_SUCCESS : hr_cu.set_context(device->context);
}

void hr_cuda_restore(hr_cu_context displaced) {
    (void)hr_cu.set_context(displaced);
}

hr_status hr_cuda_enter(const hr_backend *backend, hr_cuda_queue **out, hr_error *err) {
    hr_cu_context displaced;
    HR_CHECK(hr_cuda_check(hr_cuda_select(backend->state, &displaced), "select the GPU", err));
    hr_status status = find_queue(backend->state, out, err);
    if (status == HR_OK)
        (*out)->displaced = displaced;
    else
        hr_cuda_restore(displaced);
    return status;
}

static bool is_kernel_fault(hr_cu_result result) {
    return result == HR_CUDA_ERROR_ILLEGAL_ADDRESS ||
           (result >= HR_CUDA_ERROR_HARDWARE_STACK_ERROR && result <= HR_CUDA_ERROR_LAUNCH_FAILED);
}

hr_status hr_cuda_leave(hr_cuda_queue *queue, hr_cu_result result, const char *action, hr_error *err) {
    hr_cuda_restore(queue->displaced);
    hr_status status = hr_cuda_check(result, action, err);
    if (err && is_kernel_fault(result))
        hr_error_set(err,
                     "%s. A kernel faulted, so this process cannot use the GPU again. This thread's latest was %s; "
                     "with CUDA_LAUNCH_BLOCKING=1 the latest is the one at fault",
                     err->message, queue->last_kernel[0] ? queue->last_kernel : "none");
    return status;
}

/* The driver spins, which answers soonest. But while other threads are filling the ring they need the core more. */
hr_cu_result hr_cuda_await(const hr_backend *backend, hr_cuda_queue *queue) {
    int64_t start = hr_nanoseconds();
    while (hr_ring_is_busy(backend->ring) && hr_cu.query_stream(queue->stream) == HR_CUDA_ERROR_NOT_READY)
        if (hr_nanoseconds() - start > SPIN_NANOSECONDS) hr_sleep(NAP_NANOSECONDS);
    hr_cu_result result = hr_cu.await_stream(queue->stream);
    if (queue->timed_count) hr_cuda_trace_launches(backend->state, queue);
    return result;
}

/* Waiting for the whole context would also wait for the program's other users of the GPU. */
hr_cu_result hr_cuda_await_all(const hr_cuda_device *device) {
    hr_cu_result result = HR_CUDA_SUCCESS;
    for (int thread = 0; thread < HR_MAX_THREADS && result == HR_CUDA_SUCCESS; thread++) {
        const hr_cuda_queue *queue = device->queues[thread];
        if (queue) result = hr_cu.await_stream(queue->stream);
    }
    return result;
}

void hr_cuda_free_queues(hr_cuda_device *device) {
    for (int thread = 0; thread < HR_MAX_THREADS; thread++) {
        hr_cuda_queue *queue = device->queues[thread];
        if (!queue) continue;
        hr_cuda_free_spares(device, queue);
        (void)hr_cu.await_stream(queue->stream);
        hr_cuda_free_timers(queue);
        if (queue->landing) (void)hr_cu.free_pinned(queue->landing);
        (void)hr_cu.destroy_stream(queue->stream);
        free(queue);
    }
}
