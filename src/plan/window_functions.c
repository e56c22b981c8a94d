#include "plan/window_functions.h"

#include "base/numbers.h"

static bool is_number(hr_type type) {
    return hr_type_is_integer(type) || hr_type_is_float(type);
}

static bool is_not_text(hr_type type) {
    return !hr_type_is_indirect(type);
}

static bool fits_a_word(hr_type type) {
    return !hr_type_is_indirect(type) && hr_type_width(type) <= (int)sizeof(u64);
}

static const hr_window_definition DEFINITIONS[] = {
    [HR_WINDOW_LEN] = {HR_BY_LENGTH, NULL, HR_GIVES_COUNT},
    [HR_WINDOW_COUNT] = {HR_BY_FOLD, hr_type_is_valid, HR_GIVES_COUNT, HR_FOLD_COUNT},
    [HR_WINDOW_SUM] = {HR_BY_FOLD, hr_type_is_summable, HR_HAS_NEUTRAL | HR_TAKES_WEIGHTS | HR_WIDENS_DECIMALS,
                       HR_FOLD_SUM, HR_FOLD_SUM_FLOAT, HR_FOLD_SUM_WIDE, HR_WEIGHTED_SUM},
    [HR_WINDOW_PRODUCT] = {HR_BY_FOLD, is_number, HR_HAS_NEUTRAL, HR_FOLD_PRODUCT, HR_FOLD_PRODUCT_FLOAT},
    [HR_WINDOW_MEAN] = {HR_BY_FOLD, hr_type_is_real, HR_DIVIDES | HR_TAKES_WEIGHTS, HR_FOLD_SUM_FLOAT,
                        .visit = HR_WEIGHTED_MEAN},
    [HR_WINDOW_VAR] = {HR_BY_FOLD, hr_type_is_real, HR_LOSES_DDOF | HR_TAKES_WEIGHTS, HR_FOLD_MOMENTS,
                       .visit = HR_WEIGHTED_VAR},
    [HR_WINDOW_COV] = {HR_BY_FOLD, hr_type_is_real, HR_LOSES_DDOF | HR_TAKES_PAIRS, HR_FOLD_COMOMENTS},
    [HR_WINDOW_SKEW] = {HR_BY_FOLD, hr_type_is_real, 0, HR_FOLD_SKEW},
    [HR_WINDOW_KURTOSIS] = {HR_BY_FOLD, hr_type_is_real, 0, HR_FOLD_KURTOSIS},
    [HR_WINDOW_QUANTILE] = {HR_BY_VISIT, hr_type_is_real, .visit = HR_VISIT_QUANTILE},
    [HR_WINDOW_RANK_IN_FRAME] = {HR_BY_VISIT, fits_a_word, .visit = HR_VISIT_RANK},
    [HR_WINDOW_MIN] = {HR_BY_FOLD, is_not_text, HR_TAKES_FIRST | HR_TAKES_WEIGHTS, HR_FOLD_EXTREME,
                       .wide_fold = HR_FOLD_EXTREME_WIDE, HR_WEIGHTED_MIN},
    [HR_WINDOW_MAX] = {HR_BY_FOLD, is_not_text, HR_TAKES_WEIGHTS, HR_FOLD_EXTREME, .wide_fold = HR_FOLD_EXTREME_WIDE,
                       HR_WEIGHTED_MAX},
    [HR_WINDOW_FIRST] = {HR_BY_FOLD, hr_type_is_valid, HR_PICKS_A_ROW | HR_TAKES_FIRST, HR_FOLD_PICK,
                         .wide_fold = HR_FOLD_PICK_WIDE},
    [HR_WINDOW_LAST] = {HR_BY_FOLD, hr_type_is_valid, HR_PICKS_A_ROW, HR_FOLD_PICK, .wide_fold = HR_FOLD_PICK_WIDE},
    [HR_WINDOW_EWM_MEAN] = {HR_BY_DECAY, hr_type_is_real, 0, HR_FOLD_DECAYED_MEAN},
    [HR_WINDOW_EWM_VAR] = {HR_BY_DECAY, hr_type_is_real, 0, HR_FOLD_DECAYED_MOMENTS},
    [HR_WINDOW_EWM_SUM] = {HR_BY_DECAY, hr_type_is_real, HR_ALWAYS_ADJUSTS, HR_FOLD_DECAYED_SUM},
    [HR_WINDOW_RANK_MIN] = {HR_BY_PEERS, NULL, HR_GIVES_COUNT, .peers = HR_SPAN_TO_FIRST_PEER},
    [HR_WINDOW_RANK_MAX] = {HR_BY_PEERS, NULL, HR_GIVES_COUNT, .peers = HR_SPAN_TO_LAST_PEER},
    [HR_WINDOW_RANK_DENSE] = {HR_BY_PEERS, NULL, HR_GIVES_COUNT, .peers = HR_SPAN_OF_ROWS},
};

const hr_window_definition *hr_window_definition_of(hr_window_kind kind) {
    return (size_t)kind < HR_COUNT_OF(DEFINITIONS) ? &DEFINITIONS[kind] : NULL;
}

static void require(hr_builder *builder, bool condition, const char *complaint) {
    if (!condition) hr_builder_fail(builder, HR_INVALID, "%s", complaint);
}

static bool is_clock(const hr_expr *expr) {
    return hr_type_is_whole(expr->type) && expr->type.id != HR_UINT64;
}

