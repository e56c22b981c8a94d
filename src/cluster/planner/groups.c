/* Placing a group-by. Each lane first reduces its own rows to partial states. The real size of those decides whether
 * one lane merges them all, or each merges the groups that hash to it. */
#include "cluster/planner/planner.h"

#include <string.h>

/* Where an aggregate's states are among the partial columns; zero for one that it does not have. */
typedef struct {
    size_t value, count, variance;
    size_t error; /* of a float sum in `value` */
} states;

typedef struct {
    hr_planner *planner;
    hr_builder *builder;
    const hr_plan *plan;
    const hr_group_by *group_by;
    size_t key_count;
    HR_LIST(hr_aggregate) aggregates; /* those of the node that is being made */
    states *states;                   /* by aggregate of the plan */
} grouping;

static bool is_needed(const grouping *group, size_t aggregate) {
    return group->planner->node->needed[group->key_count + aggregate];
}

static bool gives_position(const hr_aggregate *aggregate) {
    return hr_aggregate_picks_a_row(aggregate) && !aggregate->input;
}

/* Gives its column, counted from one so that zero can mean none. */
static size_t add(grouping *group, hr_aggregate aggregate) {
    HR_PLANNER_PUSH(group->planner, group->aggregates, aggregate);
    return group->key_count + group->aggregates.count;
}

static const hr_expr *column(const grouping *group, hr_placed rows, size_t number) {
    return hr_expr_column(group->builder, rows.plan, number - 1);
}

/* Groups by `keys`, or by the leading columns if that is NULL, with the aggregates that have been added. */
static hr_placed grouped(grouping *group, hr_placed rows, const hr_expr *const *keys) {
    if (!keys) keys = hr_plan_columns(group->builder, rows.plan, 0, group->key_count);
    hr_group_by node = {keys, group->aggregates.items, group->key_count, group->aggregates.count};
    memset(&group->aggregates, 0, sizeof group->aggregates);
    return hr_placed_after(group->planner, hr_plan_bare_group_by(group->builder, rows.plan, &node), &rows);
}

static const hr_expr *call(const grouping *group, const char *name, const hr_expr *left, const hr_expr *right) {
    return HR_CALL_OF(group->builder, name, left, right);
}

static const hr_expr *cast(const grouping *group, const hr_expr *value, hr_type type) {
    if (!value || hr_type_equal(value->type, type)) return value;
    return hr_expr_cast(group->builder, value, type, HR_CAST_WRAPPING);
}

static const hr_expr *null_of(const grouping *group, hr_type type) {
    return hr_expr_literal(group->builder, type, NULL, 0);
}

static const hr_expr *real(const grouping *group, const hr_expr *value) {
    return cast(group, value, HR_TYPE(HR_FLOAT64));
}

static const hr_expr *if_positive(const grouping *group, const hr_expr *count, const hr_expr *value) {
    return hr_expr_if(group->builder, call(group, "gt", count, hr_int64(group->planner, 0)), value,
                      null_of(group, HR_TYPE(HR_FLOAT64)));
}

/* The mean that a sum's states give, less `centre` if there is one. It is null for no values. */
static const hr_expr *mean_less(const grouping *group, hr_placed rows, states sum, const hr_expr *centre) {
    const hr_expr *count = column(group, rows, sum.count);
    const hr_expr *args[] = {column(group, rows, sum.value), column(group, rows, sum.error), real(group, count),
                             centre ? centre : real(group, hr_int64(group->planner, 0))};
    return if_positive(group, count, hr_expr_call(group->builder, "mean_less", args, 4));
}

/* Makes the positions that each lane found comparable with those of the others. */
static hr_placed with_lane_positions(const grouping *group, hr_placed rows) {
    const hr_plan *plan = rows.plan;
    const hr_expr **columns = hr_plan_columns(group->builder, plan, 0, hr_plan_column_count(plan));
    for (size_t i = group->key_count; columns && i < hr_plan_column_count(plan); i++)
        if (gives_position(&plan->group_by.aggregates[i - group->key_count]))
            columns[i] = call(group, "add", columns[i], hr_lane_value(group->planner, NULL));
    return hr_placed_project(group->planner, rows, columns, hr_plan_column_count(plan));
}

