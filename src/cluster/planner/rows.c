/* Adding nodes to the plan that each lane runs, and following what is known of the rows through them. */
#include "base/numbers.h"
#include "cluster/planner/planner.h"
#include "exec/join/kinds.h"

enum { TINY_BYTES = 64 << 10 };

const char hr_lane_value_operation[] = "null";

static size_t place_among(size_t column, const hr_expr *const *exprs, size_t count) {
    size_t place = 0;
    while (place < count && (exprs[place]->kind != HR_EXPR_COLUMN || exprs[place]->column != column)) place++;
    return place;
}

bool hr_hashing_among(hr_hashing hashing, const hr_expr *const *keys, size_t count, size_t *places) {
    for (size_t i = 0; i < hashing.count; i++) {
        size_t place = place_among(hashing.columns[i], keys, count);
        if (place == count) return false;
        if (places) places[i] = place;
    }
    return hashing.count > 0;
}

bool hr_is_hashed_among(const hr_placed *rows, const hr_expr *const *keys, size_t count) {
    for (size_t i = 0; i < HR_HASHINGS; i++)
        if (hr_hashing_among(rows->hashings[i], keys, count, NULL)) return true;
    return false;
}

static void add_hashing(hr_placed *rows, const size_t *columns, size_t count) {
    for (size_t i = 0; i < HR_HASHINGS && count; i++) {
        if (rows->hashings[i].count) continue;
        rows->hashings[i] = (hr_hashing){columns, count};
        return;
    }
}

/* Adds what one of an input's hashings becomes in `rows`. */
static void follow_hashing(hr_planner *planner, hr_placed *rows, size_t input, hr_hashing hashing) {
    const hr_plan *plan = rows->plan;
    size_t *columns = HR_PLANNER_NEW(planner, size_t, hashing.count);
    if (!columns || hashing.count == 0) return;
    size_t first = input ? plan->inputs[0]->column_count : 0;
    for (size_t i = 0; i < hashing.count; i++) columns[i] = first + hashing.columns[i];
    bool holds = false;
    switch (plan->kind) {
    case HR_PLAN_FILTER:
    case HR_PLAN_SLICE:
    case HR_PLAN_SORT:
    case HR_PLAN_ROW_INDEX: holds = true; break;
    case HR_PLAN_PROJECT: holds = hr_hashing_among(hashing, plan->projections, plan->column_count, columns); break;
    case HR_PLAN_GROUP_BY:
        holds = hr_hashing_among(hashing, plan->group_by.keys, plan->group_by.key_count, columns);
        break;
    case HR_PLAN_JOIN: /* not for a side that is left out, or padded with nulls */
        holds = hr_join_tests_only(plan->join.kind) ? input == HR_LEFT
                                                    : !hr_join_keeps_unmatched(plan->join.kind, 1 - input);
        break;
    case HR_PLAN_WINDOW:
    case HR_PLAN_ASOF_JOIN:
    case HR_PLAN_REPEAT:
    case HR_PLAN_APPLY:
    case HR_PLAN_JOIN_RUNS:
        holds = input == 0;
        for (size_t i = 0; i < hashing.count; i++) holds &= columns[i] < hr_plan_kept_columns(plan);
        break;
    default: break;
    }
    if (holds) add_hashing(rows, columns, hashing.count);
}

hr_placed hr_placed_after(hr_planner *planner, const hr_plan *plan, const hr_placed *inputs) {
    if (!plan) return HR_PENDING;
    hr_placed rows = {plan, .estimate.columns = HR_PLANNER_NEW(planner, hr_column_estimate, plan->column_count)};
    const hr_estimate **estimates = HR_PLANNER_NEW(planner, const hr_estimate *, plan->input_count);
    if (!estimates || !rows.estimate.columns) return HR_PENDING;
    for (size_t i = 0; i < plan->input_count; i++) {
        estimates[i] = &inputs[i].estimate;
        rows.is_spread |= inputs[i].is_spread;
    }
    hr_estimate_node(plan, estimates, &rows.estimate);
    for (size_t which = 0; which < HR_HASHINGS; which++)
        for (size_t i = 0; i < plan->input_count; i++) follow_hashing(planner, &rows, i, inputs[i].hashings[which]);
    return rows;
}

hr_placed hr_placed_like(hr_planner *planner, const hr_plan *model, const hr_placed *inputs) {
    const hr_plan **plans = HR_PLANNER_NEW(planner, const hr_plan *, model->input_count);
    if (!plans) return HR_PENDING;
    for (size_t i = 0; i < model->input_count; i++) {
        plans[i] = inputs[i].plan;
        if (!plans[i]) return HR_PENDING;
    }
    return hr_placed_after(planner, hr_plan_copy(planner->builder, model, plans), inputs);
}

