/* Group-by and unique, both lowered to one unordered group-by node. */
#include "plan/nested_groups.h"

/* One kernel for more would take minutes to fuse, and parts of one shape share theirs. */
enum { MOST_AGGREGATES = 256, AGGREGATES_IN_A_PART = 96 };

typedef struct {
    const hr_plan *input;
    const hr_expr *const *keys;
    size_t key_count;
    HR_LIST(hr_aggregate) aggregates;
} grouping;

/* Gives the column that the aggregate will have. */
static size_t add_aggregate(hr_builder *builder, grouping *group, hr_aggregate aggregate) {
    HR_BUILDER_PUSH(builder, group->aggregates, aggregate);
    return group->key_count + group->aggregates.count - 1;
}

/* A group holds one canonical zero and NaN, but must show the float that its chosen row had. */
static size_t key_column(hr_builder *builder, grouping *group, size_t key, hr_aggregate_kind chosen_row) {
    if (!hr_type_is_float(group->keys[key]->type)) return key;
    return add_aggregate(builder, group, (hr_aggregate){.kind = chosen_row, .input = group->keys[key]});
}

static const hr_plan *group_node(hr_builder *builder, const grouping *group) {
    size_t count = group->key_count + group->aggregates.count;
    hr_type *types = hr_builder_alloc(builder, count, sizeof *types);
    if (!hr_builder_accepts(builder, types)) return NULL;
    for (size_t i = 0; i < group->key_count; i++) types[i] = group->keys[i]->type;
    for (size_t i = 0; i < group->aggregates.count; i++)
        types[group->key_count + i] = hr_aggregate_type(&group->aggregates.items[i]);
    hr_plan *plan = hr_plan_new(builder, HR_PLAN_GROUP_BY, &group->input, 1, types, count);
    if (plan)
        plan->group_by = (hr_group_by){group->keys, group->aggregates.items, group->key_count, group->aggregates.count};
    return hr_plan_finish(builder, plan);
}

const hr_plan *hr_plan_bare_group_by(hr_builder *builder, const hr_plan *input, const hr_group_by *group_by) {
    return group_node(builder, &(grouping){input,
                                           group_by->keys,
                                           group_by->key_count,
                                           {(hr_aggregate *)group_by->aggregates, group_by->aggregate_count}});
}

static const hr_plan *sort_by_column(hr_builder *builder, const hr_plan *plan, size_t column) {
    return hr_plan_sort(builder, plan, &(hr_sort_key){.value = hr_expr_column(builder, plan, column)}, 1);
}

static const hr_plan *pick_columns(hr_builder *builder, const hr_plan *plan, const size_t *columns, size_t count) {
    const hr_expr **picked = hr_builder_alloc(builder, count, sizeof(const hr_expr *));
    for (size_t i = 0; picked && i < count; i++) picked[i] = hr_expr_column(builder, plan, columns[i]);
    return hr_plan_project(builder, plan, picked, count);
}

static const hr_plan *group_in_one_node(hr_builder *builder, const hr_plan *input, hr_group_by wanted, bool ordered) {
    size_t key_count = wanted.key_count, count = key_count + wanted.aggregate_count;
    grouping group = {input, wanted.keys, key_count};
    size_t *columns = hr_builder_alloc(builder, count, sizeof *columns);
    if (!columns) return NULL;
    for (size_t i = key_count; i < count; i++)
        columns[i] = add_aggregate(builder, &group, wanted.aggregates[i - key_count]);
    for (size_t i = 0; i < key_count; i++) columns[i] = key_column(builder, &group, i, HR_AGG_FIRST);
    size_t position = ordered ? add_aggregate(builder, &group, (hr_aggregate){.kind = HR_AGG_FIRST}) : 0;

    const hr_plan *plan = group_node(builder, &group);
    if (ordered) plan = sort_by_column(builder, plan, position);
    return group.aggregates.count == wanted.aggregate_count ? plan : pick_columns(builder, plan, columns, count);
}

