/* A group's record holds no nested value. It holds the number of a row that has it, and a join then fetches that. */
#include "plan/nested_groups.h"

static bool picks_nested(const hr_aggregate *aggregate) {
    return hr_aggregate_picks_a_row(aggregate) && hr_type_is_nested(aggregate->input->type);
}

bool hr_groups_nested_values(const hr_group_by *wanted) {
    bool does = false;
    for (size_t i = 0; i < wanted->key_count; i++) does |= hr_type_is_nested(wanted->keys[i]->type);
    for (size_t i = 0; i < wanted->aggregate_count; i++) does |= picks_nested(&wanted->aggregates[i]);
    return does;
}

/* Appends `value` on the numbered row that `picked` names. In any order, so that the groups can be the join's table. */
static const hr_plan *fetch(hr_builder *builder, const hr_plan *groups, size_t picked, const hr_plan *numbered,
                            const hr_expr *value) {
    const hr_plan *rows =
        hr_plan_project(builder, numbered, (const hr_expr *[]){hr_last_column(builder, numbered), value}, 2);
    hr_join join = {HR_JOIN_LEFT, HR_ORDER_ANY, hr_plan_columns(builder, groups, picked, 1),
                    hr_plan_columns(builder, rows, 0, 1), 1};
    return hr_plan_join(builder, groups, rows, &join);
}

const hr_plan *hr_group_nested_values(hr_builder *builder, const hr_plan *input, const hr_group_by *wanted,
                                      bool ordered) {
    size_t key_count = wanted->key_count, count = key_count + wanted->aggregate_count;
    const hr_plan *numbered = hr_plan_row_index(builder, input, 0);
    const hr_expr *number = hr_last_column(builder, numbered);
    const hr_expr **keys = hr_builder_alloc(builder, key_count, sizeof(const hr_expr *));
    const hr_expr **columns = hr_builder_alloc(builder, count, sizeof(const hr_expr *));
    hr_aggregate *aggregates = hr_builder_alloc(builder, wanted->aggregate_count + 1, sizeof *aggregates);
    if (!keys || !columns || !aggregates) return NULL;
    for (size_t i = 0; i < key_count; i++) keys[i] = hr_expr_key(builder, wanted->keys[i]);
    for (size_t i = 0; i < wanted->aggregate_count; i++) {
        aggregates[i] = wanted->aggregates[i];
        if (picks_nested(&aggregates[i]))
            aggregates[i] = (hr_aggregate){aggregates[i].kind == HR_AGG_FIRST ? HR_AGG_MIN : HR_AGG_MAX,
                                           .input = number, .filter = aggregates[i].filter};
    }
    aggregates[wanted->aggregate_count] = (hr_aggregate){HR_AGG_MIN, .input = number};
    const hr_plan *plan =
        hr_plan_group_by(builder, numbered, keys, key_count, aggregates, wanted->aggregate_count + 1, false);
    for (size_t i = 0; i < count; i++) {
        const hr_aggregate *aggregate = i < key_count ? NULL : &wanted->aggregates[i - key_count];
        bool is_fetched = aggregate ? picks_nested(aggregate) : hr_type_is_nested(wanted->keys[i]->type);
        if (is_fetched)
            plan =
                fetch(builder, plan, aggregate ? i : count, numbered, aggregate ? aggregate->input : wanted->keys[i]);
        columns[i] = is_fetched ? hr_last_column(builder, plan) : hr_expr_column(builder, plan, i);
    }
    if (ordered) plan = hr_plan_sort(builder, plan, &(hr_sort_key){hr_expr_column(builder, plan, count)}, 1);
    return hr_plan_project(builder, plan, columns, count);
}

const hr_plan *hr_unique_nested_values(hr_builder *builder, const hr_plan *input, const size_t *subset, size_t count,
                                       hr_keep keep) {
    const hr_plan *numbered = hr_plan_row_index(builder, input, 0);
    const hr_expr **columns = hr_builder_alloc(builder, count + 1, sizeof(const hr_expr *));
    size_t *keys = hr_builder_alloc(builder, count, sizeof *keys);
    if (!columns || !keys) return NULL;
    for (size_t i = 0; i < count; i++)
        columns[keys[i] = i] = hr_expr_key(builder, hr_expr_column(builder, input, subset[i]));
    columns[count] = hr_last_column(builder, numbered);
    const hr_plan *kept =
        hr_plan_unique(builder, hr_plan_project(builder, numbered, columns, count + 1), keys, count, keep, false);
    hr_join join = {HR_JOIN_SEMI, HR_ORDER_LEFT, columns + count, hr_plan_columns(builder, kept, count, 1), 1};
    const hr_plan *rows = hr_plan_join(builder, numbered, kept, &join);
    return hr_plan_project(builder, rows, hr_plan_columns(builder, rows, 0, input->column_count), input->column_count);
}
