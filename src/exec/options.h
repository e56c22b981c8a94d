/* A context's options, parsed. */
#pragma once

#include "memory/scope.h"

/* A number of bytes, or a share of what there is. Zeroed, it was not given. */
typedef struct {
    int64_t bytes;
    double share;
} hr_amount;

typedef enum { HR_JOINS_AUTO, HR_JOINS_BROADCAST, HR_JOINS_SHUFFLE } hr_join_strategy;

typedef struct {
    hr_join_strategy strategy;
    int64_t broadcast_bytes; /* zero if not given */
} hr_join_policy;

typedef struct {
    hr_target target;
    hr_join_policy joins;
    hr_tier tier;
    int ordinal;
    hr_amount device_limit, host_limit, chunk_bytes;
    const char *spill_dir; /* the caller's text; NULL if not given */
    cpu_set_t cores;       /* empty if not given */
    bool managed, cache, host_decompress;
} hr_options;

HR_MUST_CHECK hr_status hr_options_parse(const hr_option *options, size_t count, hr_options *out, hr_error *err);

static inline int64_t hr_amount_bytes(hr_amount amount, int64_t whole, int64_t otherwise) {
    if (amount.bytes) return amount.bytes;
    return amount.share > 0 ? (int64_t)(amount.share * (double)whole) : otherwise;
}
