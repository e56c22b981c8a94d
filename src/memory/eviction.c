#include "memory/eviction.h"

#include "base/numbers.h"
#include "memory/transfer.h"

/* As parts of the limit: what one transfer takes at least, and what the saver keeps free or ready to be freed. */
enum { BATCHES_IN_LIMIT = 64, RESERVES_IN_LIMIT = 8 };

/* Under the first, a transfer is shorter than waking a thread for it. The second keeps a waiting thread's delay short.
 */
enum { LEAST_LIMIT_FOR_SAVER = 16 << 20, MAX_BATCH_BYTES = 128 << 20 };

static int64_t batch_bytes(const hr_pool *pool) {
    return hr_min(pool->limit / BATCHES_IN_LIMIT, MAX_BATCH_BYTES);
}

static bool can_drop(const hr_buffer *buffer) {
    return buffer->droppable && buffer->references == 1;
}

static bool needs_saving(const hr_buffer *buffer) {
    return !buffer->saved && buffer->size && !can_drop(buffer);
}

/* Walks the buffers in the order that they go: cached columns that no query is reading, then all that is not cached,
 * then the other cached columns. */
typedef struct {
    hr_pool *pool;
    hr_buffer_link *at;
    enum { IDLE_CACHED, OTHERS, SHARED_CACHED, ENDED } stage;
} victims;

static victims victims_of(hr_pool *pool) {
    return (victims){pool, &pool->droppable};
}

static hr_buffer *next_victim(victims *walk) {
    hr_pool *pool = walk->pool;
    while (walk->stage != ENDED) {
        walk->at = walk->at->next;
        if (walk->at == &pool->droppable || walk->at == &pool->unpinned)
            walk->at = ++walk->stage == OTHERS ? &pool->unpinned : &pool->droppable;
        else if (can_drop((hr_buffer *)walk->at) == (walk->stage == IDLE_CACHED))
            return (hr_buffer *)walk->at;
    }
    return NULL;
}

bool hr_pool_can_evict(const hr_pool *pool) {
    return pool->leaving || pool->unpinned.next != &pool->unpinned || pool->droppable.next != &pool->droppable;
}

/* One wait for the whole device serves every buffer that was unpinned before it. */
static hr_status await_queued_work(hr_pool *pool, const hr_buffer_batch *batch, hr_error *err) {
    bool is_idle = true;
    for (size_t i = 0; i < batch->count; i++) is_idle &= batch->buffers[i]->listed_at <= pool->idle_until;
    if (is_idle) return HR_OK;
    int64_t now = pool->clock;
    pthread_mutex_unlock(&pool->lock);
    hr_status status = hr_backend_wait_all(pool->backend, err);
    pthread_mutex_lock(&pool->lock);
    if (status == HR_OK) pool->idle_until = hr_max(pool->idle_until, now);
    return status;
}

/* Saves up to `most` bytes of the buffers that would go to free `depth` bytes. *count is how many there were. */
static hr_status save_oldest(hr_pool *pool, int64_t depth, int64_t most, size_t *count, hr_error *err) {
    hr_buffer_batch batch = {.count = 0};
    victims walk = victims_of(pool);
    for (hr_buffer *buffer;
         depth > 0 && batch.cost < most && batch.count < HR_BATCH_BUFFERS && (buffer = next_victim(&walk));) {
        depth -= hr_buffer_cost(buffer);
        if (buffer->saving || !needs_saving(buffer)) continue;
        buffer->saving = true;
        hr_batch_add(&batch, buffer);
    }
    *count = batch.count;
    if (batch.count == 0) return HR_OK;
    pool->leaving++;
    hr_status status = await_queued_work(pool, &batch, err);
    pthread_mutex_unlock(&pool->lock);
    if (status == HR_OK) status = hr_transfer_out(pool, &batch, err);
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; i < batch.count; i++) {
        batch.buffers[i]->saving = false;
        pool->saved_count += batch.buffers[i]->saved = status == HR_OK;
    }
    pool->leaving--;
    pthread_cond_broadcast(&pool->settled);
    return status;
}

/* A failure is left for the thread that needs the room to meet. */
static void run_saver(void *data) {
    hr_pool *pool = data;
    pthread_mutex_lock(&pool->lock);
    while (!pool->saver.must_stop) {
        size_t count;
        hr_error ignored;
        int64_t depth = pool->limit / RESERVES_IN_LIMIT - (pool->limit - pool->used);
        if (!pool->saver.has_work)
            pthread_cond_wait(&pool->saver.called, &pool->lock);
        else if (save_oldest(pool, depth, batch_bytes(pool), &count, &ignored) != HR_OK || count == 0)
            pool->saver.has_work = false;
    }
    pthread_mutex_unlock(&pool->lock);
}

static void call_saver(hr_pool *pool, int64_t evicted) {
    pool->saver.evicted_since_call += evicted;
    if (pool->limit < LEAST_LIMIT_FOR_SAVER || pool->saver.evicted_since_call < batch_bytes(pool)) return;
    pool->saver.evicted_since_call = 0;
    hr_error ignored; /* without the thread, eviction is only slower */
    if (!pool->saver.job && hr_job_start(pool->workers, run_saver, pool, &pool->saver.job, &ignored) != HR_OK) return;
    pool->saver.has_work = true;
    pthread_cond_signal(&pool->saver.called);
}

void hr_pool_stop_saver(hr_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->saver.must_stop = true;
    pthread_cond_signal(&pool->saver.called);
    pthread_mutex_unlock(&pool->lock);
    hr_job_join(pool->saver.job);
}

/* A spill counts for the query that takes the room, since the saver works for none. */
static void give_up(hr_buffer *buffer, hr_counters *counters) {
    hr_pool_free_device_copy(buffer);
    if (buffer->dropped) {
        hr_pool_free_saved_copy(buffer);
        return;
    }
    if (counters && !buffer->was_evicted) {
        counters->bytes_spilled += buffer->size;
        counters->bytes_to_host += buffer->size;
    }
    buffer->was_evicted = true;
    call_saver(buffer->pool, buffer->size);
}

static hr_status free_batch(hr_pool *pool, const hr_buffer_batch *batch, hr_counters *counters, hr_error *err) {
    for (size_t i = 0; i < batch->count; i++) {
        hr_buffer *buffer = batch->buffers[i];
        hr_pool_unlist(buffer);
        buffer->moving = true;
        buffer->dropped = can_drop(buffer);
    }
    pool->leaving++;
    hr_status status = await_queued_work(pool, batch, err);
    for (size_t i = 0; i < batch->count; i++) {
        if (status == HR_OK)
            give_up(batch->buffers[i], counters);
        else
            hr_pool_list(batch->buffers[i]);
        batch->buffers[i]->moving = false;
    }
    pool->leaving--;
    pthread_cond_broadcast(&pool->settled);
    return status;
}

hr_status hr_pool_evict(hr_pool *pool, int64_t bytes, hr_counters *counters, hr_error *err) {
    hr_buffer_batch batch = {.count = 0};
    victims walk = victims_of(pool);
    for (hr_buffer *buffer; batch.cost < bytes && batch.count < HR_BATCH_BUFFERS && (buffer = next_victim(&walk)) &&
                            !buffer->saving && !needs_saving(buffer);)
        hr_batch_add(&batch, buffer);
    if (batch.count) return free_batch(pool, &batch, counters, err);
    size_t count;
    HR_CHECK(save_oldest(pool, hr_max(bytes, batch_bytes(pool)), INT64_MAX, &count, err));
    if (count == 0 && pool->leaving) pthread_cond_wait(&pool->settled, &pool->lock);
    return HR_OK;
}
