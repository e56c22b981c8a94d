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

/* May end a pipeline of so many columns, from which `results` are about to be computed, and start another. */
HR_MUST_CHECK hr_status hr_cut_if_it_pays(hr_pipeline **pipeline, size_t columns, size_t results, hr_error *err);

/* The chunks of the whole query's result. */
HR_MUST_CHECK hr_status hr_lower_root(hr_query *query, hr_source **out, hr_error *err);

/* The operators that have files of their own. */
typedef hr_status hr_operator(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                              hr_error *err);
hr_operator hr_lower_concat, hr_lower_group_by, hr_lower_join, hr_lower_slice, hr_lower_sort, hr_lower_window,
    hr_lower_asof_join, hr_lower_repeat, hr_lower_apply, hr_lower_join_runs;

/* For a node with several readers: the first runs it with `lower`, and all read the result; or each runs it. */
HR_MUST_CHECK hr_status hr_lower_shared(hr_query *query, const hr_plan *plan, const hr_demand *demand,
                                        hr_operator *lower, hr_pipeline **out, hr_error *err);
