#include "backend/kernels.h"
#include "backend/ring.h"
#include "base/numbers.h"
#include "base/trace.h"

#include <stdlib.h>

static int64_t padded(int64_t bytes) {
    return hr_round_up(hr_max(bytes, 1), 16);
}

hr_status hr_backend_open(hr_target target, int ordinal, hr_backend **out, hr_error *err) {
    static const hr_target_ops *const targets[] = {
        [HR_TARGET_CUDA] = &hr_cuda_ops, [HR_TARGET_CPU] = &hr_cpu_ops, [HR_TARGET_WARPS] = &hr_warp_ops};
    hr_status status;
    int64_t start = hr_trace_begin();
    *out = NULL;
    hr_backend *backend = calloc(1, sizeof *backend);
    if (!backend) return hr_no_memory(err);
    backend->ops = targets[target];
    backend->facts.target = target;
    backend->fork_count = hr_fork_count();
    backend->ring = hr_ring_new();
    HR_TRY(backend->ring ? HR_OK : hr_no_memory(err));
    HR_TRY(backend->ops->open(backend, ordinal, err));
    HR_TRY(hr_kernels_open(backend, err));
    HR_TRACE_END(start, "open %s", backend->facts.name);
    *out = backend;
done:
    if (status != HR_OK) hr_backend_close(backend);
    return status;
}

hr_status hr_backend_check_process(const hr_backend *backend, hr_error *err) {
    if (backend->fork_count == hr_fork_count()) return HR_OK;
    return hr_fail(err, HR_DEVICE, "%s was opened before this process forked: start processes with the 'spawn' method",
                   backend->facts.name);
}

void hr_backend_close(hr_backend *backend) {
    if (!backend || hr_backend_check_process(backend, NULL) != HR_OK) return;
    if (backend->kernels) (void)backend->ops->wait_all(backend, NULL);
    hr_kernels_close(backend);
    hr_ring_free(backend);
    backend->ops->close(backend);
    free(backend);
    hr_trace_flush();
}

const hr_device_facts *hr_backend_facts(const hr_backend *backend) {
    return &backend->facts;
}

hr_status hr_backend_alloc(hr_backend *backend, int64_t bytes, void **out, hr_error *err) {
    *out = NULL;
    HR_CHECK(hr_backend_check_process(backend, err));
    int64_t start = hr_trace_begin();
    hr_status status = backend->ops->alloc(backend, padded(bytes), out, err);
    HR_TRACE_IF_SLOW(start, 100, "allocate %lld bytes", (long long)bytes);
    return status;
}

void hr_backend_free(hr_backend *backend, void *device, int64_t bytes) {
    if (!device || hr_backend_check_process(backend, NULL) != HR_OK) return;
    int64_t start = hr_trace_begin();
    backend->ops->free(backend, device, padded(bytes));
    HR_TRACE_IF_SLOW(start, 100, "free");
}

hr_status hr_backend_alloc_mappable(hr_backend *backend, int64_t bytes, void **out, hr_error *err) {
    if (!backend->ops->alloc_mappable) return hr_backend_alloc(backend, bytes, out, err);
    *out = NULL;
    return backend->ops->alloc_mappable(backend, padded(bytes), out, err);
}

void hr_backend_free_mappable(hr_backend *backend, void *device, int64_t bytes) {
    if (backend->ops->free_mappable)
        backend->ops->free_mappable(backend, device);
    else
        hr_backend_free(backend, device, bytes);
}

void *hr_backend_select(hr_backend *backend) {
    return backend->ops->select ? backend->ops->select(backend) : NULL;
}

void hr_backend_deselect(hr_backend *backend, void *displaced) {
    if (backend->ops->deselect) backend->ops->deselect(displaced);
}

hr_status hr_backend_capacity(hr_backend *backend, int64_t held, int64_t *out, hr_error *err) {
    *out = backend->facts.free_bytes;
    HR_CHECK(hr_backend_check_process(backend, err));
    return backend->ops->capacity ? backend->ops->capacity(backend, held, out, err) : HR_OK;
}

hr_status hr_backend_trim(hr_backend *backend, hr_error *err) {
    HR_CHECK(hr_backend_check_process(backend, err));
    return (backend->ops->trim ? backend->ops->trim : backend->ops->wait_all)(backend, err);
}

hr_status hr_backend_wait_for_others(hr_backend *backend, hr_error *err) {
    HR_CHECK(hr_backend_check_process(backend, err));
    return (backend->ops->wait_for_others ? backend->ops->wait_for_others : backend->ops->wait_all)(backend, err);
}

hr_status hr_backend_use_managed_memory(hr_backend *backend, hr_error *err) {
    return backend->ops->use_managed_memory ? backend->ops->use_managed_memory(backend, err) : HR_OK;
}

void hr_backend_prefetch(hr_backend *backend, const void *device, int64_t bytes) {
    if (backend->ops->prefetch && bytes > 0) backend->ops->prefetch(backend, device, bytes);
}

hr_status hr_backend_fill(hr_backend *backend, void *device, int byte, int64_t bytes, hr_error *err) {
    HR_CHECK(hr_backend_check_process(backend, err));
    return bytes > 0 ? backend->ops->fill(backend, device, byte, bytes, err) : HR_OK;
}

hr_status hr_backend_copy(hr_backend *backend, void *to, const void *from, int64_t bytes, hr_error *err) {
    HR_CHECK(hr_backend_check_process(backend, err));
    return bytes > 0 ? backend->ops->copy(backend, to, from, bytes, HR_WITHIN_DEVICE, err) : HR_OK;
}

hr_status hr_fence_place(hr_backend *backend, hr_fence **out, hr_error *err) {
    *out = NULL;
    HR_CHECK(hr_backend_check_process(backend, err));
    return backend->ops->place_fence(backend, out, err);
}

hr_status hr_fence_follow(hr_backend *backend, hr_fence *fence, hr_error *err) {
    if (!fence) return HR_OK;
    HR_CHECK(hr_backend_check_process(backend, err));
    hr_status status = backend->ops->follow_fence(backend, fence, err);
    backend->ops->free_fence(backend, fence);
    return status;
}

hr_status hr_backend_launch(hr_backend *backend, hr_kernel *kernel, int64_t blocks, const void *args, size_t size,
                            hr_error *err) {
    HR_CHECK(hr_backend_check_process(backend, err));
    hr_kernel_call call = {.blocks = blocks, .args = args, .size = size};
    HR_CHECK(hr_kernel_await(backend, kernel, &call, err));
    if (blocks < 0 || blocks > INT32_MAX || size > HR_MAX_ARGS_BYTES)
        return hr_fail(err, HR_INVALID, "cannot launch %s with %lld blocks and %zu bytes of arguments", call.entry,
                       (long long)blocks, size);
    return blocks ? backend->ops->launch(backend, &call, err) : HR_OK;
}

hr_status hr_backend_wait(hr_backend *backend, hr_error *err) {
    HR_CHECK(hr_backend_check_process(backend, err));
    int64_t start = hr_trace_begin();
    hr_status status = backend->ops->wait(backend, err);
    HR_TRACE_IF_SLOW(start, 100, "wait");
    return status;
}

hr_status hr_backend_wait_all(hr_backend *backend, hr_error *err) {
    HR_CHECK(hr_backend_check_process(backend, err));
    int64_t start = hr_trace_begin();
    hr_status status = backend->ops->wait_all(backend, err);
    HR_TRACE_IF_SLOW(start, 100, "wait for all");
    return status;
}
