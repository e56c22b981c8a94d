/* What each kind of join does with its sides. */
#pragma once

#include "headrace.h"

enum { HR_LEFT, HR_RIGHT };

/* It gives left rows by whether they match, and no column of the right. */
static inline bool hr_join_tests_only(hr_join_kind kind) {
    return kind == HR_JOIN_SEMI || kind == HR_JOIN_ANTI;
}

/* Whether rows of this side come out without a match. */
static inline bool hr_join_keeps_unmatched(hr_join_kind kind, size_t side) {
    return kind == HR_JOIN_FULL ||
           (side == HR_LEFT ? kind == HR_JOIN_LEFT || kind == HR_JOIN_ANTI : kind == HR_JOIN_RIGHT);
}
