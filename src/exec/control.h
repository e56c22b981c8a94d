/* What a query shares with the queries that finish its partitions. */
#pragma once

#include "base/watch.h"
#include "exec/accounts.h"
#include "exec/options.h"

#include <stdatomic.h>

typedef struct {
    hr_join_policy joins;
    int64_t device_bytes;         /* the limit; when explaining, a guess at it */
    _Atomic int64_t *state_bytes; /* what tables take, over all of the context's queries */
    hr_watch watch;
    hr_terms terms;
    hr_accounts accounts; /* of the caller's own query */
} hr_control;
