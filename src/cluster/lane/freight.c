#include "cluster/lane/freight.h"

#include "base/numbers.h"
#include "base/process.h"
#include "cluster/ucx/channel.h"
#include "memory/crates.h"

#include <stdlib.h>
#include <string.h>

enum { LABEL, CRATE, SIDES };
enum { NOTE_BYTES = HR_UCX_FETCHED_BYTES - HR_CRATE_ALIGNMENT, TRIAL_BYTES = 2 * HR_UCX_FETCHED_BYTES };
static const int64_t TRIAL_NANOSECONDS = 5000000000;

struct hr_freight {
    hr_lane *lane;
    hr_scope *scope;
    hr_watch watch;
    hr_channel_role role;
    hr_channel *channel;
    void *displaced_device;
    hr_buffer *crate;
    uint64_t ticket;
    int64_t patience;              /* the sender's, in nanoseconds for each message */
    const _Atomic bool *has_reply; /* the asker's, until the reply is known to be the end of this transfer */
    bool is_abandoned;
    struct {
        char *bytes;
        int64_t capacity, position;
    } sides[SIDES];
    struct {
        int64_t sizes[SIDES];
        char notes[NOTE_BYTES];
    } label;
};

static void free_freight(hr_freight *self, bool is_sound) {
    hr_backend *backend = self->lane->run.backend;
    hr_channel_give_back(self->channel, is_sound);
    /* UCX may have left a copy in a queue of its own. */
    hr_error *err = self->scope->status == HR_OK ? self->scope->err : NULL;
    if (!is_sound) hr_scope_note(self->scope, hr_backend_wait_for_others(backend, err));
    hr_crate_give_back(self->crate);
    hr_backend_deselect(backend, self->displaced_device);
    free(self);
}

static hr_freight *new_freight(hr_lane *lane, hr_scope *scope, hr_channel_role role, const hr_watcher *watcher) {
    hr_freight *self = lane->network && scope->status == HR_OK ? calloc(1, sizeof *self) : NULL;
    if (!self) return NULL;
    self->lane = lane;
    self->scope = scope;
    self->role = role;
    if (watcher) self->watch.watcher = *watcher;
    self->displaced_device = hr_backend_select(lane->run.backend);
    void *device;
    if (!hr_scope_note(scope, hr_crate_take(lane->run.pool, lane->run.counters, &self->crate, &device, scope->err)) ||
        hr_channel_take(lane->network, role, &self->channel, scope->err) != HR_OK) {
        free_freight(self, true);
        return NULL;
    }
    self->sides[LABEL].bytes = self->label.notes;
    self->sides[LABEL].capacity = NOTE_BYTES;
    self->sides[CRATE].bytes = device;
    self->sides[CRATE].capacity = hr_buffer_size(self->crate);
    return self;
}

static hr_load load_of(hr_freight *self, int side, int64_t size) {
    uint64_t tag = self->ticket * SIDES + (uint64_t)side;
    if (side == LABEL) return (hr_load){tag, &self->label, (int64_t)sizeof self->label.sizes + size};
    return (hr_load){tag, self->sides[CRATE].bytes, size,
                     hr_backend_facts(self->lane->run.backend)->target == HR_TARGET_CUDA};
}

/* Copies as many of the bytes as lie before `end` into the side, or out of it, and gives their count. */
static int64_t copy_run(hr_freight *self, int side, char *bytes, int64_t size, int64_t end) {
    char *own = self->sides[side].bytes + self->sides[side].position;
    char *to = self->role == HR_CHANNEL_OUT ? own : bytes, *from = self->role == HR_CHANNEL_OUT ? bytes : own;
    int64_t count = hr_min(size, end - self->sides[side].position);
    if (side == LABEL)
        memcpy(to, from, (size_t)count);
    else
        hr_scope_copy(self->scope, to, from, count);
    self->sides[side].position += side == LABEL ? count : hr_round_up(count, HR_CRATE_ALIGNMENT);
    return count;
}

/* ---- The sender ---- */

static hr_status await_sending(hr_freight *self, hr_error *err) {
    int64_t deadline = hr_nanoseconds() + self->patience;
    for (bool is_done;;) {
        if (hr_channel_poll(self->channel, &is_done, err) != HR_OK) return HR_CANCELLED;
        if (is_done) return HR_OK;
        if (hr_nanoseconds() > deadline)
            return hr_fail(err, HR_CANCELLED, "no rows were taken for %g seconds", (double)self->patience / 1e9);
        HR_CHECK(hr_watch_report(&self->watch, err));
    }
}

/* `crate_bytes` may be more than the crate holds. */
static hr_status ship(hr_freight *self, int64_t crate_bytes, hr_error *err) {
    for (int side = 0; side < SIDES; side++) {
        self->label.sizes[side] = self->sides[side].position;
        self->sides[side].position = 0;
    }
    HR_CHECK(hr_backend_wait(self->lane->run.backend, err));
    hr_channel_send(self->channel, load_of(self, CRATE, crate_bytes));
    HR_CHECK(await_sending(self, err));
    hr_channel_send(self->channel, load_of(self, LABEL, self->label.sizes[LABEL]));
    return await_sending(self, err);
}

static hr_status ship_and_flush(hr_freight *self, int64_t crate_bytes, hr_error *err) {
    HR_CHECK(ship(self, crate_bytes, err));
    hr_channel_flush(self->channel);
    return await_sending(self, err);
}

