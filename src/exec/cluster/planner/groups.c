/* Placing a group-by. Each lane first reduces its own rows to partial states. The real size of those decides whether
 * one lane merges them all, or each merges the groups that hash to it. */
#include "exec/cluster/planner/planner.h"

#include <string.h>

/* Where an aggregate's states are among the partial columns; zero for one that it does not have. */
typedef struct {
    size_t value, count, variance;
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
    return (aggregate->kind == HR_AGG_FIRST || aggregate->kind == HR_AGG_LAST) && !aggregate->input;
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
    return hr_binary_call(group->planner, name, left, right);
}

static const hr_expr *cast(const grouping *group, const hr_expr *value, hr_type type) {
    if (!value || hr_type_equal(value->type, type)) return value;
    return hr_expr_cast(group->builder, value, type, HR_CAST_WRAPPING);
}

static const hr_expr *null_of(const grouping *group, hr_type type) {
    return hr_expr_literal(group->builder, type, NULL, 0);
}

/* `total` over `count` less `ddof`, or null if that is not positive. */
static const hr_expr *average(const grouping *group, const hr_expr *total, const hr_expr *count, int64_t ddof) {
    const hr_expr *divisor = call(group, "subtract", count, hr_int64(group->planner, ddof));
    return hr_expr_if(group->builder, call(group, "gt", divisor, hr_int64(group->planner, 0)),
                      call(group, "divide", total, cast(group, divisor, HR_TYPE(HR_FLOAT64))),
                      null_of(group, HR_TYPE(HR_FLOAT64)));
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
    if (aggregate.kind == HR_AGG_MEAN || aggregate.kind == HR_AGG_VAR) {
        added.count = add(group, count);
        aggregate.ddof = 0;
        if (aggregate.kind == HR_AGG_VAR) added.variance = add(group, aggregate);
        aggregate.kind = aggregate.kind == HR_AGG_VAR ? HR_AGG_MEAN : HR_AGG_SUM;
    } else if (aggregate.kind == HR_AGG_SUM && aggregate.input->type.id == HR_FLOAT32) {
        aggregate.input = cast(group, aggregate.input, HR_TYPE(HR_FLOAT64));
    } else if (aggregate.kind >= HR_AGG_FIRST && aggregate.input) {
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

/* Joins to each partial row its group's count and sum for each variance, in turn. Deviations from the mean that those
 * give are small, so squaring them loses no digits. */
static hr_placed with_group_means(grouping *group, hr_placed rows) {
    for (size_t i = 0; i < group->group_by->aggregate_count; i++) {
        states own = group->states[i];
        if (!own.variance) continue;
        const hr_expr *count = column(group, rows, own.count);
        add(group, (hr_aggregate){HR_AGG_SUM, .input = count});
        add(group, (hr_aggregate){HR_AGG_SUM, .input = call(group, "multiply", column(group, rows, own.value),
                                                            cast(group, count, HR_TYPE(HR_FLOAT64)))});
    }
    if (group->aggregates.count == 0) return rows;
    hr_placed pair[] = {rows, grouped(group, rows, NULL)};
    const hr_expr **keys = hr_plan_columns(group->builder, rows.plan, 0, group->key_count);
    hr_join join = {
        group->key_count ? HR_JOIN_INNER : HR_JOIN_CROSS, HR_ORDER_LEFT, keys, keys, group->key_count, true};
    return hr_placed_after(group->planner, hr_plan_join(group->builder, pair[0].plan, pair[1].plan, &join), pair);
}

/* A lane's sum of squared deviations from the mean of the whole group, whose count is the column `totals`. */
static const hr_expr *squared_deviations(const grouping *group, hr_placed rows, states own, size_t totals) {
    const hr_expr *mean = average(group, column(group, rows, totals + 1), column(group, rows, totals), 0);
    const hr_expr *shift = call(group, "subtract", column(group, rows, own.value), mean);
    const hr_expr *each = call(group, "add", column(group, rows, own.variance), call(group, "multiply", shift, shift));
    return call(group, "multiply", each, cast(group, column(group, rows, own.count), HR_TYPE(HR_FLOAT64)));
}

static states add_merge(grouping *group, hr_placed rows, const hr_aggregate *aggregate, states own, size_t totals) {
    hr_aggregate merge = {HR_AGG_SUM, .input = column(group, rows, own.value)};
    const hr_expr *count = own.count ? column(group, rows, own.count) : NULL;
    if (own.variance) merge.input = squared_deviations(group, rows, own, totals);
    if (aggregate->kind >= HR_AGG_MIN) merge.kind = aggregate->kind;
    if (gives_position(aggregate)) merge.kind = aggregate->kind == HR_AGG_FIRST ? HR_AGG_MIN : HR_AGG_MAX;
    if (count && aggregate->kind >= HR_AGG_FIRST) {
        merge.filter = call(group, "gt", count, hr_int64(group->planner, 0));
        count = NULL;
    }
    size_t value = add(group, merge);
    return (states){value, count ? add(group, (hr_aggregate){HR_AGG_SUM, .input = count}) : 0};
}

static hr_placed merge_states(grouping *group, hr_placed rows) {
    const hr_group_by *group_by = group->group_by;
    size_t totals = rows.plan->column_count + group->key_count + 1;
    rows = with_group_means(group, rows);
    for (size_t i = 0; i < group_by->aggregate_count; i++) {
        states own = group->states[i];
        if (own.value) group->states[i] = add_merge(group, rows, &group_by->aggregates[i], own, totals);
        if (own.variance) totals += 2;
    }
    rows = grouped(group, rows, NULL);
    const hr_expr **columns = HR_PLANNER_NEW(group->planner, const hr_expr *, group->plan->column_count);
    if (!columns) return HR_PENDING;
    for (size_t i = 0; i < group->key_count; i++) columns[i] = column(group, rows, i + 1);
    for (size_t i = 0; i < group_by->aggregate_count; i++) {
        states merged = group->states[i];
        hr_type type = group->plan->types[group->key_count + i];
        const hr_expr *value = merged.value ? column(group, rows, merged.value) : null_of(group, type);
        int64_t ddof = group_by->aggregates[i].kind == HR_AGG_VAR ? group_by->aggregates[i].ddof : 0;
        if (merged.count) value = average(group, value, column(group, rows, merged.count), ddof);
        columns[group->key_count + i] = cast(group, value, type);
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