hr_placed hr_placed_project(hr_planner *planner, hr_placed rows, const hr_expr *const *columns, size_t count) {
    if (!rows.plan) return HR_PENDING;
    return hr_placed_after(planner, hr_plan_project(planner->builder, rows.plan, columns, count), &rows);
}

hr_placed hr_placed_leading(hr_planner *planner, hr_placed rows, size_t column_count) {
    if (!rows.plan) return HR_PENDING;
    return hr_placed_project(planner, rows, hr_plan_columns(planner->builder, rows.plan, 0, column_count),
                             column_count);
}

hr_placed hr_placed_append(hr_planner *planner, hr_placed rows, const hr_expr *column) {
    if (!rows.plan) return HR_PENDING;
    return hr_placed_after(planner, hr_plan_append(planner->builder, rows.plan, column), &rows);
}

hr_placed hr_placed_filter(hr_planner *planner, hr_placed rows, const hr_expr *predicate) {
    if (!rows.plan) return HR_PENDING;
    return hr_placed_after(planner, hr_plan_filter(planner->builder, rows.plan, predicate), &rows);
}

hr_placed hr_placed_sorted(hr_planner *planner, hr_placed rows, const hr_sort_key *keys, size_t count) {
    if (!rows.plan) return HR_PENDING;
    return hr_placed_after(planner, hr_plan_sort(planner->builder, rows.plan, keys, count), &rows);
}

hr_placed hr_placed_slice(hr_planner *planner, hr_placed rows, int64_t offset, int64_t length) {
    if (!rows.plan) return HR_PENDING;
    return hr_placed_after(planner, hr_plan_slice(planner->builder, rows.plan, offset, length), &rows);
}

hr_placed hr_placed_concat(hr_planner *planner, const hr_placed *parts, size_t count) {
    if (!parts[0].plan) return HR_PENDING;
    hr_plan model = {HR_PLAN_CONCAT, .column_count = parts[0].plan->column_count, count, parts[0].plan->types};
    return hr_placed_like(planner, &model, parts);
}

hr_placed hr_placed_aggregated(hr_planner *planner, hr_placed rows, const hr_aggregate *aggregates, size_t count) {
    if (!rows.plan || planner->builder->status != HR_OK) return HR_PENDING;
    hr_group_by all = {.aggregates = aggregates, .aggregate_count = count};
    return hr_placed_after(planner, hr_plan_bare_group_by(planner->builder, rows.plan, &all), &rows);
}

const bool *hr_needed_with_more(hr_planner *planner, const bool *needed, size_t count, size_t more) {
    bool *wider = HR_PLANNER_NEW(planner, bool, count + more);
    for (size_t i = 0; wider && i < count + more; i++) wider[i] = i >= count || !needed || needed[i];
    return wider;
}

const hr_expr *hr_lane_value(hr_planner *planner, const int64_t *values) {
    int64_t positions[HR_MAX_LANES];
    for (size_t lane = 0; lane < planner->lane_count; lane++) positions[lane] = hr_first_position(lane);
    const hr_expr *table = hr_expr_literal(planner->builder, HR_TYPE(HR_BINARY), values ? values : positions,
                                           planner->lane_count * sizeof(int64_t));
    return hr_expr_apply(planner->builder, &(hr_function){"lane_value", hr_lane_value_operation}, HR_TYPE(HR_INT64),
                         &table, 1);
}

const hr_expr *hr_int64(hr_planner *planner, int64_t value) {
    return hr_expr_whole(planner->builder, HR_TYPE(HR_INT64), value);
}

hr_placed hr_placed_numbered(hr_planner *planner, hr_placed rows, const int64_t *firsts) {
    if (!rows.plan) return HR_PENDING;
    size_t last = rows.plan->column_count;
    rows = hr_placed_after(planner, hr_plan_row_index(planner->builder, rows.plan, 0), &rows);
    const hr_expr **columns = hr_plan_columns(planner->builder, rows.plan, 0, last + 1);
    if (!columns) return HR_PENDING;
    columns[last] = HR_CALL_OF(planner->builder, "add", columns[last], hr_lane_value(planner, firsts));
    return hr_placed_project(planner, rows, columns, last + 1);
}

double hr_placed_bytes(hr_placed rows, const bool *needed) {
    double row_bytes = 0;
    for (size_t i = 0; i < rows.plan->column_count; i++)
        if (!needed || needed[i]) row_bytes += rows.estimate.columns[i].facts.row_bytes;
    return row_bytes * rows.estimate.rows;
}

bool hr_is_tiny(const hr_planner *planner, int64_t bytes) {
    return bytes <= hr_min(TINY_BYTES, planner->chunk_bytes);
}
