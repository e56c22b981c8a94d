/* A channel is a UCX worker that one thread uses at a time, for one operation at a time. A transfer that is given up
 * takes its whole channel with it, since that is the only way to make UCX let go of memory that it is still filling. */
#pragma once

#include "cluster/ucx/network.h"

/* An idle channel, which keeps its connections, or else a new one. */
HR_MUST_CHECK hr_status hr_channel_take(hr_network *network, hr_channel_role role, hr_channel **out, hr_error *err);

/* One that is not sound is closed. So are the idle ones, which may lead to the same trouble. Accepts NULL. */
void hr_channel_give_back(hr_channel *channel, bool is_sound);
void hr_close_idle_channels(hr_network *network);

hr_message hr_channel_address(const hr_channel *channel);

/* Later sends go to that channel. *is_new unless the two have talked before. */
HR_MUST_CHECK hr_status hr_channel_dial(hr_channel *channel, hr_message address, bool *is_new, hr_error *err);

typedef struct {
    uint64_t tag; /* a receiver takes only the message that has its tag */
    void *bytes;
    int64_t size; /* for a receiver, the most */
    bool is_on_gpu;
} hr_load;

/* Each starts an operation. A flush ends when all that was sent has left. */
void hr_channel_send(hr_channel *channel, hr_load load);
void hr_channel_receive(hr_channel *channel, hr_load load);
void hr_channel_flush(hr_channel *channel);

/* Moves things on, or rests for a moment if nothing moves. *is_done once no operation is under way. */
HR_MUST_CHECK hr_status hr_channel_poll(hr_channel *channel, bool *is_done, hr_error *err);
