#include "plan/aggregates.h"

#include "base/numbers.h"
#include "plan/functions/nested.h"

enum { COUNTS = HR_IS_A_COUNT | HR_IS_ZERO_FOR_NO_ROWS, CHOOSES = HR_MERGES_AS_ITSELF | HR_HAS_A_WINDOW };

static const hr_aggregate_definition DEFINITIONS[] = {
    [HR_AGG_LEN] = {HR_STATE_COUNT, NULL, COUNTS | HR_HAS_A_WINDOW, HR_WINDOW_LEN},
    [HR_AGG_COUNT] = {HR_STATE_COUNT, hr_type_is_valid, COUNTS | HR_HAS_A_WINDOW, HR_WINDOW_COUNT},
    [HR_AGG_N_UNIQUE] = {HR_STATE_DISTINCT, hr_type_is_valid, COUNTS},
    [HR_AGG_SUM] = {HR_STATE_SUM, hr_type_is_summable, HR_IS_ZERO_FOR_NO_ROWS | HR_HAS_A_WINDOW, HR_WINDOW_SUM},
    [HR_AGG_MEAN] = {HR_STATE_SUM, hr_type_is_real, HR_READS_THE_COUNT | HR_HAS_A_WINDOW, HR_WINDOW_MEAN,
                     "record_mean"},
    [HR_AGG_VAR] = {HR_STATE_DEVIATIONS, hr_type_is_real, HR_READS_THE_COUNT | HR_HAS_A_WINDOW, HR_WINDOW_VAR,
                    "record_variance"},
    [HR_AGG_MIN] = {HR_STATE_MIN, hr_type_is_flat, CHOOSES, HR_WINDOW_MIN},
    [HR_AGG_MAX] = {HR_STATE_MAX, hr_type_is_flat, CHOOSES, HR_WINDOW_MAX},
    [HR_AGG_FIRST] = {HR_STATE_FIRST_ROW, hr_type_is_valid, CHOOSES | HR_SEES_ORDER, HR_WINDOW_FIRST},
    [HR_AGG_LAST] = {HR_STATE_LAST_ROW, hr_type_is_valid, CHOOSES | HR_SEES_ORDER, HR_WINDOW_LAST},
    [HR_AGG_SUM_ERROR] = {HR_STATE_SUM, hr_type_is_real, HR_IS_ZERO_FOR_NO_ROWS},
    [HR_AGG_CONCAT] = {HR_STATE_NONE, hr_type_is_text, HR_SEES_ORDER},
    [HR_AGG_LIST] = {HR_STATE_NONE, hr_type_is_valid, HR_SEES_ORDER | HR_MAKES_A_LIST},
};

const hr_aggregate_definition *hr_aggregate_definition_of(hr_aggregate_kind kind) {
    return (size_t)kind < HR_COUNT_OF(DEFINITIONS) ? &DEFINITIONS[kind] : NULL;
}

hr_aggregate hr_checked_aggregate(hr_builder *builder, const hr_aggregate *aggregate) {
    const hr_aggregate_definition *definition = hr_aggregate_definition_of(aggregate->kind);
    if (!definition) hr_builder_fail(builder, HR_INVALID, "unknown aggregate");
    if (aggregate->filter && aggregate->filter->type.id != HR_BOOLEAN)
        hr_builder_fail(builder, HR_INVALID, "an aggregate's filter is not Boolean");
    if (!definition || !definition->takes) return (hr_aggregate){HR_AGG_LEN, .filter = aggregate->filter};
    if (hr_builder_accepts(builder, aggregate->input) && !definition->takes(aggregate->input->type))
        hr_builder_fail(builder, HR_INVALID, "this aggregate takes no %s", hr_type_name(aggregate->input->type).text);
    if (aggregate->ddof < 0) hr_builder_fail(builder, HR_INVALID, "ddof is negative");
    hr_aggregate own = *aggregate;
    if (builder->status != HR_OK) return own;
    if (definition->traits & HR_MAKES_A_LIST) {
        if (own.filter) hr_builder_fail(builder, HR_INVALID, "an aggregate that makes a list takes no filter");
        hr_builder_nest(builder, HR_LIST_TYPE, &own.input->type, 1);
    }
    if (own.kind == HR_AGG_COUNT && hr_type_is_nested(own.input->type)) { /* sooner than packing a key */
        own.input = hr_expr_is_given(builder, own.input);
        own.input = hr_expr_only_if(builder, own.input, own.input);
    }
    return own;
}

hr_type hr_aggregate_type(const hr_aggregate *aggregate) {
    if (!aggregate->input || hr_aggregate_has(aggregate, HR_IS_A_COUNT)) return HR_TYPE(HR_INT64);
    hr_type list;
    if (hr_aggregate_has(aggregate, HR_MAKES_A_LIST)) /* it was made when the aggregate was checked */
        return hr_type_nested(HR_LIST_TYPE, &aggregate->input->type, 1, &list, NULL) == HR_OK ? list : (hr_type){0};
    bool sums = hr_aggregate_definition_of(aggregate->kind)->state == HR_STATE_SUM;
    return sums ? hr_type_of_sum(aggregate->input->type) : aggregate->input->type;
}
