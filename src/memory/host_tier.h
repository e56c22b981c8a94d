/* The host tier: room for evicted buffers. A copy is a list of equal blocks, so freed memory fits whatever comes next,
 * and its pages are touched only once. Any thread may use it. */
#pragma once

#include "base/error.h"

#include <pthread.h>

typedef struct hr_host_copy hr_host_copy;

typedef struct {
    pthread_mutex_t lock;
    int64_t limit, used;
    bool is_automatic; /* the limit follows what the system has available */
    int64_t next_check;
    struct hr_slab *slabs_with_room;
} hr_host_tier;

/* A negative limit is automatic. Every copy is freed before the tier closes. */
void hr_host_tier_open(hr_host_tier *tier, int64_t limit);
void hr_host_tier_close(hr_host_tier *tier);

/* NULL if the limit or the system has no room. */
hr_host_copy *hr_host_copy_new(hr_host_tier *tier, int64_t bytes);
void hr_host_copy_free(hr_host_tier *tier, hr_host_copy *copy);

void hr_host_copy_write(hr_host_copy *copy, int64_t offset, const void *from, int64_t bytes);
void hr_host_copy_read(const hr_host_copy *copy, int64_t offset, void *to, int64_t bytes);
