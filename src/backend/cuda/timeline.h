/* Adds to the trace when each kernel ran, by the device's own clock. The device must be current. */
#pragma once

#include "backend/cuda/device.h"

void hr_cuda_start_clock(hr_cuda_device *device, const hr_cuda_queue *queue);

/* These go round a launch; the second only if the first gives true. */
bool hr_cuda_start_timer(const hr_cuda_device *device, hr_cuda_queue *queue);
void hr_cuda_stop_timer(hr_cuda_queue *queue, const hr_kernel_call *call);

/* The queue must be idle. */
void hr_cuda_trace_launches(const hr_cuda_device *device, hr_cuda_queue *queue);
void hr_cuda_free_timers(hr_cuda_queue *queue);
