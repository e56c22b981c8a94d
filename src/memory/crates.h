/* A crate is device memory that another process can map, which the pool's ordinary memory is not. Making and mapping
 * one is slow, so it lasts as long as the pool, and queries plan without its room. */
#pragma once

#include "memory/buffer.h"

enum { HR_CRATE_ALIGNMENT = 256 }; /* a crate's size is a multiple */

/* An idle one, or else a new one. */
HR_MUST_CHECK hr_status hr_crate_take(hr_pool *pool, hr_counters *counters, hr_buffer **out, void **device,
                                      hr_error *err);

/* No queued work may be using it. Accepts NULL. */
void hr_crate_give_back(hr_buffer *crate);
void hr_pool_free_crates(hr_pool *pool);
