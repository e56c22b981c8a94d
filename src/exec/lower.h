/* From plan nodes to pipelines. Lowering a node runs the pipelines that must end before its rows can start, such as
 * those that build a join's table, so each later choice can use their real sizes. */
#pragma once

#include "exec/demand.h"
#include "exec/materialize.h"

/* The open pipeline whose columns are those of `plan`. */
HR_MUST_CHECK hr_status hr_lower(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                                 hr_error *err);

/* Lowers one input of `plan`, asking of it only what `demand` makes necessary. */
HR_MUST_CHECK hr_status hr_lower_input(hr_query *query, const hr_plan *plan, const hr_demand *demand, size_t input,
                                       hr_pipeline **out, hr_error *err);

/* The chunks of the whole query's result. */
HR_MUST_CHECK hr_status hr_lower_root(hr_query *query, hr_source **out, hr_error *err);

/* The operators that have files of their own. */
typedef hr_status hr_operator(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                              hr_error *err);
hr_operator hr_lower_concat, hr_lower_group_by, hr_lower_join, hr_lower_leaf, hr_lower_slice, hr_lower_sort;

struct hr_opaque_operator {
    hr_operator *lower;
    hr_source *(*open)(hr_query *query, const void *data); /* for a leaf; NULL if memory runs out */
};

/* The opaque operators that callers' plans can hold. exec/cluster/operands.c lists the pointers in their data. */
extern const struct hr_opaque_operator hr_window_operator, hr_asof_operator, hr_repeat_operator, hr_explode_operator,
    hr_join_runs_operator, hr_reader_operator;

/* For a node with several readers: the first runs it with `lower`, and all read the result; or each runs it. */
HR_MUST_CHECK hr_status hr_lower_shared(hr_query *query, const hr_plan *plan, const hr_demand *demand,
                                        hr_operator *lower, hr_pipeline **out, hr_error *err);
