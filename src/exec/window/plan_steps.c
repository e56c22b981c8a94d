#include "exec/window/plan_steps.h"

#include "base/numbers.h"

/* Further than any row, and still safe to add to a position. */
static const int64_t FAR = (int64_t)1 << 61;

static size_t operand(hr_graph *graph, hr_window_pass *pass, const hr_expr *expr) {
    if (!expr) return HR_NO_OPERAND;
    for (size_t i = pass->operands.count; i-- > 0;)
        if (hr_expr_identity(pass->operands.items[i]) == hr_expr_identity(expr)) return i;
    HR_GRAPH_PUSH(graph, pass->operands, expr);
    return pass->operands.count - 1;
}

static hr_window_span rows_span(int64_t first, int64_t last) {
    return (hr_window_span){HR_SPAN_OF_ROWS, hr_clamp(first, -FAR, FAR), hr_clamp(last, -FAR, FAR)};
}

static hr_window_span span_of(hr_graph *graph, hr_window_pass *pass, const hr_frame *frame) {
    hr_window_span span = rows_span(frame->first, frame->last);
    if (frame->kind == HR_FRAME_RANGE) {
        pass->time = operand(graph, pass, pass->order->time);
        span = (hr_window_span){HR_SPAN_SEARCHED, frame->first, frame->last, operand(graph, pass, frame->first_base),
                                operand(graph, pass, frame->last_base)};
    }
    span.ends_at_row = frame->ends_at_row;
    return span;
}

static hr_fold_options options_of(const hr_window_function *function) {
    int64_t least = !hr_window_has(function, HR_HAS_NEUTRAL) || hr_window_is_visited(function);
    if (hr_window_has(function, HR_LOSES_DDOF)) least += function->ddof;
    return (hr_fold_options){.min_count = hr_max(function->min_count, least),
                             .alpha = function->fraction,
                             .half_life = function->half_life,
                             .ddof = (u32)function->ddof,
                             .takes_first = hr_window_has(function, HR_TAKES_FIRST),
                             .is_float = hr_type_is_float(function->input->type),
                             .is_unsigned = function->input->type.id == HR_UINT64,
                             .keeps_nans = function->keeps_nans,
                             .skips_nulls = function->skips_nulls || function->other,
                             .adjusts = function->adjusts || hr_window_has(function, HR_ALWAYS_ADJUSTS),
                             .divides = hr_window_has(function, HR_DIVIDES)};
}

/* Unless weights simply age row by row, a value's share depends on how long ago the one before it came. */
static void add_earlier_clock(hr_graph *graph, hr_window_pass *pass, hr_window_step *step) {
    hr_window_step earlier = {HR_STEP_FOLD, rows_span(-FAR, -1), step->input, step->other, HR_TYPE(HR_INT64), true};
    earlier.fold = HR_FOLD_PICK;
    earlier.options = (hr_fold_options){.min_count = 1, .of_positions = true};
    earlier.is_hidden = step->reads_last_step = true;
    HR_GRAPH_PUSH(graph, pass->steps, earlier);
}

static void describe_values(hr_graph *graph, hr_window_pass *pass, const hr_window_function *function,
                            hr_window_step *step) {
    const hr_window_definition *definition = hr_window_definition_of(function->kind);
    step->other = operand(graph, pass, function->other);
    step->options = options_of(function);
    step->nullable = step->options.min_count > 0;
    if (step->options.is_float && definition->float_fold) step->fold = definition->float_fold;
    if (hr_type_storage(step->type) == HR_STORE_I128 && definition->wide_fold) step->fold = definition->wide_fold;
    if (hr_window_has(function, HR_PICKS_A_ROW) && !function->skips_nulls)
        step->span.part = step->options.takes_first ? HR_FIRST_ROW_ONLY : HR_LAST_ROW_ONLY;
    if (definition->method == HR_BY_DECAY && (!step->options.adjusts || function->other))
        add_earlier_clock(graph, pass, step);
    if (!hr_window_is_visited(function)) return;
    step->kind = HR_STEP_VISIT;
    step->visit = definition->visit;
    step->interpolation = function->interpolation;
    step->weights = function->weights;
}

void hr_window_add_steps(hr_graph *graph, hr_window_pass *pass, const hr_window_function *function) {
    const hr_window_definition *definition = hr_window_definition_of(function->kind);
    hr_window_step step = {definition->takes ? HR_STEP_FOLD : HR_STEP_LENGTH, span_of(graph, pass, &function->frame)};
    step.input = operand(graph, pass, function->input);
    step.other = HR_NO_OPERAND;
    step.type = hr_window_type(function);
    step.fold = definition->fold;
    if (definition->method == HR_BY_PEERS) {
        pass->uses_peers = true;
        step.span.kind = definition->peers;
        step.counts_peers = definition->peers == HR_SPAN_OF_ROWS;
        if (step.counts_peers) step.kind = HR_STEP_FOLD;
    }
    if (!hr_window_has(function, HR_GIVES_COUNT)) describe_values(graph, pass, function, &step);
    HR_GRAPH_PUSH(graph, pass->steps, step);
}

void hr_window_add_layout(hr_graph *graph, hr_window_pass *pass, const hr_windows *windows) {
    size_t keys = windows->key_count, count = keys + pass->order->count;
    hr_sort_column *columns = HR_GRAPH_NEW(graph, hr_sort_column, count);
    pass->read_count = pass->operands.count;
    pass->layout = (hr_row_layout){columns, keys, count};
    for (size_t i = 0; columns && i < count; i++) {
        hr_sort_key key = i < keys ? (hr_sort_key){windows->keys[i]} : pass->order->keys[i - keys];
        columns[i] = (hr_sort_column){operand(graph, pass, key.value), key.descending, key.nulls_last};
    }
}
