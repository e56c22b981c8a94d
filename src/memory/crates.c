#include "memory/crates.h"

#include "base/numbers.h"
#include "memory/pool.h"

enum { CRATES_IN_LIMIT = 128, SMALLEST_CRATE = 4 << 10, LARGEST_CRATE = 256 << 20 };

static hr_buffer *take_idle(hr_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    hr_buffer *crate = pool->crates.previous == &pool->crates ? NULL : (hr_buffer *)pool->crates.previous;
    if (crate) hr_pool_unlist(crate);
    pthread_mutex_unlock(&pool->lock);
    return crate;
}

hr_status hr_crate_take(hr_pool *pool, hr_counters *counters, hr_buffer **out, void **device, hr_error *err) {
    if (!(*out = take_idle(pool))) {
        int64_t share = hr_round_up(pool->limit / CRATES_IN_LIMIT, HR_CRATE_ALIGNMENT);
        HR_CHECK(hr_pool_new_buffer(pool, counters, hr_clamp(share, SMALLEST_CRATE, LARGEST_CRATE), true, out, err));
        hr_buffer_set_lent(*out, true);
    }
    *device = (*out)->device;
    return HR_OK;
}

void hr_crate_give_back(hr_buffer *crate) {
    if (!crate) return;
    pthread_mutex_lock(&crate->pool->lock);
    hr_pool_list(crate);
    pthread_mutex_unlock(&crate->pool->lock);
}

void hr_pool_free_crates(hr_pool *pool) {
    for (hr_buffer *crate; (crate = take_idle(pool));) {
        hr_buffer_set_lent(crate, false);
        hr_buffer_release(crate);
    }
}
