#include "exec/window/build_steps.h"

#include "base/numbers.h"

#include <string.h>

/* Further than any row, and still safe to add to a position. */
static const int64_t FAR = (int64_t)1 << 61;

#define REINTERPRET "reinterpret"

static bool is_wide(hr_type type) {
    return hr_type_storage(type) == HR_STORE_I128;
}

static const hr_expr *reinterpret(hr_builder *builder, const hr_expr *expr, hr_type type) {
    hr_function same_value = {REINTERPRET, hr_type_is_float(type) ? "float" : "whole"};
    return !expr || hr_type_equal(expr->type, type) ? expr : hr_expr_apply(builder, &same_value, type, &expr, 1);
}

static bool reinterprets(const hr_expr *expr) {
    return expr->kind == HR_EXPR_CALL && strcmp(expr->function.name, REINTERPRET) == 0;
}

size_t hr_window_operand(hr_builder *builder, hr_window_node *node, const hr_expr *expr) {
    if (!expr) return HR_NO_OPERAND;
    for (size_t i = 0; i < node->operands.count; i++) {
        const hr_expr *known = node->operands.items[i];
        bool alike = known->kind == expr->kind && hr_type_equal(known->type, expr->type);
        if (known == expr || (alike && expr->kind == HR_EXPR_COLUMN && known->column == expr->column) ||
            (alike && reinterprets(known) && reinterprets(expr) && known->args[0] == expr->args[0]))
            return i;
    }
    if (!HR_PUSH(&builder->arena, node->operands, expr)) hr_builder_fail(builder, HR_NO_MEMORY, "out of host memory");
    return node->operands.count - 1;
}

/* The type in which kernels hold values of `type`. */
static hr_type word_type(hr_type type) {
    if (hr_type_width(type) >= (int)sizeof(u64)) return type;
    return HR_TYPE(hr_type_is_float(type) ? HR_FLOAT64 : HR_INT64);
}

static size_t word_operand(hr_builder *builder, hr_window_node *node, const hr_expr *expr) {
    return expr ? hr_window_operand(builder, node, reinterpret(builder, expr, word_type(expr->type))) : HR_NO_OPERAND;
}

static hr_type sum_type(hr_type type) {
    if (type.id == HR_DECIMAL) type.precision = HR_MAX_PRECISION;
    return type;
}

static hr_window_span rows_span(int64_t first, int64_t last) {
    return (hr_window_span){HR_SPAN_OF_ROWS, hr_clamp(first, -FAR, FAR), hr_clamp(last, -FAR, FAR)};
}

static hr_window_span span_of(hr_builder *builder, hr_window_node *node, const hr_frame *frame, const hr_expr *time) {
    hr_window_span span = rows_span(frame->first, frame->last);
    if (frame->kind == HR_FRAME_RANGE) {
        node->time = word_operand(builder, node, time);
        span = (hr_window_span){HR_SPAN_SEARCHED, frame->first, frame->last,
                                word_operand(builder, node, frame->first_base ? frame->first_base : time),
                                word_operand(builder, node, frame->last_base ? frame->last_base : time)};
    }
    span.ends_at_row = frame->ends_at_row;
    return span;
}

static void push(hr_builder *builder, hr_window_node *node, const hr_window_step *step) {
    if (!HR_PUSH(&builder->arena, node->steps, *step)) hr_builder_fail(builder, HR_NO_MEMORY, "out of host memory");
}

static void add_rank(hr_builder *builder, hr_window_node *node, hr_window_kind kind) {
    hr_window_step step = {HR_STEP_LENGTH, rows_span(-FAR, 0), HR_NO_OPERAND, HR_NO_OPERAND, HR_TYPE(HR_INT64)};
    node->uses_peers = true;
    if (kind == HR_WINDOW_RANK_DENSE) {
        step.kind = HR_STEP_FOLD;
        step.fold = HR_FOLD_COUNT;
        step.counts_peers = true;
    } else {
        step.span.kind = kind == HR_WINDOW_RANK_MIN ? HR_SPAN_TO_FIRST_PEER : HR_SPAN_TO_LAST_PEER;
    }
    push(builder, node, &step);
}

