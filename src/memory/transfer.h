/* Moving buffers between the device and the tiers below it. A batch is cut into pieces of one size, whatever the sizes
 * of its buffers, and every core takes pieces through the pinned ring. The pool's lock is not held. */
#pragma once

#include "memory/pool.h"

enum { HR_BATCH_BUFFERS = 256 };

typedef struct {
    hr_buffer *buffers[HR_BATCH_BUFFERS];
    size_t count;
    int64_t cost;
} hr_buffer_batch;

static inline void hr_batch_add(hr_buffer_batch *batch, hr_buffer *buffer) {
    batch->buffers[batch->count++] = buffer;
    batch->cost += hr_buffer_cost(buffer);
}

/* Gives each buffer a copy: on the host if there is room, and otherwise on the disk. No queued work may be writing to
 * them. After a failure none has a copy. */
HR_MUST_CHECK hr_status hr_transfer_out(hr_pool *pool, const hr_buffer_batch *batch, hr_error *err);

/* Fills the device memory that the calling thread has just given them, and waits. */
HR_MUST_CHECK hr_status hr_transfer_in(hr_pool *pool, const hr_buffer_batch *batch, hr_error *err);

/* Frees a buffer's copy on the host or the disk, if it has one. */
void hr_discard_copy(hr_buffer *buffer);