static states add_partial(grouping *group, hr_aggregate aggregate) {
    hr_aggregate count = {HR_AGG_COUNT, .input = aggregate.input, .filter = aggregate.filter};
    states added = {0};
    if (hr_aggregate_has(&aggregate, HR_READS_THE_COUNT)) added.count = add(group, count);
    aggregate.ddof = 0;
    if (aggregate.kind == HR_AGG_VAR) added.variance = add(group, aggregate);
    if (added.count || aggregate.kind == HR_AGG_SUM_ERROR) aggregate.kind = HR_AGG_SUM;
    if (aggregate.kind == HR_AGG_SUM && hr_type_is_float(aggregate.input->type)) {
        aggregate.input = real(group, aggregate.input);
        added.error = add(group, (hr_aggregate){HR_AGG_SUM_ERROR, 0, aggregate.input, aggregate.filter});
    } else if (hr_aggregate_picks_a_row(&aggregate) && aggregate.input) {
        /* A null value does not tell whether the lane saw a row. */
        count = (hr_aggregate){HR_AGG_LEN, .filter = aggregate.filter};
        for (size_t i = 0; i < group->aggregates.count && !added.count; i++)
            if (group->aggregates.items[i].kind == HR_AGG_LEN && group->aggregates.items[i].filter == count.filter)
                added.count = group->key_count + i + 1;
        if (!added.count) added.count = add(group, count);
    }
    added.value = add(group, aggregate);
    return added;
}

/* Once equal values of a group are in one lane, the lanes' counts of distinct values can be added up. */
static hr_placed count_distinct(grouping *group, hr_placed rows, const hr_aggregate *aggregate) {
    size_t keys = group->key_count, count = keys + 1 + (aggregate->filter != NULL);
    const hr_expr **values = HR_PLANNER_NEW(group->planner, const hr_expr *, keys + 2);
    if (!values) return HR_PENDING;
    for (size_t i = 0; i < keys; i++) values[i] = group->group_by->keys[i];
    values[keys] = aggregate->input;
    values[keys + 1] = aggregate->filter;
    if (aggregate->filter)
        values[keys] = hr_expr_if(group->builder, aggregate->filter, values[keys], null_of(group, values[keys]->type));
    hr_group_by distinct = {values, .key_count = count};
    rows = hr_placed_after(group->planner, hr_plan_bare_group_by(group->builder, rows.plan, &distinct), &rows);
    rows = hr_bring_together(group->planner, rows, NULL, hr_plan_columns(group->builder, rows.plan, 0, keys + 1),
                             keys + 1);
    if (!rows.plan) return HR_PENDING;
    add(group, (hr_aggregate){HR_AGG_N_UNIQUE, .input = column(group, rows, keys + 1),
                              .filter = aggregate->filter ? column(group, rows, keys + 2) : NULL});
    return grouped(group, rows, NULL);
}

/* The branches one under another. Each has the keys and its own states, and nulls for those of the others. */
static hr_placed stack(const grouping *group, hr_placed *branches, size_t count, size_t width) {
    const hr_plan **plans = HR_PLANNER_NEW(group->planner, const hr_plan *, count);
    const hr_expr **columns = HR_PLANNER_NEW(group->planner, const hr_expr *, width);
    hr_placed *padded = HR_PLANNER_NEW(group->planner, hr_placed, count);
    for (size_t own = 0; plans && columns && padded && own < count; own++) {
        size_t next = 0;
        for (; next < group->key_count; next++) columns[next] = column(group, branches[own], next + 1);
        for (size_t other = 0; other < count; other++)
            for (size_t i = group->key_count; i < branches[other].plan->column_count; i++)
                columns[next++] =
                    other == own ? column(group, branches[own], i + 1) : null_of(group, branches[other].plan->types[i]);
        padded[own] = hr_placed_project(group->planner, branches[own], columns, width);
        plans[own] = padded[own].plan;
    }
    return hr_placed_after(group->planner, hr_plan_concat(group->builder, plans, count), padded);
}

