/* Giving the driver back the memory that the backend keeps for reuse, so that other libraries can have it. Taking it
 * again is slow, so that waits until the pool has been at rest for a moment: queries that follow each other keep it. */
#pragma once

#include "memory/pool.h"

/* With the lock held, after so many bytes were freed. */
void hr_pool_note_freed(hr_pool *pool, int64_t bytes);
void hr_pool_stop_returning(hr_pool *pool);