/* Unless weights simply age row by row, a value's share depends on how long ago the one before it came. */
static void choose_decay(hr_builder *builder, hr_window_node *node, const hr_window_function *function,
                         hr_window_step *step) {
    step->fold = function->kind == HR_WINDOW_EWM_MEAN  ? HR_FOLD_DECAYED_MEAN
                 : function->kind == HR_WINDOW_EWM_SUM ? HR_FOLD_DECAYED_SUM
                                                       : HR_FOLD_DECAYED_MOMENTS;
    step->reads_last_step = !step->options.adjusts || function->other;
    if (!step->reads_last_step) return;
    hr_window_step earlier = {HR_STEP_FOLD, rows_span(-FAR, -1), step->input, step->other, HR_TYPE(HR_INT64), true};
    earlier.fold = HR_FOLD_PICK;
    earlier.options = (hr_fold_options){.min_count = 1, .of_positions = true};
    earlier.is_hidden = true;
    push(builder, node, &earlier);
}

static void choose_fold(const hr_window_function *function, hr_window_step *step) {
    bool wide = is_wide(step->type), real = step->options.is_float;
    switch (function->kind) {
    case HR_WINDOW_SUM: step->fold = wide ? HR_FOLD_SUM_WIDE : real ? HR_FOLD_SUM_FLOAT : HR_FOLD_SUM; break;
    case HR_WINDOW_PRODUCT: step->fold = real ? HR_FOLD_PRODUCT_FLOAT : HR_FOLD_PRODUCT; break;
    case HR_WINDOW_MEAN: step->fold = HR_FOLD_SUM_FLOAT; break;
    case HR_WINDOW_VAR: step->fold = HR_FOLD_MOMENTS; break;
    case HR_WINDOW_COV: step->fold = HR_FOLD_COMOMENTS; break;
    case HR_WINDOW_SKEW: step->fold = HR_FOLD_SKEW; break;
    case HR_WINDOW_KURTOSIS: step->fold = HR_FOLD_KURTOSIS; break;
    case HR_WINDOW_MIN:
    case HR_WINDOW_MAX: step->fold = wide ? HR_FOLD_EXTREME_WIDE : HR_FOLD_EXTREME; break;
    default:
        step->fold = wide ? HR_FOLD_PICK_WIDE : HR_FOLD_PICK;
        if (!function->skips_nulls) step->span.part = step->options.takes_first ? HR_FIRST_ROW_ONLY : HR_LAST_ROW_ONLY;
    }
}

static hr_visit_kind visit_of(hr_window_kind kind) {
    switch (kind) {
    case HR_WINDOW_QUANTILE: return HR_VISIT_QUANTILE;
    case HR_WINDOW_RANK_IN_FRAME: return HR_VISIT_RANK;
    case HR_WINDOW_SUM: return HR_WEIGHTED_SUM;
    case HR_WINDOW_MEAN: return HR_WEIGHTED_MEAN;
    case HR_WINDOW_VAR: return HR_WEIGHTED_VAR;
    case HR_WINDOW_MIN: return HR_WEIGHTED_MIN;
    default: return HR_WEIGHTED_MAX;
    }
}

static bool may_be_long(const hr_frame *frame) {
    return frame->kind != HR_FRAME_ROWS || (double)frame->last - (double)frame->first >= HR_VISITED_FRAME_ROWS;
}

