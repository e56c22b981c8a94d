/* Making room on the device. A buffer leaves in two steps: it is saved, with others, while it can still be used, and
 * then its device copy is freed. Once the pool is spilling, a thread takes the first step ahead of need. */
#pragma once

#include "memory/pool.h"

/* These two are called with the lock held. */
bool hr_pool_can_evict(const hr_pool *pool);

/* Takes one step towards freeing `bytes`, or waits for another thread's, and lets go of the lock meanwhile. */
HR_MUST_CHECK hr_status hr_pool_evict(hr_pool *pool, int64_t bytes, hr_counters *counters, hr_error *err);

void hr_pool_stop_saver(hr_pool *pool);
