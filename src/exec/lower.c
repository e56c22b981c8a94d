#include "exec/lower.h"

#include "base/numbers.h"
#include "base/process.h"
#include "exec/dictionaries.h"
#include "exec/join/probe.h"

#include <string.h>

static hr_status lower_leaf(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                            hr_error *err) {
    (void)demand;
    hr_node *node = hr_query_node(query, plan);
    hr_source *source = node->source;
    const bool *present = node->is_narrowed ? node->needed : NULL;
    node->source = NULL;
    HR_CHECK(hr_pipeline_open(query, source, plan->types, present, plan->column_count, out, err));
    (*out)->reads_input = query->nesting.depth == 0;
    if (plan->kind == HR_PLAN_PARQUET)
        HR_DESCRIBE(*out, "scan %zu Parquet file%s for %s", plan->parquet.path_count,
                    plan->parquet.path_count == 1 ? "" : "s", HR_COLUMN_NAMES(plan, NULL));
    else
        HR_DESCRIBE(*out, "%s for %s", plan->kind == HR_PLAN_SOURCE ? plan->source.description : "read a table",
                    HR_COLUMN_NAMES(plan, present));
    HR_REMARK(*out, "(%.0f rows)", node->estimate.rows);
    return HR_OK;
}

/* Each side of an `and` gets its own step, so the second one's columns are read only where the first holds. */
static hr_status add_conjuncts(hr_pipeline *pipeline, hr_binder *binder, const hr_expr *predicate, size_t *budget,
                               hr_error *err) {
    hr_value *verdict;
    HR_CHECK(hr_look_up_verdict(pipeline, predicate, &verdict, err));
    if (verdict) *binder = hr_pipeline_binder(pipeline);
    bool is_and = predicate->kind == HR_EXPR_CALL && strcmp(predicate->function.name, "and") == 0;
    if (verdict || !is_and || predicate->may_fail || *budget == 0) {
        hr_pipeline_filter(pipeline, verdict ? verdict : hr_bind(binder, predicate, NULL));
        return HR_OK;
    }
    --*budget;
    for (size_t i = 0; i < predicate->arg_count; i++)
        HR_CHECK(add_conjuncts(pipeline, binder, predicate->args[i], budget, err));
    return HR_OK;
}

static hr_status lower_filter(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                              hr_error *err) {
    enum { MAX_SPLITS = 32 };
    hr_demand passed_down = hr_input_demand(query, plan, demand, 0);
    hr_offer_conditions(query, plan, &passed_down);
    HR_CHECK(hr_lower(query, plan->inputs[0], &passed_down, out, err));
    hr_binder binder = hr_pipeline_binder(*out);
    size_t budget = hr_query_uses(query, HR_PASS_SHORT_CIRCUIT) ? MAX_SPLITS : 0;
    HR_CHECK(add_conjuncts(*out, &binder, plan->predicate, &budget, err));
    HR_DESCRIBE(*out, "filter by %s, to about %.0f rows", HR_INPUT_NAMES(plan->inputs[0], &plan->predicate, 1),
                hr_query_node(query, plan)->estimate.rows);
    return HR_OK;
}

/* Compile time grows faster than a kernel's length, so a long chain of projections becomes several pipelines. And many
 * results take several kernels, each of which would compute again the text that they come from. */
hr_status hr_cut_if_it_pays(hr_pipeline **pipeline, size_t columns, size_t results, hr_error *err) {
    enum { MAX_DEPTH = 48 };
    bool pays = (*pipeline)->depth >= MAX_DEPTH;
    for (size_t i = 0; results > HR_COLUMNS_PER_KERNEL && i < columns; i++)
        pays |= (*pipeline)->columns[i] && (*pipeline)->columns[i]->needs_scratch;
    if (!pays) return HR_OK;
    hr_value ***slots = HR_GRAPH_NEW(&(*pipeline)->query->graph, hr_value **, columns);
    if (!slots) return hr_no_memory(err);
    for (size_t i = 0; i < columns; i++) slots[i] = &(*pipeline)->columns[i];
    return hr_pipeline_cut(pipeline, slots, columns, err);
}

