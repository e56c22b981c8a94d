/* The optimisations that can be switched off. None of them changes an answer. */
#pragma once

#include "base/error.h"

typedef enum {
    HR_PASS_PRUNE = 1 << 0,
    HR_PASS_EARLY_SCANS = 1 << 1,
    HR_PASS_SHORT_CIRCUIT = 1 << 2,
    HR_PASS_BUILD_SIDE = 1 << 3,
    HR_PASS_KEY_FILTERS = 1 << 4,
    HR_PASS_DENSE_JOINS = 1 << 5,
    HR_PASS_DENSE_GROUPS = 1 << 6,
    HR_PASS_BLOCK_GROUPS = 1 << 7,
    HR_PASS_TOP_K = 1 << 8,
    HR_PASS_JOIN_ORDER = 1 << 9,
    HR_PASS_DICTIONARIES = 1 << 10,
    HR_PASS_SPARSE_GROUPS = 1 << 11,
    HR_PASS_EARLY_FILTERS = 1 << 12
} hr_pass;

/* The set that HEADRACE_PASSES chooses: all of them if it is unset, empty or "all"; "none"; or a list of names. */
HR_MUST_CHECK hr_status hr_passes_from_environment(unsigned *passes, hr_error *err);