/* The keys, and what each aggregate puts end to end or lists. With no keys and no rows, it has no row. */
static const hr_plan *concatenate(hr_builder *builder, const hr_plan *input, hr_group_by wanted) {
    size_t keys = wanted.key_count, count = keys + wanted.aggregate_count;
    const hr_expr **columns = hr_builder_alloc(builder, count, sizeof(const hr_expr *));
    hr_sort_key *order = hr_builder_alloc(builder, keys, sizeof *order);
    hr_type *types = hr_builder_alloc(builder, count, sizeof *types);
    if (!columns || !order || !types) return NULL;
    for (size_t i = 0; i < keys; i++)
        order[i].value = hr_expr_body_column(builder, types[i] = (columns[i] = wanted.keys[i])->type, i);
    for (size_t i = keys; i < count; i++) {
        hr_aggregate aggregate = wanted.aggregates[i - keys];
        columns[i] = aggregate.filter ? hr_expr_only_if(builder, aggregate.filter, aggregate.input) : aggregate.input;
        types[i] = hr_aggregate_type(&aggregate);
    }
    const hr_plan *rows = hr_plan_project(builder, input, columns, count);
    return hr_plan_runs(builder, keys ? hr_plan_sort(builder, rows, order, keys) : rows, keys, types);
}

static const hr_plan *group_by_runs(hr_builder *builder, const hr_plan *input, hr_group_by wanted) {
    const hr_plan *runs = concatenate(builder, input, wanted);
    if (wanted.key_count) return runs;
    const hr_expr *same = hr_expr_whole(builder, HR_TYPE(HR_BOOLEAN), true);
    hr_join or_nulls = {HR_JOIN_LEFT, HR_ORDER_ANY, &same, &same, 1};
    return hr_plan_join(builder, hr_plan_new(builder, HR_PLAN_ONE_ROW, NULL, 0, NULL, 0), runs, &or_nulls);
}

static const hr_plan *group_in_parts(hr_builder *builder, const hr_plan *input, hr_group_by wanted, bool ordered);

/* Two group-bys, joined. The second has the aggregates that are marked. */
static const hr_plan *group_in_two(hr_builder *builder, const hr_plan *input, hr_group_by wanted, const bool *is_second,
                                   bool ordered) {
    size_t keys = wanted.key_count, count = keys + wanted.aggregate_count;
    grouping halves[2] = {0};
    size_t *columns = hr_builder_alloc(builder, count, sizeof *columns);
    if (!columns) return NULL;
    for (size_t i = keys; i < count; i++)
        columns[i] = add_aggregate(builder, &halves[is_second[i - keys]], wanted.aggregates[i - keys]);
    const hr_plan *tables[2];
    for (size_t i = 0; i < 2; i++)
        tables[i] = group_in_parts(
            builder, input, (hr_group_by){wanted.keys, halves[i].aggregates.items, keys, halves[i].aggregates.count},
            ordered && i == 0);
    for (size_t i = 0; i < count; i++)
        columns[i] += i < keys ? i : is_second[i - keys] ? hr_plan_column_count(tables[0]) + keys : keys;
    const hr_plan *both =
        hr_plan_look_up(builder, tables[0], tables[1], hr_plan_columns(builder, tables[0], 0, keys), keys);
    return pick_columns(builder, both, columns, count);
}

/* Halving keeps the plan's size in proportion to its aggregates. */
static const hr_plan *group_in_parts(hr_builder *builder, const hr_plan *input, hr_group_by wanted, bool ordered) {
    size_t count = wanted.aggregate_count, by_runs = 0;
    bool *is_second = hr_builder_alloc(builder, count, sizeof *is_second);
    if (!hr_builder_accepts(builder, is_second)) return NULL;
    for (size_t i = 0; i < count; i++)
        by_runs += is_second[i] = hr_aggregate_definition_of(wanted.aggregates[i].kind)->state == HR_STATE_NONE;
    if (by_runs)
        return by_runs == count && !ordered ? group_by_runs(builder, input, wanted)
                                            : group_in_two(builder, input, wanted, is_second, ordered);
    if (count <= AGGREGATES_IN_A_PART) return group_in_one_node(builder, input, wanted, ordered);
    size_t parts = (count + AGGREGATES_IN_A_PART - 1) / AGGREGATES_IN_A_PART;
    for (size_t i = parts / 2 * AGGREGATES_IN_A_PART; i < count; i++) is_second[i] = true;
    return group_in_two(builder, input, wanted, is_second, ordered);
}

