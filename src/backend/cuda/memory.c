#include "backend/cuda/memory.h"

#include "base/host_memory.h"

/* A short query allocates dozens of counters and small results, and the driver takes microseconds over each. */
enum { MAX_SPARE_BYTES = 64 * 1024 };

hr_status hr_cuda_open_pool(hr_cuda_device *device, const hr_cuda_card *card, hr_error *err) {
    if (!card->has_pools) return HR_OK;
    /* To the driver, "pinned" device memory is the ordinary kind, as opposed to managed. */
    hr_cu_pool_properties properties = {.allocation_type = HR_CU_MEM_ALLOCATION_TYPE_PINNED,
                                        .location_type = HR_CU_MEM_LOCATION_TYPE_DEVICE,
                                        .device = card->handle};
    hr_cu_pool pool;
    HR_CHECK(hr_cuda_check(hr_cu.create_pool(&pool, (const struct CUmemPoolProps_st *)&properties),
                           "create a memory pool", err));
    device->pool = pool;
    uint64_t keep_all = UINT64_MAX;
    return hr_cuda_check(hr_cu.set_pool_attribute(pool, HR_CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all),
                         "set up a memory pool", err);
}

/* CUDA's IPC takes neither a pool's memory nor managed memory. */
static hr_cu_result take(const hr_cuda_device *device, const hr_cuda_queue *queue, int64_t bytes, bool is_mappable,
                         hr_cu_address *out) {
    if (device->pool && !is_mappable) return hr_cu.queue_alloc(out, (size_t)bytes, device->pool, queue->stream);
    if (device->managed_capacity && !is_mappable)
        return hr_cu.alloc_managed(out, (size_t)bytes, HR_CU_MEM_ATTACH_GLOBAL);
    return hr_cu.alloc(out, (size_t)bytes);
}

static void free_at_once(const hr_cuda_queue *queue, hr_cu_address address) {
    (void)hr_cu.await_stream(queue->stream);
    (void)hr_cu.free(address);
}

static void give_back(const hr_cuda_device *device, const hr_cuda_queue *queue, hr_cu_address address) {
    if (device->pool)
        (void)hr_cu.queue_free(address, queue->stream);
    else
        free_at_once(queue, address);
}

void hr_cuda_free_spares(const hr_cuda_device *device, hr_cuda_queue *queue) {
    for (int i = 0; i < HR_CUDA_SPARE_BLOCKS; i++) {
        if (queue->spares[i].bytes) give_back(device, queue, queue->spares[i].address);
        queue->spares[i].bytes = 0;
    }
}

/* Sizes match exactly, so that a sanitizer still knows where each block ends. -1 if none does. */
static int find_spare(const hr_cuda_queue *queue, int64_t bytes) {
    for (int i = 0; bytes <= MAX_SPARE_BYTES && i < HR_CUDA_SPARE_BLOCKS; i++)
        if (queue->spares[i].bytes == bytes) return i;
    return -1;
}

/* Frees that are still queued hold their memory, and what the pool has in pieces may make one block once returned. */
static hr_cu_result tidy(const hr_cuda_device *device, hr_cuda_queue *queue) {
    hr_cuda_free_spares(device, queue);
    hr_cu_result result = hr_cuda_await_all(device);
    return result == HR_CUDA_SUCCESS && device->pool ? hr_cu.trim_pool(device->pool, 0) : result;
}

hr_status hr_cuda_trim(hr_backend *backend, hr_error *err) {
    hr_cuda_queue *queue;
    HR_CHECK(hr_cuda_enter(backend, &queue, err));
    return hr_cuda_leave(queue, tidy(backend->state, queue), "give memory back", err);
}

hr_status hr_cuda_capacity(hr_backend *backend, int64_t held, int64_t *out, hr_error *err) {
    const hr_cuda_device *device = backend->state;
    if ((*out = device->managed_capacity)) return HR_OK;
    hr_cuda_queue *queue;
    HR_CHECK(hr_cuda_enter(backend, &queue, err));
    size_t free_bytes = 0, total_bytes;
    uint64_t reserved = (uint64_t)held;
    hr_cu_result result = hr_cu.get_memory(&free_bytes, &total_bytes);
    if (result == HR_CUDA_SUCCESS && device->pool)
        result = hr_cu.get_pool_attribute(device->pool, HR_CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved);
    /* There the driver counts the page cache as taken, and knows nothing of control groups. */
    if (device->card.is_integrated) free_bytes = (size_t)hr_host_memory_now().available;
    *out = (int64_t)(free_bytes + reserved);
    return hr_cuda_leave(queue, result, "measure free memory", err);
}

