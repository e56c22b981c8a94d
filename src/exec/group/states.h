/* What a group's record holds for its aggregates. Aggregates that need the same state share it. */
#pragma once

#include "exec/group/keys.h"

typedef enum {
    HR_STATE_COUNT,
    HR_STATE_SUM,
    HR_STATE_MIN,
    HR_STATE_MAX,
    HR_STATE_DISTINCT,   /* a count of what is new to a table of the keys and the input */
    HR_STATE_DEVIATIONS, /* the sums of the distances from a pivot, and of their squares */
    HR_STATE_FIRST_ROW,
    HR_STATE_LAST_ROW,
    HR_STATE_CHOSEN /* the input at such a row, which a second kernel copies once the row is known */
} hr_state_kind;

typedef struct hr_state hr_state;
struct hr_state {
    hr_state_kind kind;
    hr_value *input, *filter; /* each may be NULL */
    const hr_state *row;      /* for a chosen value */
    hr_field field;
    hr_field extra; /* the pivot, or whether a chosen value is not null */
    size_t set;     /* for a distinct count, its table among the groupings */
};

typedef struct {
    hr_query *query;
    hr_values keys;
    HR_LIST(hr_grouping) groupings; /* the groups, then a table for each distinct count */
    HR_LIST(hr_state *) states;
    bool chooses;
} hr_aggregation;

/* An aggregate whose expressions have been bound, and the states that it reads. */
typedef struct {
    const hr_aggregate *definition;
    hr_value *input, *filter;
    const hr_state *state, *count;
} hr_bound_aggregate;

static inline hr_record *hr_aggregation_record(const hr_aggregation *aggregation) {
    return &aggregation->groupings.items[0].store->record;
}

/* These two are false when memory runs out. */
bool hr_aggregation_init(hr_aggregation *aggregation, hr_query *query, hr_values keys);
bool hr_aggregation_add(hr_aggregation *aggregation, hr_bound_aggregate *aggregate);

/* The aggregate's result. One that can fail is added to `steps`. */
hr_value *hr_aggregate_result(const hr_record_reader *reader, const hr_bound_aggregate *aggregate, hr_type type,
                              hr_steps *steps);