const hr_plan *hr_plan_group_by(hr_builder *builder, const hr_plan *input, const hr_expr *const *keys, size_t key_count,
                                const hr_aggregate *aggregates, size_t aggregate_count, bool ordered) {
    if (!hr_builder_accepts(builder, input)) return NULL;
    hr_aggregate *own = hr_builder_copy(builder, aggregates, aggregate_count, sizeof *own);
    hr_group_by wanted = {hr_plan_copy_exprs(builder, input, keys, key_count), own, key_count, aggregate_count};
    bool has_states = true;
    for (size_t i = 0; i < aggregate_count && builder->status == HR_OK; i++) {
        own[i] = hr_checked_aggregate(builder, &own[i]);
        if (own[i].input) hr_plan_accepts(builder, input, own[i].input);
        if (own[i].filter) hr_plan_accepts(builder, input, own[i].filter);
        has_states &= hr_aggregate_definition_of(own[i].kind)->state != HR_STATE_NONE;
    }
    if (builder->status != HR_OK) return NULL;
    ordered = ordered && key_count > 0;
    if (hr_groups_nested_values(&wanted)) return hr_group_nested_values(builder, input, &wanted, ordered);
    return (has_states && aggregate_count <= MOST_AGGREGATES ? group_in_one_node : group_in_parts)(builder, input,
                                                                                                   wanted, ordered);
}

static const hr_plan *keep_groups_of_one(hr_builder *builder, const hr_plan *plan, size_t length) {
    const hr_expr *args[] = {hr_expr_column(builder, plan, length), hr_expr_whole(builder, HR_TYPE(HR_INT64), 1)};
    return hr_plan_filter(builder, plan, hr_expr_call(builder, "eq", args, 2));
}

const hr_plan *hr_plan_unique(hr_builder *builder, const hr_plan *input, const size_t *subset, size_t count,
                              hr_keep keep, bool ordered) {
    if (count == 0) return hr_builder_fail(builder, HR_INVALID, "unique needs a column to compare");
    if ((unsigned)keep > HR_KEEP_NONE) return hr_builder_fail(builder, HR_INVALID, "unknown choice of row to keep");
    if (!hr_builder_accepts(builder, input) || !hr_builder_accepts(builder, subset)) return NULL;
    for (size_t i = 0; i < input->column_count; i++)
        if (hr_type_is_nested(input->types[i])) return hr_unique_nested_values(builder, input, subset, count, keep);
    const hr_expr **keys = hr_builder_alloc(builder, count, sizeof(const hr_expr *));
    size_t *columns = hr_builder_alloc(builder, input->column_count, sizeof *columns);
    bool *is_key = hr_builder_alloc(builder, input->column_count, sizeof *is_key);
    if (!keys || !columns || !is_key) return NULL;

    hr_aggregate_kind chosen_row = keep == HR_KEEP_LAST ? HR_AGG_LAST : HR_AGG_FIRST;
    grouping group = {input, keys, count};
    for (size_t i = 0; i < count; i++) {
        keys[i] = hr_expr_column(builder, input, subset[i]);
        if (!keys[i]) return NULL;
        is_key[subset[i]] = true;
        columns[subset[i]] = key_column(builder, &group, i, chosen_row);
    }
    for (size_t i = 0; i < input->column_count; i++)
        if (!is_key[i])
            columns[i] =
                add_aggregate(builder, &group, (hr_aggregate){chosen_row, .input = hr_expr_column(builder, input, i)});
    size_t length = keep == HR_KEEP_NONE ? add_aggregate(builder, &group, (hr_aggregate){.kind = HR_AGG_LEN}) : 0;
    size_t position = ordered ? add_aggregate(builder, &group, (hr_aggregate){.kind = chosen_row}) : 0;

    const hr_plan *plan = group_node(builder, &group);
    if (keep == HR_KEEP_NONE) plan = keep_groups_of_one(builder, plan, length);
    if (ordered) plan = sort_by_column(builder, plan, position);
    return pick_columns(builder, plan, columns, input->column_count);
}
