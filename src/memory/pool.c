#include "memory/pool.h"

#include "base/numbers.h"
#include "base/process.h"
#include "memory/crates.h"
#include "memory/eviction.h"
#include "memory/idle.h"
#include "memory/transfer.h"

#include <stdlib.h>

enum { ALIGNMENT = 256, NANOSECONDS_BETWEEN_MEASURES = 1000000000, NOTABLE_CHANGES_IN_LIMIT = 32 };

/* Of what the device could give this pool. The rest is left to the driver, to the allocator's slack, and to the
 * process's other users of the device. On an integrated GPU, the host needs as much again. */
static const double AUTOMATIC_SHARE = 0.85, MOST_SHARE = 0.95;

/* Called without the lock. Small changes are passed over, so that chunks keep their sizes from query to query. */
static hr_status measure_limit(hr_pool *pool, hr_error *err) {
    int64_t capacity;
    pool->next_measure = hr_nanoseconds() + NANOSECONDS_BETWEEN_MEASURES;
    HR_CHECK(hr_backend_capacity(pool->backend, pool->used, &capacity, err));
    double automatic_share = hr_backend_facts(pool->backend)->is_integrated ? AUTOMATIC_SHARE / 2 : AUTOMATIC_SHARE;
    int64_t limit = pool->asked_limit == HR_AUTOMATIC_LIMIT
                        ? (int64_t)(automatic_share * (double)capacity)
                        : hr_min(pool->asked_limit, (int64_t)(MOST_SHARE * (double)capacity));
    pthread_mutex_lock(&pool->lock);
    if (limit == pool->asked_limit || llabs(limit - pool->limit) > limit / NOTABLE_CHANGES_IN_LIMIT)
        pool->limit = limit;
    pthread_mutex_unlock(&pool->lock);
    return HR_OK;
}

hr_status hr_pool_new(hr_backend *backend, const hr_limits *limits, hr_pool **out, hr_error *err) {
    hr_status status;
    *out = NULL;
    hr_pool *pool = malloc(sizeof *pool);
    if (!pool) return hr_no_memory(err);
    *pool = (hr_pool){.backend = backend, .asked_limit = limits->device_bytes};
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->settled, NULL);
    pthread_cond_init(&pool->saver.called, NULL);
    pthread_cond_init(&pool->idle.called, NULL);
    pool->unpinned.previous = pool->unpinned.next = &pool->unpinned;
    pool->droppable.previous = pool->droppable.next = &pool->droppable;
    pool->crates.previous = pool->crates.next = &pool->crates;
    hr_host_tier_open(&pool->host, limits->host_bytes);
    HR_TRY(hr_spill_file_open(&pool->spill, limits->spill_dir, err));
    HR_TRY(hr_workers_new(&pool->workers, err));
    HR_TRY(measure_limit(pool, err));
    *out = pool;
done:
    if (status != HR_OK) hr_pool_free(pool);
    return status;
}

