/* Device memory, from a stream-ordered pool of the driver's that keeps what it has been given; or managed. */
#pragma once

#include "backend/cuda/device.h"

/* The device must be current. */
HR_MUST_CHECK hr_status hr_cuda_open_pool(hr_cuda_device *device, const hr_cuda_card *card, hr_error *err);
void hr_cuda_free_spares(const hr_cuda_device *device, hr_cuda_queue *queue);

/* The target's slots. */
HR_MUST_CHECK hr_status hr_cuda_alloc(hr_backend *backend, int64_t bytes, void **out, hr_error *err);
void hr_cuda_free(hr_backend *backend, void *memory, int64_t bytes);
HR_MUST_CHECK hr_status hr_cuda_alloc_mappable(hr_backend *backend, int64_t bytes, void **out, hr_error *err);
void hr_cuda_free_mappable(hr_backend *backend, void *memory);
HR_MUST_CHECK hr_status hr_cuda_pin(hr_backend *backend, void *host, int64_t bytes, hr_error *err);
void hr_cuda_unpin(hr_backend *backend, void *host);
HR_MUST_CHECK hr_status hr_cuda_capacity(hr_backend *backend, int64_t held, int64_t *out, hr_error *err);
HR_MUST_CHECK hr_status hr_cuda_trim(hr_backend *backend, hr_error *err);
HR_MUST_CHECK hr_status hr_cuda_use_managed_memory(hr_backend *backend, hr_error *err);
void hr_cuda_prefetch(hr_backend *backend, const void *memory, int64_t bytes);
