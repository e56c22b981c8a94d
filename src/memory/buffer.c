#include "memory/transfer.h"

#include <stdlib.h>

/* A forked child leaves its parent's buffers alone: their lock may be held, and their spill file is shared. */
static bool lock_pool(hr_pool *pool, hr_error *err) {
    if (hr_backend_check_process(pool->backend, err) != HR_OK) return false;
    pthread_mutex_lock(&pool->lock);
    return true;
}

static void await_settled(hr_buffer *buffer) {
    while (buffer->moving) pthread_cond_wait(&buffer->pool->settled, &buffer->pool->lock);
}

static void settle(hr_buffer *buffer) {
    buffer->moving = false;
    pthread_cond_broadcast(&buffer->pool->settled);
}

hr_status hr_pool_new_buffer(hr_pool *pool, hr_counters *counters, int64_t bytes, bool is_crate, hr_buffer **out,
                             hr_error *err) {
    *out = NULL;
    if (bytes < 0 || bytes > INT64_MAX / 2)
        return hr_fail(err, HR_NO_MEMORY, "cannot allocate %lld bytes of device memory", (long long)bytes);
    hr_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) return hr_no_memory(err);
    *buffer = (hr_buffer){
        .pool = pool, .size = bytes, .references = 1, .pins = 1, .disk_offset = HR_NOT_ON_DISK, .is_crate = is_crate};
    hr_status status = HR_DEVICE;
    if (lock_pool(pool, err)) {
        status = hr_pool_place(buffer, counters, err);
        pthread_mutex_unlock(&pool->lock);
    }
    if (status != HR_OK) {
        free(buffer);
        return status;
    }
    *out = buffer;
    return HR_OK;
}

hr_status hr_buffer_new(hr_pool *pool, hr_counters *counters, int64_t bytes, hr_buffer **out, void **device,
                        hr_error *err) {
    *device = NULL;
    HR_CHECK(hr_pool_new_buffer(pool, counters, bytes, false, out, err));
    *device = (*out)->device;
    hr_backend_prefetch(pool->backend, *device, bytes);
    return HR_OK;
}

/* Brings back buffers that the caller has set moving. On success they count as pinned, and are in no list. */
static hr_status restore(hr_pool *pool, const hr_buffer_batch *batch, hr_counters *counters, hr_error *err) {
    hr_status status = HR_OK;
    for (size_t i = 0; i < batch->count; i++) HR_TRY(hr_pool_place(batch->buffers[i], counters, err));
    pthread_mutex_unlock(&pool->lock);
    status = hr_transfer_in(pool, batch, err);
    pthread_mutex_lock(&pool->lock);
done:
    for (size_t i = 0; i < batch->count; i++) {
        hr_buffer *buffer = batch->buffers[i];
        if (status == HR_OK && counters) counters->bytes_to_device += buffer->size;
        if (status != HR_OK && buffer->device) {
            pool->pinned -= hr_buffer_cost(buffer);
            hr_pool_free_device_copy(buffer);
        }
        settle(buffer);
    }
    return status;
}

static hr_status restore_one(hr_buffer *buffer, hr_counters *counters, hr_error *err) {
    hr_buffer_batch batch = {.count = 0};
    buffer->moving = true;
    hr_batch_add(&batch, buffer);
    return restore(buffer->pool, &batch, counters, err);
}

bool hr_pool_has_spilled(const hr_pool *pool) {
    return pool->saved_count > 0;
}

void hr_pool_restore(hr_pool *pool, hr_buffer *const *buffers, size_t count, hr_counters *counters) {
    if (!lock_pool(pool, NULL)) return;
    hr_buffer_batch batch = {.count = 0};
    for (size_t i = 0; i < count && batch.count < HR_BATCH_BUFFERS; i++) {
        hr_buffer *buffer = buffers[i];
        if (!buffer || buffer->moving || buffer->device || buffer->dropped) continue;
        buffer->moving = true;
        hr_batch_add(&batch, buffer);
    }
    hr_error ignored;
    if (batch.count && restore(pool, &batch, counters, &ignored) == HR_OK) {
        pool->pinned -= batch.cost;
        for (size_t i = 0; i < batch.count; i++) hr_pool_list(batch.buffers[i]);
    }
    pthread_mutex_unlock(&pool->lock);
}

