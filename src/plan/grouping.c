/* Group-by and unique, both lowered to one unordered group-by node. */
#include "plan/plan.h"

typedef struct {
    const hr_plan *input;
    const hr_expr *const *keys;
    size_t key_count;
    HR_LIST(hr_aggregate) aggregates;
} grouping;

/* Gives the column that the aggregate will have. */
static size_t add_aggregate(hr_builder *builder, grouping *group, hr_aggregate aggregate) {
    if (!HR_PUSH(&builder->arena, group->aggregates, aggregate))
        hr_builder_fail(builder, HR_NO_MEMORY, "out of host memory");
    return group->key_count + group->aggregates.count - 1;
}

/* A group holds one canonical zero and NaN, but must show the float that its chosen row had. */
static size_t key_column(hr_builder *builder, grouping *group, size_t key, hr_aggregate_kind chosen_row) {
    if (!hr_type_is_float(group->keys[key]->type)) return key;
    return add_aggregate(builder, group, (hr_aggregate){.kind = chosen_row, .input = group->keys[key]});
}

static hr_type aggregate_type(const hr_aggregate *aggregate) {
    if (!aggregate->input || aggregate->kind <= HR_AGG_N_UNIQUE) return HR_TYPE(HR_INT64);
    hr_type type = aggregate->input->type;
    if (aggregate->kind == HR_AGG_SUM && type.id == HR_DECIMAL) type.precision = HR_MAX_PRECISION;
    return type;
}

static const hr_plan *group_node(hr_builder *builder, const grouping *group) {
    size_t count = group->key_count + group->aggregates.count;
    hr_type *types = hr_builder_alloc(builder, count, sizeof *types);
    if (!hr_builder_accepts(builder, types)) return NULL;
    for (size_t i = 0; i < group->key_count; i++) types[i] = group->keys[i]->type;
    for (size_t i = 0; i < group->aggregates.count; i++)
        types[group->key_count + i] = aggregate_type(&group->aggregates.items[i]);
    hr_plan *plan = hr_plan_new(builder, HR_PLAN_GROUP_BY, &group->input, 1, types, count);
    if (plan)
        plan->group_by = (hr_group_by){group->keys, group->aggregates.items, group->key_count, group->aggregates.count};
    return plan;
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

static bool accepts_aggregate(hr_builder *builder, const hr_plan *input, const hr_aggregate *aggregate) {
    if ((unsigned)aggregate->kind > HR_AGG_SUM_ERROR) return hr_builder_fail(builder, HR_INVALID, "unknown aggregate");
    if (aggregate->filter && !hr_plan_accepts(builder, input, aggregate->filter)) return false;
    if (aggregate->filter && aggregate->filter->type.id != HR_BOOLEAN)
        return hr_builder_fail(builder, HR_INVALID, "an aggregate's filter is not Boolean");
    if (aggregate->kind == HR_AGG_LEN) return true;
    if (!hr_plan_accepts(builder, input, aggregate->input)) return false;
    hr_type type = aggregate->input->type;
    bool summable =
        hr_type_is_integer(type) || hr_type_is_float(type) || type.id == HR_DECIMAL || type.id == HR_DURATION;
    if (aggregate->kind == HR_AGG_SUM && !summable)
        return hr_builder_fail(builder, HR_INVALID, "there is no sum of %s", hr_type_name(type).text);
    bool is_real =
        aggregate->kind == HR_AGG_MEAN || aggregate->kind == HR_AGG_VAR || aggregate->kind == HR_AGG_SUM_ERROR;
    if (is_real && type.id != HR_FLOAT64)
        return hr_builder_fail(builder, HR_INVALID, "a mean, a variance or a sum's error takes Float64, not %s",
                               hr_type_name(type).text);
    return aggregate->ddof >= 0 || hr_builder_fail(builder, HR_INVALID, "ddof is negative");
}

const hr_plan *hr_plan_group_by(hr_builder *builder, const hr_plan *input, const hr_expr *const *keys, size_t key_count,
                                const hr_aggregate *aggregates, size_t aggregate_count, bool ordered) {
    if (!hr_builder_accepts(builder, input) || (aggregate_count && !hr_builder_accepts(builder, aggregates)))
        return NULL;
    grouping group = {input, hr_plan_copy_exprs(builder, input, keys, key_count), key_count};
    size_t *columns = hr_builder_alloc(builder, key_count + aggregate_count, sizeof *columns);
    if (!group.keys || !columns) return NULL;
    for (size_t i = 0; i < aggregate_count; i++) {
        hr_aggregate aggregate = aggregates[i];
        if (!accepts_aggregate(builder, input, &aggregate)) return NULL;
        if (aggregate.kind == HR_AGG_LEN) aggregate.input = NULL;
        columns[key_count + i] = add_aggregate(builder, &group, aggregate);
    }
    for (size_t i = 0; i < key_count; i++) columns[i] = key_column(builder, &group, i, HR_AGG_FIRST);
    ordered = ordered && key_count > 0;
    size_t position = ordered ? add_aggregate(builder, &group, (hr_aggregate){.kind = HR_AGG_FIRST}) : 0;

    const hr_plan *plan = group_node(builder, &group);
    if (ordered) plan = sort_by_column(builder, plan, position);
    if (group.aggregates.count == aggregate_count) return plan;
    return pick_columns(builder, plan, columns, key_count + aggregate_count);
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
