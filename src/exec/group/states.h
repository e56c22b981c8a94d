/* What a group's record holds for its aggregates. */
#pragma once

#include "exec/group/keys.h"

typedef struct hr_state hr_state;
struct hr_state {
    hr_state_kind kind;
    hr_value *input, *filter; /* each may be NULL */
    const hr_state *row;      /* for a chosen value */
    hr_field field;
    hr_field extra; /* the pivot, or whether a chosen value is not null */
    size_t set;     /* for a distinct count, its table among the groupings */
};

/* An aggregate whose expressions have been bound, and the states that it reads. */
typedef struct {
    const hr_aggregate *definition;
    hr_value *input, *filter;
    const hr_state *state, *count;
} hr_bound_aggregate;

typedef struct {
    hr_query *query;
    const hr_plan *plan;
    const bool *needed; /* by column; NULL for all */
    hr_values keys;
    hr_bound_aggregate *aggregates; /* those that nothing needs have no definition */
    HR_LIST(hr_grouping) groupings; /* the groups, then a table for each distinct count */
    HR_LIST(hr_state *) states;
    bool chooses;

    /* Optional: a number that only one group has, which the kernel's draft fills in. */
    hr_value *label;
    hr_field label_field;
} hr_aggregation;

static inline hr_record *hr_aggregation_record(const hr_aggregation *aggregation) {
    return &aggregation->groupings.items[0].store->record;
}

/* Works out the tables and states, once the keys and aggregates are bound. False when memory runs out. */
bool hr_aggregation_lay_out(hr_aggregation *aggregation);

/* The aggregate's result. One that can fail is added to `steps`. */
hr_value *hr_aggregate_result(const hr_record_reader *reader, const hr_bound_aggregate *aggregate, hr_type type,
                              hr_steps *steps);