static void choose_visit(hr_builder *builder, hr_window_node *node, const hr_window_function *function,
                         hr_window_step *step) {
    step->kind = HR_STEP_VISIT;
    step->visit = visit_of(function->kind);
    step->interpolation = function->interpolation;
    step->type = HR_TYPE(HR_FLOAT64);
    step->options.min_count = hr_max(function->min_count, 1);
    step->nullable = true;
    step->first_weight = node->weights.count;
    for (int64_t i = 0; function->weights && i <= step->span.last - step->span.first; i++)
        if (!HR_PUSH(&builder->arena, node->weights, function->weights[i]))
            hr_builder_fail(builder, HR_NO_MEMORY, "out of host memory");
}

static hr_fold_options options_of(const hr_window_function *function) {
    hr_window_kind kind = function->kind;
    int64_t least = kind == HR_WINDOW_SUM || kind == HR_WINDOW_PRODUCT ? 0 : 1;
    if (kind == HR_WINDOW_VAR || kind == HR_WINDOW_COV) least += function->ddof;
    return (hr_fold_options){.min_count = hr_max(function->min_count, least),
                             .alpha = function->fraction,
                             .half_life = function->half_life,
                             .ddof = (u32)function->ddof,
                             .takes_first = kind == HR_WINDOW_MIN || kind == HR_WINDOW_FIRST,
                             .is_float = hr_type_is_float(function->input->type),
                             .is_unsigned = function->input->type.id == HR_UINT64,
                             .keeps_nans = function->keeps_nans,
                             .skips_nulls = function->skips_nulls || function->other,
                             .adjusts = function->adjusts || kind == HR_WINDOW_EWM_SUM,
                             .divides = kind == HR_WINDOW_MEAN};
}

void hr_window_add_steps(hr_builder *builder, hr_window_node *node, const hr_window_function *function,
                         const hr_expr *time) {
    hr_window_kind kind = function->kind;
    if (kind >= HR_WINDOW_RANK_MIN) {
        add_rank(builder, node, kind);
        return;
    }
    bool decays = kind >= HR_WINDOW_EWM_MEAN;
    hr_window_step step = {kind == HR_WINDOW_LEN ? HR_STEP_LENGTH : HR_STEP_FOLD,
                           decays ? rows_span(-FAR, 0) : span_of(builder, node, &function->frame, time), HR_NO_OPERAND,
                           HR_NO_OPERAND, HR_TYPE(HR_INT64)};
    const hr_expr *input = function->input;
    if (kind == HR_WINDOW_SUM) input = reinterpret(builder, input, sum_type(input->type));
    if (kind != HR_WINDOW_LEN) step.input = word_operand(builder, node, input);
    if (kind > HR_WINDOW_COUNT && input) {
        step.other = word_operand(builder, node, function->other);
        step.type = word_type(input->type);
        step.options = options_of(function);
        step.nullable = step.options.min_count > 0;
        builder->may_decline |=
            (kind == HR_WINDOW_QUANTILE || kind == HR_WINDOW_RANK_IN_FRAME) && may_be_long(&function->frame);
        if (decays)
            choose_decay(builder, node, function, &step);
        else if (function->weights || kind == HR_WINDOW_QUANTILE || kind == HR_WINDOW_RANK_IN_FRAME)
            choose_visit(builder, node, function, &step);
        else
            choose_fold(function, &step);
    }
    push(builder, node, &step);
}

const hr_expr *hr_window_result(hr_builder *builder, const hr_window_function *function, const hr_expr *column) {
    if (!column || function->kind <= HR_WINDOW_COUNT || function->kind >= HR_WINDOW_RANK_MIN) return column;
    if (function->kind == HR_WINDOW_RANK_IN_FRAME) return column;
    hr_type type = function->input->type;
    if (function->kind != HR_WINDOW_SUM || type.id != HR_DECIMAL) return reinterpret(builder, column, type);
    hr_function check = {.name = "require",
                         HR_OP("fit_decimal", HR_MAX_PRECISION),
                         .failure = HR_COMPUTE,
                         .failure_message = "overflow in decimal addition"};
    return hr_expr_apply(builder, &check, column->type, &column, 1);
}
