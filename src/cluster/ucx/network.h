/* UCX, which is loaded once in a process, and a worker's use of it. */
#pragma once

#include "base/error.h"
#include "cluster/cluster.h"
#include "cluster/ucx/abi.h"

#include <pthread.h>

/* Usable once a network has opened. */
extern hr_ucx_functions hr_ucx;

/* A smaller message is copied out at once. A larger one stays with its sender until the receiver fetches it. */
#define HR_UCX_FETCHED_BYTES 65536

typedef struct hr_channel hr_channel;
typedef enum { HR_CHANNEL_IN, HR_CHANNEL_OUT } hr_channel_role;

struct hr_network {
    hr_ucx_context *context;
    int64_t patience; /* in nanoseconds */
    _Atomic uint64_t tickets;
    pthread_mutex_t lock;
    hr_channel *idle[2]; /* by role */
};

/* HR_OK, or HR_IO with a message that says that UCX could not do `action`. */
HR_MUST_CHECK hr_status hr_ucx_check(hr_ucx_status status, const char *action, hr_error *err);