static const char *computed_names(const hr_plan *plan, const hr_demand *demand, hr_name_list *list) {
    const char *names = "";
    for (size_t i = 0; i < plan->column_count && !list->has_more; i++)
        if (hr_is_needed(demand, i) && plan->projections[i]->kind != HR_EXPR_COLUMN)
            names = hr_list_column(list, plan, i);
    return names;
}

static hr_status lower_project(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                               hr_error *err) {
    HR_CHECK(hr_lower_input(query, plan, demand, 0, out, err));
    size_t results = 0;
    for (size_t i = 0; i < plan->column_count; i++)
        results += hr_is_needed(demand, i) && plan->projections[i]->kind != HR_EXPR_COLUMN;
    HR_CHECK(hr_cut_if_it_pays(out, plan->inputs[0]->column_count, results, err));
    hr_value **columns = HR_GRAPH_NEW(&query->graph, hr_value *, plan->column_count);
    if (!columns) return hr_no_memory(err);
    hr_binder binder;
    HR_CHECK(hr_binder_with_lookups(*out, plan->projections, demand->needed, plan->column_count, &binder, err));
    bool computes = false;
    for (size_t i = 0; i < plan->column_count; i++) {
        if (!hr_is_needed(demand, i)) continue;
        columns[i] = hr_bind(&binder, plan->projections[i], NULL);
        computes |= plan->projections[i]->kind != HR_EXPR_COLUMN;
    }
    (*out)->columns = columns;
    (*out)->depth += computes;
    if (computes) HR_DESCRIBE(*out, "compute %s", computed_names(plan, demand, &(hr_name_list){0}));
    return HR_OK;
}

static hr_status lower_row_index(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                                 hr_error *err) {
    hr_graph *graph = &query->graph;
    size_t index = plan->column_count - 1;
    HR_CHECK(hr_lower_input(query, plan, demand, 0, out, err));
    hr_value **columns = HR_GRAPH_NEW(graph, hr_value *, plan->column_count);
    hr_value ***slots = HR_GRAPH_NEW(graph, hr_value **, index);
    if (!columns || !slots) return hr_no_memory(err);
    for (size_t i = 0; i < index; i++) {
        columns[i] = hr_is_needed(demand, i) ? (*out)->columns[i] : NULL;
        slots[i] = &columns[i];
    }
    if (hr_is_needed(demand, index)) {
        /* Positions count the source's rows, so the rows that were dropped must really be gone. */
        if (hr_pipeline_has_filter(*out)) HR_CHECK(hr_pipeline_cut(out, slots, index, err));
        hr_value *first = hr_value_word(graph, (const uint64_t *)&plan->first_row_number);
        columns[index] = HR_VALUE(graph, HR_TYPE(HR_INT64), {HR_OP("combine_whole", '+')},
                                  HR_ARGS(first, hr_pipeline_position(*out)));
        HR_DESCRIBE(*out, "number the rows");
    }
    (*out)->columns = columns;
    return HR_OK;
}

static hr_status lower_key_hash(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                                hr_error *err) {
    size_t kept = plan->column_count - 1;
    HR_CHECK(hr_lower_input(query, plan, demand, 0, out, err));
    hr_value **columns = HR_GRAPH_NEW(&query->graph, hr_value *, plan->column_count);
    hr_value **keys = HR_GRAPH_NEW(&query->graph, hr_value *, plan->hashed.key_count);
    if (!columns || !keys) return hr_no_memory(err);
    hr_binder binder = hr_pipeline_binder(*out);
    for (size_t i = 0; i < kept; i++) columns[i] = (*out)->columns[i];
    for (size_t i = 0; i < plan->hashed.key_count; i++) keys[i] = hr_bind(&binder, plan->hashed.keys[i], NULL);
    columns[kept] = hr_value_hash(&query->graph, keys, plan->hashed.key_count);
    (*out)->columns = columns;
    return HR_OK;
}

