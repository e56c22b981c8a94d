/* A device with its pool and threads, shared by queries. */
#pragma once

#include "exec/options.h"
#include "memory/scope.h"

struct hr_context {
    _Atomic size_t references; /* the caller's, and one for each table */
    hr_run run;                /* with no counters: each query adds its own */
    hr_join_policy joins;
    _Atomic int64_t state_bytes; /* see hr_control */
    _Atomic int turns;           /* these two are for attempts.c */
    _Atomic int64_t starts;
};

hr_context *hr_context_retain(hr_context *context);

/* The parts of a run that the options decide, on a device whose pool has `limit` bytes. */
hr_run hr_run_for(const hr_options *options, int64_t limit);
int64_t hr_chunk_bytes_within(int64_t wanted, int64_t limit);