/* Parts are freed as they are sent, so an answer cannot change its route. A new connection is tried with an empty crate
 * first, which finds a firewall, or memory that the asker may not map. */
hr_freight *hr_freight_accept(hr_lane *lane, hr_scope *scope, hr_offer offer, hr_message address,
                              const hr_watcher *watcher) {
    hr_freight *self = new_freight(lane, scope, HR_CHANNEL_OUT, watcher);
    if (!self) return NULL;
    self->ticket = offer.ticket;
    int64_t capacity = self->sides[CRATE].capacity = hr_min(self->sides[CRATE].capacity, offer.crate_bytes);
    self->patience = hr_min(TRIAL_NANOSECONDS, lane->network->patience);
    bool is_new;
    if (hr_channel_dial(self->channel, address, &is_new, scope->err) != HR_OK ||
        (is_new && ship_and_flush(self, hr_min(TRIAL_BYTES, capacity), scope->err) != HR_OK)) {
        free_freight(self, false);
        return NULL;
    }
    self->patience = lane->network->patience;
    return self;
}

void hr_freight_put(hr_freight *self, const void *bytes, int64_t size, bool is_on_device) {
    int side = is_on_device ? CRATE : LABEL;
    for (int64_t done = 0; done < size && self->scope->status == HR_OK;) {
        if (self->sides[side].position < self->sides[side].capacity)
            done += copy_run(self, side, (char *)bytes + done, size - done, self->sides[side].capacity);
        else
            hr_scope_note(self->scope, ship(self, self->sides[CRATE].position, self->scope->err));
    }
}

/* ---- The asker ---- */

hr_freight *hr_freight_offer(hr_lane *lane, hr_scope *scope, hr_offer *offer, hr_message *address) {
    hr_freight *self = new_freight(lane, scope, HR_CHANNEL_IN, lane->watcher);
    if (!self) return NULL;
    self->ticket = ++lane->network->tickets;
    *offer = (hr_offer){self->ticket, self->sides[CRATE].capacity};
    *address = hr_channel_address(self->channel);
    return self;
}

/* Unless the reply says that all was sent this way, the freight is abandoned. */
static hr_status read_reply(hr_freight *self, const char *trouble, hr_error *err) {
    const hr_courier *courier = self->lane->courier;
    hr_parcel reply;
    self->has_reply = NULL;
    if (!courier->take_reply(courier->data, trouble, &reply)) return hr_fail(err, HR_IO, "a worker did not answer");
    self->is_abandoned = reply.bytes != NULL;
    return HR_OK;
}

/* The sender's patience bounds this wait too, since it then replies with its failure. */
static hr_status await_arrival(hr_freight *self, int side, hr_error *err) {
    hr_channel_receive(self->channel, load_of(self, side, self->sides[side].capacity));
    for (bool is_done = false; !is_done && !self->is_abandoned;) {
        hr_error trouble;
        if (hr_channel_poll(self->channel, &is_done, &trouble) != HR_OK) return read_reply(self, trouble.message, err);
        if (self->has_reply && *self->has_reply) HR_CHECK(read_reply(self, NULL, err));
        HR_CHECK(hr_watch_report(&self->watch, err));
    }
    return HR_OK;
}

static hr_status receive_next(hr_freight *self, hr_error *err) {
    HR_CHECK(hr_backend_wait(self->lane->run.backend, err));
    self->sides[LABEL].position = self->sides[CRATE].position = 0;
    HR_CHECK(await_arrival(self, CRATE, err));
    return self->is_abandoned ? HR_OK : await_arrival(self, LABEL, err);
}

bool hr_freight_await(hr_freight *self, const _Atomic bool *has_reply) {
    self->has_reply = has_reply;
    while (hr_scope_note(self->scope, receive_next(self, self->scope->err)) && !self->is_abandoned)
        if (self->label.sizes[LABEL]) return true;
    return false;
}

void hr_freight_take(hr_freight *self, void *bytes, int64_t size, bool is_on_device) {
    int side = is_on_device ? CRATE : LABEL;
    for (int64_t done = 0; done < size && self->scope->status == HR_OK;) {
        if (self->sides[side].position < self->label.sizes[side])
            done += copy_run(self, side, (char *)bytes + done, size - done, self->label.sizes[side]);
        else
            hr_scope_note(self->scope, receive_next(self, self->scope->err));
    }
}

/* The sender's flush needs this channel's answer. */
static hr_status await_reply(hr_freight *self, hr_error *err) {
    for (bool is_done; self->has_reply && !*self->has_reply;) {
        HR_CHECK(hr_channel_poll(self->channel, &is_done, err));
        HR_CHECK(hr_watch_report(&self->watch, err));
    }
    if (self->has_reply) HR_CHECK(read_reply(self, NULL, err));
    return hr_backend_wait(self->lane->run.backend, err);
}

void hr_freight_close(hr_freight *self) {
    if (!self) return;
    hr_scope *scope = self->scope;
    if (scope->status == HR_OK)
        hr_scope_note(scope, self->role == HR_CHANNEL_IN
                                 ? await_reply(self, scope->err)
                                 : ship_and_flush(self, self->sides[CRATE].position, scope->err));
    free_freight(self, scope->status == HR_OK && !self->is_abandoned);
}
