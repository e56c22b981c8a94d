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
    return plan;
}

const hr_plan *hr_plan_explode(hr_builder *builder, const hr_plan *input, const hr_expr *const *lists,
                               const hr_type *item_types, size_t count) {
    if (!hr_builder_accepts(builder, input) || !hr_builder_accepts(builder, item_types)) return NULL;
    if (count == 0) return hr_builder_fail(builder, HR_INVALID, "there are no lists to explode");
    hr_explosion explosion = {hr_plan_copy_exprs(builder, input, lists, count),
                              hr_builder_copy(builder, item_types, count, sizeof(hr_type)), count};
    hr_type *added = hr_builder_alloc(builder, count, sizeof *added);
    if (!explosion.lists || !explosion.item_types || !added) return NULL;
    for (size_t i = 0; i < count; i++) {
        if (lists[i]->type.id != HR_BINARY || !hr_type_is_valid(item_types[i]))
            return hr_builder_fail(builder, HR_INVALID, "a list to explode is Binary, and its items have a valid type");
        added[i] = HR_TYPE(HR_BINARY);
    }
    hr_plan *plan = hr_plan_appending(builder, HR_PLAN_EXPLODE, &input, 1, added, count);
    if (plan) plan->explosion = explosion;
    return plan;
}

const hr_plan *hr_plan_join_runs(hr_builder *builder, const hr_plan *input, size_t key_count) {
    if (!hr_builder_accepts(builder, input)) return NULL;
    if (key_count >= input->column_count) return hr_builder_fail(builder, HR_INVALID, "there are no columns to join");
    for (size_t i = key_count; i < input->column_count; i++)
        if (!hr_type_is_text(input->types[i]))
            return hr_builder_fail(builder, HR_INVALID, "cannot join values of %s", hr_type_name(input->types[i]).text);
    hr_plan *plan = hr_plan_appending(builder, HR_PLAN_JOIN_RUNS, &input, 1, NULL, 0);
    if (plan) plan->run_keys = key_count;
    return plan;
}