/* The driver would hand out managed memory until the system killed the process, so the capacity is counted here. */
hr_status hr_cuda_use_managed_memory(hr_backend *backend, hr_error *err) {
    hr_cuda_device *device = backend->state;
    if (!device->card.has_concurrent_managed_access)
        return hr_fail(err, HR_DEVICE,
                       "%s (%s) lacks concurrent managed access, which memory='managed' needs; use memory='pool', "
                       "which also runs queries that are larger than the GPU",
                       backend->facts.name, device->card.model);
    hr_cuda_queue *queue;
    HR_CHECK(hr_cuda_enter(backend, &queue, err));
    hr_cu_result result = device->pool ? hr_cu.destroy_pool(device->pool) : HR_CUDA_SUCCESS;
    device->pool = NULL;
    device->managed_capacity =
        (device->card.is_integrated ? 0 : backend->facts.free_bytes) + hr_host_memory_now().available / 2;
    return hr_cuda_leave(queue, result, "close a memory pool", err);
}

void hr_cuda_prefetch(hr_backend *backend, const void *memory, int64_t bytes) {
    const hr_cuda_device *device = backend->state;
    hr_cuda_queue *queue;
    if (!device->managed_capacity || hr_cuda_enter(backend, &queue, NULL) != HR_OK) return;
    hr_cuda_leave(queue, hr_cu.prefetch(hr_cuda_address(memory), (size_t)bytes, device->card.handle, queue->stream), "",
                  NULL);
}

static hr_status allocate(hr_backend *backend, int64_t bytes, bool is_mappable, void **out, hr_error *err) {
    hr_cuda_queue *queue;
    HR_CHECK(hr_cuda_enter(backend, &queue, err));
    hr_cu_address address = 0;
    hr_cu_result result = HR_CUDA_SUCCESS;
    int spare = is_mappable ? -1 : find_spare(queue, bytes);
    if (spare >= 0) {
        address = queue->spares[spare].address;
        queue->spares[spare].bytes = 0;
    } else {
        result = take(backend->state, queue, bytes, is_mappable, &address);
        if (result == HR_CUDA_ERROR_OUT_OF_MEMORY && (result = tidy(backend->state, queue)) == HR_CUDA_SUCCESS)
            result = take(backend->state, queue, bytes, is_mappable, &address);
    }
    hr_status status = hr_cuda_leave(queue, result, "allocate memory", err);
    if (status == HR_NO_MEMORY)
        return hr_fail(err, status,
                       "%s has no room for %lld more bytes, though device_limit allows them: lower device_limit, or "
                       "stop what else is using the GPU",
                       backend->facts.name, (long long)bytes);
    if (status == HR_OK) *out = (void *)(uintptr_t)address;
    return status;
}

hr_status hr_cuda_alloc(hr_backend *backend, int64_t bytes, void **out, hr_error *err) {
    return allocate(backend, bytes, false, out, err);
}

hr_status hr_cuda_alloc_mappable(hr_backend *backend, int64_t bytes, void **out, hr_error *err) {
    return allocate(backend, bytes, true, out, err);
}

void hr_cuda_free_mappable(hr_backend *backend, void *memory) {
    hr_cuda_queue *queue;
    if (hr_cuda_enter(backend, &queue, NULL) != HR_OK) return;
    free_at_once(queue, hr_cuda_address(memory));
    hr_cuda_leave(queue, HR_CUDA_SUCCESS, "", NULL);
}

static void keep_spare(const hr_cuda_device *device, hr_cuda_queue *queue, hr_cu_address address, int64_t bytes) {
    int place = find_spare(queue, 0);
    if (place < 0) {
        place = (int)(queue->next_evicted++ % HR_CUDA_SPARE_BLOCKS);
        give_back(device, queue, queue->spares[place].address);
    }
    queue->spares[place].address = address;
    queue->spares[place].bytes = bytes;
}

void hr_cuda_free(hr_backend *backend, void *memory, int64_t bytes) {
    hr_cuda_queue *queue;
    if (hr_cuda_enter(backend, &queue, NULL) != HR_OK) return;
    if (bytes <= MAX_SPARE_BYTES)
        keep_spare(backend->state, queue, hr_cuda_address(memory), bytes);
    else
        give_back(backend->state, queue, hr_cuda_address(memory));
    hr_cuda_leave(queue, HR_CUDA_SUCCESS, "", NULL);
}

/* Where the driver cannot pin, copies are only slower. */
hr_status hr_cuda_pin(hr_backend *backend, void *host, int64_t bytes, hr_error *err) {
    hr_cuda_queue *queue;
    HR_CHECK(hr_cuda_enter(backend, &queue, err));
    hr_cu_result result = hr_cu.pin(host, (size_t)bytes, 0);
    return hr_cuda_leave(queue, result == HR_CUDA_ERROR_NOT_SUPPORTED ? HR_CUDA_SUCCESS : result, "pin host memory",
                         err);
}

void hr_cuda_unpin(hr_backend *backend, void *host) {
    hr_cuda_queue *queue;
    if (hr_cuda_enter(backend, &queue, NULL) == HR_OK) hr_cuda_leave(queue, hr_cu.unpin(host), "", NULL);
}