static void check_frame(hr_builder *builder, hr_frame *frame, const hr_sort_key *order, size_t order_count) {
    if (frame->kind == HR_FRAME_ROWS) {
        frame->first_base = frame->last_base = NULL;
        return;
    }
    require(builder, frame->kind == HR_FRAME_RANGE, "unknown kind of frame");
    if (order_count != 1 || order->descending || order->nulls_last || !is_clock(order->value)) {
        require(builder, false, "a range needs one order key: ascending, nulls first, and held within an Int64");
        return;
    }
    if (!frame->first_base) frame->first_base = order->value;
    if (!frame->last_base) frame->last_base = order->value;
    require(builder,
            hr_type_equal(frame->first_base->type, order->value->type) &&
                hr_type_equal(frame->last_base->type, order->value->type),
            "a range's base differs in type from its order key");
}

static void check_inputs(hr_builder *builder, const hr_window_function *function) {
    const hr_window_definition *definition = hr_window_definition_of(function->kind);
    if (!definition->takes(function->input->type))
        hr_builder_fail(builder, HR_INVALID, "this window function takes no %s",
                        hr_type_name(function->input->type).text);
    bool pairs = definition->traits & HR_TAKES_PAIRS;
    if ((!pairs && !function->other) || !hr_builder_accepts(builder, function->other)) return;
    if (!(pairs ? definition->takes(function->other->type)
                : definition->method == HR_BY_DECAY && is_clock(function->other)))
        hr_builder_fail(builder, HR_INVALID, "this window function takes no second input of %s",
                        hr_type_name(function->other->type).text);
}

static void check_numbers(hr_builder *builder, const hr_window_function *function) {
    bool in_range = function->fraction >= 0 && function->fraction <= 1;
    hr_interpolation way = function->interpolation;
    require(builder, function->ddof >= 0, "ddof is negative");
    if (function->kind == HR_WINDOW_QUANTILE)
        require(builder, in_range && (unsigned)way <= HR_QUANTILE_EQUIPROBABLE,
                "a quantile needs a fraction from 0 to 1, and a known interpolation");
    if (function->kind == HR_WINDOW_RANK_IN_FRAME)
        require(builder, way >= HR_QUANTILE_LOWER && way <= HR_QUANTILE_MIDPOINT,
                "ties in a frame take the lower, higher or midpoint rank");
    if (hr_window_definition_of(function->kind)->method != HR_BY_DECAY) return;
    if (function->other)
        require(builder, function->half_life > 0, "a half-life is not positive");
    else
        require(builder, in_range && function->fraction > 0, "a smoothing factor is above 0 and at most 1");
}

static const double *copy_weights(hr_builder *builder, const hr_window_function *function) {
    const hr_frame *frame = &function->frame;
    bool is_bounded = frame->kind == HR_FRAME_ROWS && INT32_MIN < frame->first && frame->first <= frame->last &&
                      frame->last < INT32_MAX;
    if (hr_window_has(function, HR_TAKES_WEIGHTS) && is_bounded && hr_type_is_real(function->input->type))
        return hr_builder_copy(builder, function->weights, (size_t)(frame->last - frame->first + 1), sizeof(double));
    require(builder, false, "weights are for a sum, mean, variance, min or max of Float64, in a bounded frame of rows");
    return NULL;
}

static bool may_be_long(const hr_frame *frame) {
    return frame->kind != HR_FRAME_ROWS || (double)frame->last - (double)frame->first >= HR_VISITED_FRAME_ROWS;
}

hr_window_function hr_checked_window_function(hr_builder *builder, const hr_window_function *function,
                                              const hr_sort_key *order, size_t order_count) {
    const hr_window_definition *definition = hr_window_definition_of(function->kind);
    require(builder, definition, "unknown window function");
    if (!definition) return (hr_window_function){0};
    bool has_input = definition->takes;
    hr_window_function own = has_input ? *function : (hr_window_function){function->kind, .frame = function->frame};
    if (definition->method == HR_BY_PEERS) require(builder, order_count, "a rank needs an order");
    if (definition->method == HR_BY_PEERS || definition->method == HR_BY_DECAY)
        own.frame = (hr_frame){HR_FRAME_ROWS, HR_FRAME_START, 0};
    check_frame(builder, &own.frame, order, order_count);
    if (!has_input || !hr_builder_accepts(builder, own.input)) return own;
    check_inputs(builder, &own);
    check_numbers(builder, &own);
    if (own.weights) own.weights = copy_weights(builder, &own);
    builder->may_decline |= definition->method == HR_BY_VISIT && may_be_long(&own.frame);
    return own;
}

bool hr_window_is_visited(const hr_window_function *function) {
    return function->weights || hr_window_definition_of(function->kind)->method == HR_BY_VISIT;
}

hr_type hr_window_type(const hr_window_function *function) {
    if (hr_window_has(function, HR_GIVES_COUNT)) return HR_TYPE(HR_INT64);
    if (hr_window_is_visited(function)) return HR_TYPE(HR_FLOAT64);
    return hr_window_has(function, HR_WIDENS_DECIMALS) ? hr_type_of_sum(function->input->type) : function->input->type;
}

bool hr_window_reads_order(const hr_window_function *function) {
    return function->frame.kind == HR_FRAME_RANGE || hr_window_definition_of(function->kind)->method == HR_BY_PEERS;
}
