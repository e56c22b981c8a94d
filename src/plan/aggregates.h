/* The table of aggregates. A new one is a row of it, and the operation that reads its result out of a group's states.
 */
#pragma once

#include "plan/expr.h"

/* What a group's record can hold. Aggregates that need the same state share it. */
typedef enum {
    HR_STATE_COUNT,
    HR_STATE_SUM,
    HR_STATE_MIN,
    HR_STATE_MAX,
    HR_STATE_DISTINCT,   /* a count of what is new to a table of the group and the input */
    HR_STATE_DEVIATIONS, /* the sums of the distances from a pivot, and of their squares */
    HR_STATE_FIRST_ROW,
    HR_STATE_LAST_ROW,
    HR_STATE_CHOSEN, /* the input at such a row, which a second kernel copies once the row is known */
    HR_STATE_NONE    /* a plan of other nodes computes it */
} hr_state_kind;

enum {
    HR_IS_A_COUNT = 1 << 0,
    HR_IS_ZERO_FOR_NO_ROWS = 1 << 1, /* and otherwise null */
    HR_READS_THE_COUNT = 1 << 2,     /* of its values, besides its state */
    HR_SEES_ORDER = 1 << 3,
    HR_MERGES_AS_ITSELF = 1 << 4, /* its results for parts of a group; those of the others are added up */
    HR_HAS_A_WINDOW = 1 << 5,
    HR_MAKES_A_LIST = 1 << 6
};

typedef struct {
    hr_state_kind state;
    bool (*takes)(hr_type type); /* NULL if it has no input */
    unsigned traits;
    hr_window_kind window; /* that gives the same over a frame */
    const char *reading;   /* an operation on the state's word and the count's, unless the state is the result */
} hr_aggregate_definition;

/* NULL for no such kind. */
const hr_aggregate_definition *hr_aggregate_definition_of(hr_aggregate_kind kind);

static inline bool hr_aggregate_has(const hr_aggregate *aggregate, unsigned trait) {
    return hr_aggregate_definition_of(aggregate->kind)->traits & trait;
}

static inline bool hr_aggregate_picks_a_row(const hr_aggregate *aggregate) {
    hr_state_kind state = hr_aggregate_definition_of(aggregate->kind)->state;
    return state == HR_STATE_FIRST_ROW || state == HR_STATE_LAST_ROW;
}

/* A copy with only the fields that its kind reads. It fails the builder unless it is valid. */
hr_aggregate hr_checked_aggregate(hr_builder *builder, const hr_aggregate *aggregate);

/* Of one that has been checked. */
hr_type hr_aggregate_type(const hr_aggregate *aggregate);