static hr_placed partial_states(grouping *group, hr_placed rows) {
    const hr_group_by *group_by = group->group_by;
    size_t distinct = 0, count = 0;
    for (size_t i = 0; i < group_by->aggregate_count; i++) {
        if (!is_needed(group, i)) continue;
        if (group_by->aggregates[i].kind == HR_AGG_N_UNIQUE)
            distinct++;
        else
            group->states[i] = add_partial(group, group_by->aggregates[i]);
    }
    bool has_direct = group->aggregates.count > 0 || distinct == 0, is_ready = true;
    size_t width = group->key_count + group->aggregates.count;
    if (distinct) HR_EXPLAIN(group->planner, "n_unique: shuffle distinct values by group and value");
    if (distinct + has_direct > 1)
        rows = hr_read_own(group->planner, hr_keep_rows(group->planner, rows, hr_needed_of(group->planner, 0)));
    hr_placed *branches = HR_PLANNER_NEW(group->planner, hr_placed, distinct + 1);
    if (!rows.plan || !branches) return HR_PENDING;
    if (has_direct) branches[count++] = with_lane_positions(group, grouped(group, rows, group_by->keys));
    for (size_t i = 0; i < group_by->aggregate_count; i++) {
        if (!is_needed(group, i) || group_by->aggregates[i].kind != HR_AGG_N_UNIQUE) continue;
        branches[count++] = count_distinct(group, rows, &group_by->aggregates[i]);
        group->states[i].value = ++width;
    }
    for (size_t i = 0; i < count; i++) is_ready &= branches[i].plan != NULL;
    if (!is_ready) return HR_PENDING;
    return count == 1 ? branches[0] : stack(group, branches, count, width);
}

/* A float sum of partial sums. Its error is in two columns: this addition's, and that of the partial sums. */
static states add_float_sum(grouping *group, hr_placed rows, states own) {
    states added = {add(group, (hr_aggregate){HR_AGG_SUM, .input = column(group, rows, own.value)})};
    added.error = add(group, (hr_aggregate){HR_AGG_SUM_ERROR, .input = column(group, rows, own.value)});
    add(group, (hr_aggregate){HR_AGG_SUM, .input = column(group, rows, own.error)});
    if (own.count) added.count = add(group, (hr_aggregate){HR_AGG_SUM, .input = column(group, rows, own.count)});
    return added;
}

/* Groups the rows, and leaves the whole error of each of these sums in its first column. */
static hr_placed grouped_with_errors(grouping *group, hr_placed rows, const states *sums) {
    rows = grouped(group, rows, NULL);
    size_t width = hr_plan_column_count(rows.plan);
    const hr_expr **columns = hr_plan_columns(group->builder, rows.plan, 0, width);
    for (size_t i = 0; columns && rows.plan && i < group->group_by->aggregate_count; i++) {
        size_t error = sums[i].error;
        if (error) columns[error - 1] = call(group, "add", columns[error - 1], columns[error]);
    }
    return hr_placed_project(group->planner, rows, columns, width);
}

/* Joins to each partial row its group's sum for each variance, and notes in `totals` where that is. Deviations from
 * the mean that it gives are small, so squaring them loses no digits. */
static hr_placed with_group_sums(grouping *group, hr_placed rows, states *totals) {
    size_t count = group->group_by->aggregate_count, width = rows.plan->column_count;
    for (size_t i = 0; i < count; i++)
        if (group->states[i].variance) totals[i] = add_float_sum(group, rows, group->states[i]);
    if (group->aggregates.count == 0) return rows;
    hr_placed pair[] = {rows, grouped_with_errors(group, rows, totals)};
    for (size_t i = 0; i < count; i++)
        totals[i] = (states){totals[i].value + width, totals[i].count + width, .error = totals[i].error + width};
    const hr_expr **keys = hr_plan_columns(group->builder, rows.plan, 0, group->key_count);
    hr_join join = {
        group->key_count ? HR_JOIN_INNER : HR_JOIN_CROSS, HR_ORDER_LEFT, keys, keys, group->key_count, true};
    return hr_placed_after(group->planner, hr_plan_join(group->builder, pair[0].plan, pair[1].plan, &join), pair);
}

/* A lane's sum of squared deviations from the mean of the whole group. */
static const hr_expr *squared_deviations(const grouping *group, hr_placed rows, states own, states total) {
    const hr_expr *mean = mean_less(group, rows, total, NULL);
    const hr_expr *shift =
        call(group, "subtract", mean_less(group, rows, own, mean), mean_less(group, rows, total, mean));
    const hr_expr *each = call(group, "add", column(group, rows, own.variance), call(group, "multiply", shift, shift));
    return call(group, "multiply", each, real(group, column(group, rows, own.count)));
}

static states add_merge(grouping *group, hr_placed rows, const hr_aggregate *aggregate, states own, states total) {
    if (own.error && !own.variance) return add_float_sum(group, rows, own);
    hr_aggregate merge = {HR_AGG_SUM, .input = column(group, rows, own.value)};
    const hr_expr *count = own.count ? column(group, rows, own.count) : NULL;
    if (own.variance) merge.input = squared_deviations(group, rows, own, total);
    if (hr_aggregate_has(aggregate, HR_MERGES_AS_ITSELF)) merge.kind = aggregate->kind;
    if (gives_position(aggregate)) merge.kind = aggregate->kind == HR_AGG_FIRST ? HR_AGG_MIN : HR_AGG_MAX;
    if (count && hr_aggregate_picks_a_row(aggregate)) {
        merge.filter = call(group, "gt", count, hr_int64(group->planner, 0));
        count = NULL;
    }
    size_t value = add(group, merge);
    return (states){value, count ? add(group, (hr_aggregate){HR_AGG_SUM, .input = count}) : 0};
}