static hr_operator *const operators[] = {
    [HR_PLAN_PARQUET] = lower_leaf,
    [HR_PLAN_TABLE] = lower_leaf,
    [HR_PLAN_SOURCE] = lower_leaf,
    [HR_PLAN_ONE_ROW] = lower_leaf,
    [HR_PLAN_ARGUMENTS] = lower_leaf,
    [HR_PLAN_FILTER] = lower_filter,
    [HR_PLAN_PROJECT] = lower_project,
    [HR_PLAN_SLICE] = hr_lower_slice,
    [HR_PLAN_ROW_INDEX] = lower_row_index,
    [HR_PLAN_CONCAT] = hr_lower_concat,
    [HR_PLAN_GROUP_BY] = hr_lower_group_by,
    [HR_PLAN_JOIN] = hr_lower_join,
    [HR_PLAN_SORT] = hr_lower_sort,
    [HR_PLAN_WINDOW] = hr_lower_window,
    [HR_PLAN_ASOF_JOIN] = hr_lower_asof_join,
    [HR_PLAN_REPEAT] = hr_lower_repeat,
    [HR_PLAN_APPLY] = hr_lower_apply,
    [HR_PLAN_JOIN_RUNS] = hr_lower_join_runs,
    [HR_PLAN_KEY_HASH] = lower_key_hash,
};

static void apply_condition(hr_pipeline *pipeline, const hr_early_filter *filter) {
    hr_graph *graph = &pipeline->query->graph;
    size_t width = 0;
    for (size_t i = 0; i < filter->count; i++) width = filter->origins[i] < width ? width : filter->origins[i] + 1;
    hr_value **columns = HR_GRAPH_NEW(graph, hr_value *, width);
    if (!columns) return;
    for (size_t i = 0; i < filter->count; i++) columns[filter->origins[i]] = pipeline->columns[filter->columns[i]];
    hr_binder binder = hr_binder_new(graph, columns, &pipeline->steps);
    hr_pipeline_filter(pipeline, hr_bind(&binder, filter->condition, NULL));
    HR_DESCRIBE(pipeline, "keep only what a later filter would");
}

/* The strongest filter goes first, so that the others see few rows. */
static void apply_early_filters(hr_pipeline *pipeline, const hr_plan *plan, const hr_early_filter *filters) {
    hr_query *query = pipeline->query;
    HR_LIST(const hr_early_filter *) sorted = {0};
    for (const hr_early_filter *filter = filters; filter; filter = filter->next) {
        if (!filter->saves_work || hr_early_filter_moves_down(query, plan, filter)) continue;
        HR_GRAPH_PUSH(&query->graph, sorted, filter);
        if (query->graph.failed) return;
        size_t at = sorted.count - 1;
        for (; at > 0 && sorted.items[at - 1]->share > filter->share; at--) sorted.items[at] = sorted.items[at - 1];
        sorted.items[at] = filter;
    }
    for (size_t i = 0; i < sorted.count; i++)
        (sorted.items[i]->table ? hr_apply_key_filter : apply_condition)(pipeline, sorted.items[i]);
}

hr_status hr_lower(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out, hr_error *err) {
    HR_CHECK(hr_query_status(query, err));
    if (hr_query_node(query, plan)->readers > 1)
        HR_CHECK(hr_lower_shared(query, plan, demand, operators[plan->kind], out, err));
    else
        HR_CHECK(operators[plan->kind](query, plan, demand, out, err));
    apply_early_filters(*out, plan, demand->filters);
    (*out)->rows = hr_demanded_rows(query, plan, demand);
    return hr_query_status(query, err);
}

hr_status hr_lower_input(hr_query *query, const hr_plan *plan, const hr_demand *demand, size_t input, hr_pipeline **out,
                         hr_error *err) {
    hr_demand passed_down = hr_input_demand(query, plan, demand, input);
    return hr_lower(query, plan->inputs[input], &passed_down, out, err);
}

hr_status hr_lower_root(hr_query *query, hr_source **out, hr_error *err) {
    hr_pipeline *pipeline;
    HR_CHECK(hr_lower(query, query->root, &(hr_demand){0}, &pipeline, err));
    HR_DESCRIBE(pipeline, "output %s", HR_COLUMN_NAMES(query->root, NULL));
    return hr_materialize(pipeline, hr_pipeline_pick(pipeline, NULL, query->root->column_count), HR_COMPACT, out, err);
}
