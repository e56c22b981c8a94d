#include "backend/cuda/timeline.h"

#include "base/trace.h"

#include <string.h>

static bool record(hr_cu_event *event, hr_cu_stream stream) {
    if (!*event && hr_cu.create_event(event, HR_CU_EVENT_DEFAULT) != HR_CUDA_SUCCESS) return false;
    return hr_cu.record_event(*event, stream) == HR_CUDA_SUCCESS;
}

void hr_cuda_start_clock(hr_cuda_device *device, const hr_cuda_queue *queue) {
    if (hr_tracing && record(&device->origin, queue->stream) && hr_cu.await_stream(queue->stream) == HR_CUDA_SUCCESS)
        device->origin_nanoseconds = hr_nanoseconds();
}

bool hr_cuda_start_timer(const hr_cuda_device *device, hr_cuda_queue *queue) {
    if (!device->origin_nanoseconds) return false;
    if (queue->timed_count == HR_CUDA_TIMED_LAUNCHES) {
        (void)hr_cu.await_stream(queue->stream);
        hr_cuda_trace_launches(device, queue);
    }
    return record(&queue->timed[queue->timed_count].start, queue->stream);
}

void hr_cuda_stop_timer(hr_cuda_queue *queue, const hr_kernel_call *call) {
    memcpy(queue->timed[queue->timed_count].kernel, call->entry, HR_LABEL_BYTES);
    queue->timed[queue->timed_count].blocks = call->blocks;
    if (record(&queue->timed[queue->timed_count].end, queue->stream)) queue->timed_count++;
}

void hr_cuda_trace_launches(const hr_cuda_device *device, hr_cuda_queue *queue) {
    for (int i = 0; i < queue->timed_count; i++) {
        float since_origin, length; /* milliseconds */
        if (hr_cu.time_events(&since_origin, device->origin, queue->timed[i].start) != HR_CUDA_SUCCESS ||
            hr_cu.time_events(&length, queue->timed[i].start, queue->timed[i].end) != HR_CUDA_SUCCESS)
            continue;
        int64_t start = device->origin_nanoseconds + (int64_t)(since_origin * 1e6);
        hr_trace_span(hr_thread_number(), start, start + (int64_t)(length * 1e6), "kernel %s, %lld blocks",
                      queue->timed[i].kernel, (long long)queue->timed[i].blocks);
    }
    queue->timed_count = 0;
}

void hr_cuda_free_timers(hr_cuda_queue *queue) {
    for (int i = 0; i < HR_CUDA_TIMED_LAUNCHES; i++) {
        if (queue->timed[i].start) (void)hr_cu.destroy_event(queue->timed[i].start);
        if (queue->timed[i].end) (void)hr_cu.destroy_event(queue->timed[i].end);
    }
}