hr_status hr_buffer_pin(hr_buffer *buffer, hr_counters *counters, void **device, hr_error *err) {
    hr_pool *pool = buffer->pool;
    hr_status status = HR_OK;
    *device = NULL;
    if (!lock_pool(pool, err)) return HR_DEVICE;
    await_settled(buffer);
    if (buffer->dropped) HR_TRY(hr_fail(err, HR_INVALID, "a cached buffer was used after the pool dropped it"));
    if (!buffer->device)
        HR_TRY(restore_one(buffer, counters, err));
    else if (buffer->pins == 0)
        pool->pinned += hr_buffer_cost(buffer);
    hr_pool_unlist(buffer);
    hr_pool_note_peak(pool, counters);
    buffer->pins++;
    *device = buffer->device;
done:
    pthread_mutex_unlock(&pool->lock);
    if (status == HR_OK) hr_backend_prefetch(pool->backend, *device, buffer->size);
    return status;
}

void hr_buffer_unpin(hr_buffer *buffer) {
    if (!buffer || !lock_pool(buffer->pool, NULL)) return;
    if (--buffer->pins == 0) {
        buffer->pool->pinned -= hr_buffer_cost(buffer);
        hr_pool_list(buffer);
    }
    pthread_mutex_unlock(&buffer->pool->lock);
}

void hr_buffer_set_lent(hr_buffer *buffer, bool is_lent) {
    buffer->pool->lent += is_lent ? hr_buffer_cost(buffer) : -hr_buffer_cost(buffer);
}

hr_buffer *hr_buffer_retain(hr_buffer *buffer) {
    if (buffer) buffer->references++;
    return buffer;
}

static void drop_copies(hr_buffer *buffer) {
    hr_pool_unlist(buffer);
    if (buffer->pins) buffer->pool->pinned -= hr_buffer_cost(buffer);
    buffer->dropped = buffer->moving = true;
    hr_pool_free_device_copy(buffer);
    hr_pool_free_saved_copy(buffer);
    settle(buffer);
}

void hr_buffer_release(hr_buffer *buffer) {
    if (!buffer || !lock_pool(buffer->pool, NULL)) return;
    hr_pool *pool = buffer->pool;
    while (buffer->moving || (buffer->saving && buffer->references == 1))
        pthread_cond_wait(&pool->settled, &pool->lock);
    int64_t left = --buffer->references;
    /* A cache keeps things for being on the device, so one that was spilled during a query is not worth its room. */
    if (left == 0 || (left == 1 && buffer->droppable && !buffer->device)) drop_copies(buffer);
    pthread_mutex_unlock(&pool->lock);
    if (left == 0) free(buffer);
}

int64_t hr_buffer_size(const hr_buffer *buffer) {
    return buffer ? buffer->size : 0;
}

void hr_buffer_set_droppable(hr_buffer *buffer, bool droppable) {
    if (!buffer || !lock_pool(buffer->pool, NULL)) return;
    await_settled(buffer);
    buffer->droppable = droppable;
    if (buffer->link.next) {
        hr_pool_unlist(buffer);
        hr_pool_list(buffer);
    }
    pthread_mutex_unlock(&buffer->pool->lock);
}

bool hr_buffer_try_retain(hr_buffer *buffer) {
    if (!buffer) return true;
    if (!lock_pool(buffer->pool, NULL)) return false;
    bool kept = !buffer->dropped;
    buffer->references += kept;
    pthread_mutex_unlock(&buffer->pool->lock);
    return kept;
}