static const hr_expr *merged_result(const grouping *group, hr_placed rows, const hr_aggregate *aggregate,
                                    states merged) {
    const hr_expr *value = column(group, rows, merged.value);
    if (aggregate->kind == HR_AGG_MEAN) return mean_less(group, rows, merged, NULL);
    if (aggregate->kind == HR_AGG_VAR) {
        const hr_expr *freedom =
            call(group, "subtract", column(group, rows, merged.count), hr_int64(group->planner, aggregate->ddof));
        return if_positive(group, freedom, call(group, "divide", value, real(group, freedom)));
    }
    if (!merged.error) return value;
    const hr_expr *error = column(group, rows, merged.error), *sum = call(group, "add", value, error);
    if (aggregate->kind == HR_AGG_SUM) return sum;
    const hr_expr *lacking = call(group, "add", call(group, "subtract", value, sum), error);
    return hr_expr_if(group->builder, hr_expr_call(group->builder, "is_finite", &sum, 1), lacking, error);
}

static hr_placed merge_states(grouping *group, hr_placed rows) {
    const hr_group_by *group_by = group->group_by;
    states *totals = HR_PLANNER_NEW(group->planner, states, group_by->aggregate_count);
    if (!totals) return HR_PENDING;
    rows = with_group_sums(group, rows, totals);
    for (size_t i = 0; i < group_by->aggregate_count; i++) {
        states own = group->states[i];
        if (own.value) group->states[i] = add_merge(group, rows, &group_by->aggregates[i], own, totals[i]);
    }
    rows = grouped_with_errors(group, rows, group->states);
    const hr_expr **columns = HR_PLANNER_NEW(group->planner, const hr_expr *, group->plan->column_count);
    if (!columns) return HR_PENDING;
    for (size_t i = 0; i < group->key_count; i++) columns[i] = column(group, rows, i + 1);
    for (size_t i = 0; i < group_by->aggregate_count; i++) {
        states merged = group->states[i];
        hr_type type = group->plan->types[group->key_count + i];
        columns[group->key_count + i] =
            merged.value ? cast(group, merged_result(group, rows, &group_by->aggregates[i], merged), type)
                         : null_of(group, type);
    }
    return hr_placed_project(group->planner, rows, columns, group->plan->column_count);
}

hr_placed hr_place_group_by(hr_planner *planner, const hr_plan *plan, const hr_placed *inputs) {
    const hr_group_by *group_by = &plan->group_by;
    grouping group = {planner, planner->builder, plan, group_by, group_by->key_count};
    if (!inputs[0].is_spread) return hr_placed_like(planner, plan, inputs);
    if (hr_is_hashed_among(inputs, group_by->keys, group.key_count)) {
        HR_EXPLAIN(planner, "group by: the rows are already partitioned by key");
        return with_lane_positions(&group, hr_placed_like(planner, plan, inputs));
    }
    group.states = HR_PLANNER_NEW(planner, states, group_by->aggregate_count);
    hr_placed partial = group.states ? partial_states(&group, inputs[0]) : HR_PENDING;
    if (!partial.plan) return HR_PENDING;
    const hr_expr **keys = hr_plan_columns(group.builder, partial.plan, 0, group.key_count);
    const hr_cut *cut = group.key_count ? hr_split_by_hash(planner, partial, NULL, keys, group.key_count)
                                        : hr_keep_rows(planner, partial, NULL);
    if (!cut) return HR_PENDING;
    bool as_tree = group.key_count == 0 || hr_is_tiny(planner, cut->outcome->total.bytes);
    HR_EXPLAIN(planner, "%s: reduce on each worker, then %s, %lld bytes", group.key_count ? "group by" : "aggregate",
               as_tree ? "merge as a tree" : "shuffle by key", (long long)cut->outcome->total.bytes);
    partial = as_tree ? hr_read_whole(planner, cut, false) : hr_read_own(planner, cut);
    return partial.plan ? merge_states(&group, partial) : HR_PENDING;
}