void hr_pool_free(hr_pool *pool) {
    if (!pool || hr_backend_check_process(pool->backend, NULL) != HR_OK) return;
    hr_pool_free_crates(pool);
    hr_pool_stop_saver(pool);
    hr_pool_stop_returning(pool);
    hr_workers_free(pool->workers);
    hr_spill_file_close(&pool->spill);
    hr_host_tier_close(&pool->host);
    pthread_cond_destroy(&pool->saver.called);
    pthread_cond_destroy(&pool->idle.called);
    pthread_cond_destroy(&pool->settled);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void hr_pool_refresh_limit(hr_pool *pool) {
    if (hr_nanoseconds() >= pool->next_measure) (void)measure_limit(pool, NULL); /* an allocation meets the failure */
}

int64_t hr_pool_limit(const hr_pool *pool) {
    return hr_max(pool->limit - pool->lent, 1);
}

int64_t hr_pool_used(const hr_pool *pool) {
    return pool->used;
}

int64_t hr_pool_room(const hr_pool *pool) {
    return hr_max(pool->limit - pool->pinned, 0) / ALIGNMENT * ALIGNMENT;
}

int64_t hr_buffer_cost(const hr_buffer *buffer) {
    return hr_round_up(buffer->size, ALIGNMENT);
}

void hr_pool_list(hr_buffer *buffer) {
    hr_pool *pool = buffer->pool;
    hr_buffer_link *list = buffer->is_crate ? &pool->crates : buffer->droppable ? &pool->droppable : &pool->unpinned;
    buffer->link = (hr_buffer_link){list->previous, list};
    list->previous->next = &buffer->link;
    list->previous = &buffer->link;
    buffer->listed_at = ++pool->clock;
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
    (buffer->is_crate ? hr_backend_free_mappable : hr_backend_free)(pool->backend, buffer->device, buffer->size);
    pthread_mutex_lock(&pool->lock);
    buffer->device = NULL;
    pool->used -= hr_buffer_cost(buffer);
    hr_pool_note_freed(pool, hr_buffer_cost(buffer));
    pool->leaving--;
    pthread_cond_broadcast(&pool->settled);
}

void hr_pool_free_saved_copy(hr_buffer *buffer) {
    hr_pool *pool = buffer->pool;
    if (!buffer->saved) return;
    pthread_mutex_unlock(&pool->lock);
    hr_discard_copy(buffer);
    pthread_mutex_lock(&pool->lock);
    buffer->saved = false;
    pool->saved_count--;
}

static hr_status refuse(const hr_pool *pool, int64_t cost, hr_error *err) {
    bool is_as_asked = pool->limit == pool->asked_limit;
    return hr_fail(err, HR_NO_MEMORY,
                   "out of device memory: %lld more bytes are needed, while running work%s %lld of the %lld that "
                   "%s, or lower target_partition_size",
                   (long long)cost, pool->lent ? " and arrays that other libraries have taken hold" : " holds",
                   (long long)pool->pinned, (long long)pool->limit,
                   is_as_asked ? "device_limit allows; raise device_limit"
                               : "the device has free for device_limit; stop what else is using it");
}

static hr_status reserve(hr_pool *pool, int64_t cost, hr_counters *counters, hr_error *err) {
    while (cost > pool->limit - pool->used) {
        if (cost > pool->limit - pool->pinned || !hr_pool_can_evict(pool)) return refuse(pool, cost, err);
        HR_CHECK(hr_pool_evict(pool, cost - (pool->limit - pool->used), counters, err));
    }
    pool->used += cost;
    pool->pinned += cost;
    return HR_OK;
}

/* For a device that is full within the limit, since other programs use it too. It lowers the limit, and evicts what is
 * over it, and at least `least` bytes. */
static hr_status give_way(hr_pool *pool, int64_t least, hr_counters *counters, hr_error *err) {
    pthread_mutex_unlock(&pool->lock);
    hr_status status = measure_limit(pool, err);
    pool->next_measure = 0; /* the memory may be back by the next query */
    pthread_mutex_lock(&pool->lock);
    int64_t goal = hr_min(pool->limit, pool->used - least);
    while (status == HR_OK && pool->used > goal && hr_pool_can_evict(pool))
        status = hr_pool_evict(pool, pool->used - goal, counters, err);
    return status;
}

hr_status hr_pool_give_way(hr_pool *pool, hr_counters *counters, hr_error *err) {
    HR_CHECK(hr_backend_check_process(pool->backend, err));
    pthread_mutex_lock(&pool->lock);
    hr_status status = give_way(pool, 0, counters, err);
    pthread_mutex_unlock(&pool->lock);
    return status == HR_OK ? hr_backend_trim(pool->backend, err) : status;
}

static hr_status allocate(hr_buffer *buffer, hr_counters *counters, hr_error *err) {
    hr_pool *pool = buffer->pool;
    for (;;) {
        hr_error reason;
        pthread_mutex_unlock(&pool->lock);
        hr_status status = (buffer->is_crate ? hr_backend_alloc_mappable
                                             : hr_backend_alloc)(pool->backend, buffer->size, &buffer->device, &reason);
        pthread_mutex_lock(&pool->lock);
        if (status == HR_OK) return HR_OK;
        if (status != HR_NO_MEMORY || !hr_pool_can_evict(pool)) return hr_fail(err, status, "%s", reason.message);
        HR_CHECK(give_way(pool, buffer->size + 1, counters, err));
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
