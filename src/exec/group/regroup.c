#include "exec/group/regroup.h"

#include "exec/partition/series.h"
#include "exec/partition/stash.h"

static size_t index_of(const hr_values *values, const hr_value *value) {
    size_t index = 0;
    while (index < values->count && values->items[index] != value) index++;
    return index;
}

static void include(hr_graph *graph, hr_values *values, hr_value *value) {
    if (value && index_of(values, value) == values->count) HR_GRAPH_PUSH(graph, *values, value);
}

static bool gives_position(const hr_bound_aggregate *aggregate) {
    return hr_aggregate_picks_a_row(aggregate->definition) && !aggregate->input;
}

hr_values hr_regrouping_init(hr_regrouping *regrouping, const hr_aggregation *aggregation, hr_pipeline *pipeline) {
    hr_graph *graph = &aggregation->query->graph;
    *regrouping = (hr_regrouping){*aggregation, .position = hr_pipeline_position(pipeline)};
    hr_values *values = &regrouping->values;
    for (size_t i = 0; i < aggregation->keys.count; i++) HR_GRAPH_PUSH(graph, *values, aggregation->keys.items[i]);
    for (size_t i = 0; i < aggregation->plan->group_by.aggregate_count; i++) {
        const hr_bound_aggregate *aggregate = &aggregation->aggregates[i];
        if (!aggregate->definition) continue;
        include(graph, values, gives_position(aggregate) ? regrouping->position : aggregate->input);
        include(graph, values, aggregate->filter);
    }
    return *values;
}

static const hr_expr *column_for(hr_builder *builder, const hr_regrouping *regrouping, const hr_plan *rows,
                                 const hr_value *value) {
    return value ? hr_expr_column(builder, rows, index_of(&regrouping->values, value)) : NULL;
}

static hr_aggregate restate(hr_builder *builder, const hr_regrouping *regrouping, const hr_plan *rows,
                            const hr_bound_aggregate *bound) {
    hr_aggregate aggregate = *bound->definition;
    aggregate.input =
        column_for(builder, regrouping, rows, gives_position(bound) ? regrouping->position : bound->input);
    aggregate.filter = column_for(builder, regrouping, rows, bound->filter);
    if (gives_position(bound)) aggregate.kind = aggregate.kind == HR_AGG_FIRST ? HR_AGG_MIN : HR_AGG_MAX;
    return aggregate;
}

static const hr_plan *count_distinct(hr_builder *builder, size_t key_count, const hr_plan *rows,
                                     hr_aggregate distinct) {
    const hr_expr **keys = hr_builder_alloc(builder, key_count + 2, sizeof(const hr_expr *));
    if (!keys) return NULL;
    for (size_t i = 0; i < key_count; i++) keys[i] = hr_expr_column(builder, rows, i);
    keys[key_count] = distinct.input;
    keys[key_count + 1] = distinct.filter;
    const hr_plan *values =
        hr_plan_group_by(builder, rows, keys, key_count + (distinct.filter ? 2 : 1), NULL, 0, false);
    hr_aggregate count = {HR_AGG_LEN,
                          .filter = distinct.filter ? hr_expr_column(builder, values, key_count + 1) : NULL};
    return hr_plan_group_by(builder, values, hr_plan_columns(builder, values, 0, key_count), key_count, &count, 1,
                            false);
}

/* Both have the same groups, and start with their keys. */
static const hr_plan *side_by_side(hr_builder *builder, size_t key_count, const hr_plan *left, const hr_plan *right) {
    hr_join join = {
        key_count ? HR_JOIN_INNER : HR_JOIN_CROSS,     HR_ORDER_ANY, hr_plan_columns(builder, left, 0, key_count),
        hr_plan_columns(builder, right, 0, key_count), key_count,    true};
    return hr_plan_join(builder, left, right, &join);
}

static const hr_plan *regroup(hr_builder *builder, const hr_regrouping *regrouping, const hr_plan *rows,
                              bool in_two_steps) {
    const hr_aggregation *aggregation = &regrouping->aggregation;
    size_t key_count = aggregation->keys.count, total = aggregation->plan->column_count, direct_count = 0, count = 0;
    hr_aggregate *direct = hr_builder_alloc(builder, total, sizeof *direct);
    size_t *places = hr_builder_alloc(builder, total, sizeof *places);
    const hr_expr **columns = hr_builder_alloc(builder, total, sizeof(const hr_expr *));
    if (!hr_builder_accepts(builder, rows)) return NULL;
    for (size_t i = key_count; i < total; i++) {
        const hr_bound_aggregate *bound = &aggregation->aggregates[i - key_count];
        if (!bound->definition || (in_two_steps && bound->definition->kind == HR_AGG_N_UNIQUE)) continue;
        places[i] = key_count + direct_count;
        direct[direct_count++] = restate(builder, regrouping, rows, bound);
    }
    const hr_plan *plan = NULL;
    if (direct_count || !in_two_steps)
        plan = hr_plan_group_by(builder, rows, hr_plan_columns(builder, rows, 0, key_count), key_count, direct,
                                direct_count, false);
    for (size_t i = key_count; in_two_steps && i < total; i++) {
        const hr_bound_aggregate *bound = &aggregation->aggregates[i - key_count];
        if (!bound->definition || bound->definition->kind != HR_AGG_N_UNIQUE) continue;
        const hr_plan *counts = count_distinct(builder, key_count, rows, restate(builder, regrouping, rows, bound));
        plan = plan ? side_by_side(builder, key_count, plan, counts) : counts;
        if (plan) places[i] = plan->column_count - 1;
    }
    for (size_t i = 0; i < total; i++)
        if (!aggregation->needed || aggregation->needed[i])
            columns[count++] = hr_expr_column(builder, plan, i < key_count ? i : places[i]);
    return hr_plan_project(builder, plan, columns, count);
}

const hr_plan *hr_regroup(hr_builder *builder, const hr_regrouping *regrouping, const hr_plan *rows) {
    return regroup(builder, regrouping, rows, false);
}

typedef struct {
    hr_series series;
    hr_regrouping regrouping;
    hr_stash rows;
    bool planned;
} two_steps;

static hr_status plan_once(hr_series *series, hr_builder *builder, const hr_plan **plan, hr_error *err) {
    two_steps *state = (two_steps *)series;
    if (!state->planned) *plan = regroup(builder, &state->regrouping, hr_plan_take_stash(builder, &state->rows), true);
    state->planned = true;
    return hr_builder_status(builder, err);
}

static void close_rows(hr_series *series) {
    hr_stash_close(&((two_steps *)series)->rows);
}

hr_status hr_group_in_two_steps(const hr_aggregation *aggregation, hr_pipeline *pipeline, hr_pipeline **out,
                                hr_error *err) {
    two_steps *state = hr_query_own(aggregation->query, sizeof *state, hr_series_close);
    if (!state) return hr_no_memory(err);
    state->series = (hr_series){.next_plan = plan_once, .close = close_rows};
    HR_DESCRIBE(pipeline, "set rows aside, and group by keys and values, then by keys: they may not fit in memory");
    HR_CHECK(hr_stash_open(&state->rows, pipeline, hr_regrouping_init(&state->regrouping, aggregation, pipeline), err));
    HR_CHECK(hr_series_open(&state->series, aggregation->query, aggregation->plan, aggregation->needed, out, err));
    hr_pipeline_follow(*out, pipeline, "the groups");
    return HR_OK;
}
