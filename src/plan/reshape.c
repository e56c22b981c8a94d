/* The nodes that make several rows of one, or one of several. */
#include "plan/plan.h"

const hr_plan *hr_plan_repeat(hr_builder *builder, const hr_plan *input, const hr_expr *times) {
    static const hr_function to_count = {.name = "count",
                                         HR_OP("copies"),
                                         .nulls = HR_NULL_NEVER,
                                         .failure = HR_UNSUPPORTED,
                                         .failure_message = "a row with 2^32 copies or matches is not supported"};
    if (!hr_plan_accepts(builder, input, times)) return NULL;
    if (times->type.id != HR_INT64) return hr_builder_fail(builder, HR_INVALID, "a number of copies is an Int64");
    bool may_decline = builder->may_decline; /* so many copies of one row are past any engine */
    const hr_expr *copies = hr_expr_apply(builder, &to_count, HR_TYPE(HR_UINT32), &times, 1);
    builder->may_decline = may_decline;
    hr_plan *plan = hr_plan_appending(builder, HR_PLAN_REPEAT, &input, 1, &HR_TYPE(HR_INT64), 1);
    if (plan) plan->copies = copies;
    return hr_plan_finish(builder, plan);
}

/* The lists become columns first, or each would be computed again for every item. */
const hr_plan *hr_plan_explode(hr_builder *builder, const hr_plan *input, const hr_expr *const *lists, size_t count,
                               const hr_expr *times) {
    if (!hr_builder_accepts(builder, input) || !hr_builder_accepts(builder, (const void *)lists)) return NULL;
    if (count == 0) return hr_builder_fail(builder, HR_INVALID, "there are no lists to explode");
    size_t own = input->column_count, width = own + count;
    const hr_expr **columns = hr_builder_alloc(builder, width + 1, sizeof(const hr_expr *));
    if (!columns) return NULL;
    for (size_t i = 0; i < width; i++) columns[i] = i < own ? hr_expr_column(builder, input, i) : lists[i - own];
    columns[width] = times ? times : hr_expr_call(builder, "list_len", lists, 1);
    const hr_plan *plan = hr_plan_project(builder, input, columns, width + 1);
    plan = hr_plan_repeat(builder, plan, hr_last_column(builder, plan));
    for (size_t i = own; i < width; i++)
        columns[i] = HR_CALL_OF(builder, "list_get", hr_expr_column(builder, plan, i), hr_last_column(builder, plan));
    return hr_plan_project(builder, plan, columns, width);
}

const hr_plan *hr_plan_runs(hr_builder *builder, const hr_plan *input, size_t key_count, const hr_type *types) {
    hr_plan *plan = hr_plan_new(builder, HR_PLAN_JOIN_RUNS, &input, 1, types, hr_plan_column_count(input));
    if (plan) plan->run_keys = key_count;
    return plan;
}

const hr_plan *hr_plan_join_runs(hr_builder *builder, const hr_plan *input, size_t key_count) {
    if (!hr_builder_accepts(builder, input)) return NULL;
    if (key_count >= input->column_count) return hr_builder_fail(builder, HR_INVALID, "there are no columns to join");
    for (size_t i = 0; i < input->column_count; i++)
        if (i < key_count ? hr_type_is_nested(input->types[i]) : !hr_type_is_text(input->types[i]))
            return hr_builder_fail(builder, HR_INVALID, "cannot join runs with a column of %s",
                                   hr_type_name(input->types[i]).text);
    return hr_plan_runs(builder, input, key_count, input->types);
}
