/* Stating an aggregation again, as a plan over rows that have been set aside. */
#pragma once

#include "exec/group/states.h"

typedef struct {
    hr_aggregation aggregation;
    hr_values values;   /* the columns of those rows, keys first */
    hr_value *position; /* among them if an aggregate gives one */
} hr_regrouping;

/* Gives the values to set aside. Check the query's status afterwards. */
hr_values hr_regrouping_init(hr_regrouping *regrouping, const hr_aggregation *aggregation, hr_pipeline *pipeline);

/* The needed columns of the group-by, from `rows`. */
const hr_plan *hr_regroup(hr_builder *builder, const hr_regrouping *regrouping, const hr_plan *rows);

/* Runs `pipeline` through a plan that counts distinct values by grouping twice. That can go past the budget, as a table
 * of distinct values beside the table of groups cannot. */
HR_MUST_CHECK hr_status hr_group_in_two_steps(const hr_aggregation *aggregation, hr_pipeline *pipeline,
                                              hr_pipeline **out, hr_error *err);
