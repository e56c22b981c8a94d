/* The one kind of buffer, and the pool that counts every device byte.
 *
 * A buffer is written only while its creator's first pin lasts, and is immutable afterwards. It has a set of valid
 * copies: device, host, disk. Pinning adds the device copy if it is missing and removes none. When an allocation would
 * pass the limit, the pool drops the device copies of unpinned buffers, least recently used first; that costs a
 * transfer only for a last copy. All of this is safe from any thread. */
#pragma once

#include "backend/backend.h"

#include <stdatomic.h>

typedef struct hr_pool hr_pool;
typedef struct hr_buffer hr_buffer;

/* One query's totals. */
typedef struct {
    _Atomic int64_t bytes_read, bytes_to_device, bytes_to_host, bytes_spilled, peak_device_bytes;
    _Atomic int64_t chunks, kernels_launched, kernels_compiled;
} hr_counters;

enum { HR_AUTOMATIC_LIMIT = -1 }; /* a share of the memory that is available */

typedef struct {
    int64_t device_bytes, host_bytes;
    const char *spill_dir; /* copied; NULL for the system's temporary folder */
} hr_limits;

/* The backend outlives the pool, and the pool its buffers. */
HR_MUST_CHECK hr_status hr_pool_new(hr_backend *backend, const hr_limits *limits, hr_pool **out, hr_error *err);
void hr_pool_free(hr_pool *pool);
int64_t hr_pool_used(const hr_pool *pool);

/* What was asked for, or less while the device does not have that much. So it changes as other programs come and go.
 * Buffers that are lent are taken off it. */
int64_t hr_pool_limit(const hr_pool *pool);

/* For the start of a query: measures the device again, unless that was done in the last second. */
void hr_pool_refresh_limit(hr_pool *pool);

/* After running out of memory: measures the device, evicts down to the new limit, and gives the driver what is free. */
HR_MUST_CHECK hr_status hr_pool_give_way(hr_pool *pool, hr_counters *counters, hr_error *err);

/* The limit, less the pinned bytes: what an allocation could get now. */
int64_t hr_pool_room(const hr_pool *pool);

/* The caller gets one reference and one pin. Zero bytes are fine. HR_NO_MEMORY if nothing more can be evicted. */
HR_MUST_CHECK hr_status hr_buffer_new(hr_pool *pool, hr_counters *counters, int64_t bytes, hr_buffer **out,
                                      void **device, hr_error *err);
HR_MUST_CHECK hr_status hr_buffer_pin(hr_buffer *buffer, hr_counters *counters, void **device, hr_error *err);

/* A hint that these buffers, of which some may be NULL, will soon be pinned. Those that were evicted come back in one
 * transfer, which is faster than one for each. It is needless unless the pool has spilled. */
void hr_pool_restore(hr_pool *pool, hr_buffer *const *buffers, size_t count, hr_counters *counters);
bool hr_pool_has_spilled(const hr_pool *pool);

/* Kernels that are already queued may still use it: eviction waits for them. */
void hr_buffer_unpin(hr_buffer *buffer);

/* For a pinned buffer that another library holds, for any length of time. Queries then plan without its room. */
void hr_buffer_set_lent(hr_buffer *buffer, bool is_lent);

/* These three accept NULL. */
hr_buffer *hr_buffer_retain(hr_buffer *buffer);
void hr_buffer_release(hr_buffer *buffer);
int64_t hr_buffer_size(const hr_buffer *buffer);

/* For a cache, which has a reference and can make the bytes again. Whenever that reference is the only one, the pool
 * may drop the bytes, before it evicts anything else and with no transfer. The cache takes that back before it lets go,
 * or the last reader would be mistaken for it. Accepts NULL. */
void hr_buffer_set_droppable(hr_buffer *buffer, bool droppable);

/* The only way for a cache to share a droppable buffer: it adds a reference, which keeps the bytes. False if they have
 * been dropped, and the cache then releases its own. True for NULL. */
bool hr_buffer_try_retain(hr_buffer *buffer);
