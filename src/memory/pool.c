#include "memory/pool.h"

#include "base/numbers.h"
#include "base/trace.h"

#include <stdlib.h>

enum { ALIGNMENT = 256 };

hr_status hr_pool_new(hr_backend *backend, const hr_limits *limits, hr_pool **out, hr_error *err) {
    hr_pool *pool = *out = malloc(sizeof *pool);
    if (!pool) return hr_no_memory(err);
    *pool = (hr_pool){.backend = backend, .limit = limits->device_bytes, .host_limit = limits->host_bytes};
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->settled, NULL);
    pool->unpinned.previous = pool->unpinned.next = &pool->unpinned;
    pool->droppable.previous = pool->droppable.next = &pool->droppable;
    hr_status status = hr_spill_file_open(&pool->spill, limits->spill_dir, err);
    if (status != HR_OK) {
        hr_pool_free(pool);
        *out = NULL;
    }
    return status;
}

void hr_pool_free(hr_pool *pool) {
    if (!pool || hr_backend_check_process(pool->backend, NULL) != HR_OK) return;
    hr_spill_file_close(&pool->spill);
    pthread_cond_destroy(&pool->settled);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

int64_t hr_pool_limit(const hr_pool *pool) {
    return pool->limit;
}

int64_t hr_pool_used(const hr_pool *pool) {
    return pool->used;
}

int64_t hr_pool_room(const hr_pool *pool) {
    return (pool->limit - pool->pinned) / ALIGNMENT * ALIGNMENT;
}

int64_t hr_buffer_cost(const hr_buffer *buffer) {
    return hr_round_up(buffer->size, ALIGNMENT);
}

void hr_pool_list(hr_buffer *buffer) {
    hr_buffer_link *list = buffer->droppable ? &buffer->pool->droppable : &buffer->pool->unpinned;
    buffer->link = (hr_buffer_link){list->previous, list};
    list->previous->next = &buffer->link;
    list->previous = &buffer->link;
}

void hr_pool_unlist(hr_buffer *buffer) {
    hr_buffer_link link = buffer->link;
    if (!link.next) return;
    link.previous->next = link.next;
    link.next->previous = link.previous;
    buffer->link = (hr_buffer_link){0};
}

void hr_pool_note_peak(const hr_pool *pool, hr_counters *counters) {
    if (counters && counters->peak_device_bytes < pool->used) counters->peak_device_bytes = pool->used;
}

void hr_pool_free_device_copy(hr_buffer *buffer) {
    hr_pool *pool = buffer->pool;
    if (!buffer->device) return;
    pool->leaving++;
    pthread_mutex_unlock(&pool->lock);
    hr_backend_free(pool->backend, buffer->device, buffer->size);
    pthread_mutex_lock(&pool->lock);
    buffer->device = NULL;
    pool->used -= hr_buffer_cost(buffer);
    pool->leaving--;
    pthread_cond_broadcast(&pool->settled);
}

void hr_pool_free_spilled_copies(hr_buffer *buffer) {
    hr_pool *pool = buffer->pool;
    if (!buffer->host && buffer->disk_offset == HR_NOT_ON_DISK) return;
    pthread_mutex_unlock(&pool->lock);
    free(buffer->host);
    if (buffer->disk_offset != HR_NOT_ON_DISK) hr_spill_file_discard(&pool->spill, buffer->disk_offset, buffer->size);
    pthread_mutex_lock(&pool->lock);
    if (buffer->host) pool->host_used -= buffer->size;
    buffer->host = NULL;
    buffer->disk_offset = HR_NOT_ON_DISK;
}

/* Called without the lock. The copy goes to the host if there is room, and otherwise to the disk. */
static hr_status spill(hr_buffer *buffer, bool to_host, hr_counters *counters, hr_error *err) {
    hr_pool *pool = buffer->pool;
    int64_t start = hr_trace_begin();
    void *host = to_host ? malloc((size_t)buffer->size) : NULL;
    hr_status status =
        host ? hr_backend_download(pool->backend, host, buffer->device, buffer->size, err)
             : hr_spill_file_save(&pool->spill, pool->backend, buffer->device, buffer->size, &buffer->disk_offset, err);
    if (status != HR_OK) {
        free(host);
        return status;
    }
    buffer->host = host;
    if (counters) {
        counters->bytes_spilled += buffer->size;
        counters->bytes_to_host += buffer->size;
    }
    HR_TRACE_END(start, "spill %lld bytes to the %s", (long long)buffer->size, host ? "host" : "disk");
    return HR_OK;
}

static bool can_drop(const hr_buffer *buffer) {
    return buffer->droppable && buffer->references == 1;
}

static hr_status evict(hr_buffer *buffer, hr_counters *counters, hr_error *err) {
    hr_pool *pool = buffer->pool;
    hr_pool_unlist(buffer);
    buffer->moving = true;
    buffer->dropped = can_drop(buffer);
    bool is_last_copy = !buffer->dropped && buffer->size && !buffer->host && buffer->disk_offset == HR_NOT_ON_DISK;
    bool to_host = is_last_copy && buffer->size <= pool->host_limit - pool->host_used;
    if (to_host) pool->host_used += buffer->size;
    pool->leaving++;
    pthread_mutex_unlock(&pool->lock);
    hr_status status = hr_backend_wait_all(pool->backend, err);
    if (status == HR_OK && is_last_copy) status = spill(buffer, to_host, counters, err);
    pthread_mutex_lock(&pool->lock);
    pool->leaving--;
    if (to_host && !buffer->host) pool->host_used -= buffer->size;
    if (status == HR_OK) hr_pool_free_device_copy(buffer);
    if (buffer->dropped) hr_pool_free_spilled_copies(buffer);
    if (buffer->device) hr_pool_list(buffer);
    buffer->moving = false;
    pthread_cond_broadcast(&pool->settled);
    return status;
}

static hr_buffer *choose_victim(hr_pool *pool) {
    for (hr_buffer_link *link = pool->droppable.next; link != &pool->droppable; link = link->next)
        if (can_drop((hr_buffer *)link)) return (hr_buffer *)link;
    if (pool->unpinned.next != &pool->unpinned) return (hr_buffer *)pool->unpinned.next;
    return pool->droppable.next != &pool->droppable ? (hr_buffer *)pool->droppable.next : NULL;
}

static hr_status reserve(hr_pool *pool, int64_t cost, hr_counters *counters, hr_error *err) {
    while (cost > pool->limit - pool->used) {
        hr_buffer *victim = choose_victim(pool);
        if (cost > pool->limit - pool->pinned || (!victim && !pool->leaving))
            return hr_fail(err, HR_NO_MEMORY,
                           "out of device memory: %lld more bytes are needed, while running work holds %lld of the "
                           "%lld that device_limit allows; raise device_limit, or lower target_partition_size",
                           (long long)cost, (long long)pool->pinned, (long long)pool->limit);
        if (victim)
            HR_CHECK(evict(victim, counters, err));
        else
            pthread_cond_wait(&pool->settled, &pool->lock);
    }
    pool->used += cost;
    pool->pinned += cost;
    return HR_OK;
}

/* The device itself can be full within the budget, since other programs use it too. */
static hr_status allocate(hr_buffer *buffer, hr_counters *counters, hr_error *err) {
    hr_pool *pool = buffer->pool;
    for (;;) {
        hr_error reason;
        pthread_mutex_unlock(&pool->lock);
        hr_status status = hr_backend_alloc(pool->backend, buffer->size, &buffer->device, &reason);
        pthread_mutex_lock(&pool->lock);
        if (status == HR_OK) return HR_OK;
        if (status != HR_NO_MEMORY || !choose_victim(pool)) return hr_fail(err, status, "%s", reason.message);
        int64_t freed = 0;
        for (hr_buffer *victim; freed <= buffer->size && (victim = choose_victim(pool));) {
            freed += victim->size;
            HR_CHECK(evict(victim, counters, err));
        }
    }
}

hr_status hr_pool_place(hr_buffer *buffer, hr_counters *counters, hr_error *err) {
    hr_pool *pool = buffer->pool;
    int64_t cost = hr_buffer_cost(buffer);
    HR_CHECK(reserve(pool, cost, counters, err));
    hr_status status = allocate(buffer, counters, err);
    if (status == HR_OK) {
        hr_pool_note_peak(pool, counters);
    } else {
        pool->used -= cost;
        pool->pinned -= cost;
        pthread_cond_broadcast(&pool->settled);
    }
    return status;
}
