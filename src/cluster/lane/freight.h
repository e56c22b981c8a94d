/* An answer that goes from device to device, over UCX. The asker offers a channel, and the sender ships the whole
 * answer to it, a crate at a time. A crate leaves only when the asker is ready for it, so one that is short of memory
 * slows its sender. After each crate comes a label, with the sizes and facts that the host reads. It also vouches for
 * the crate: a sender that has given up, and may have reused its own, sends none. */
#pragma once

#include "cluster/lane/lane.h"

/* The channel's address goes with it. */
typedef struct {
    uint64_t ticket;
    int64_t crate_bytes;
} hr_offer;

typedef struct hr_freight hr_freight;

/* Each gives NULL if UCX cannot serve, which is no failure: the answer then goes through the courier. The freight notes
 * its failures in `scope`, and belongs to the calling thread. */
hr_freight *hr_freight_offer(hr_lane *lane, hr_scope *scope, hr_offer *offer, hr_message *address);
hr_freight *hr_freight_accept(hr_lane *lane, hr_scope *scope, hr_offer offer, hr_message address,
                              const hr_watcher *watcher);

/* After asking, with what the courier gave. True if the answer has begun to come this way. */
bool hr_freight_await(hr_freight *self, const _Atomic bool *has_reply);

/* The asker takes the same runs of bytes as the sender put. Copies on the device are only queued. */
void hr_freight_put(hr_freight *self, const void *bytes, int64_t size, bool is_on_device);
void hr_freight_take(hr_freight *self, void *bytes, int64_t size, bool is_on_device);

/* Completes the transfer, unless the scope has failed, and waits for the thread's queue. Accepts NULL. */
void hr_freight_close(hr_freight *self);
