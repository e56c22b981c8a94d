/* Checking a window, and making its nodes. */
#include "exec/window/build_steps.h"

static bool is_clock(const hr_expr *expr) {
    return hr_type_is_whole(expr->type) && expr->type.id != HR_UINT64;
}

static const hr_expr *time_of(const hr_window *window) {
    if (window->order_count != 1) return NULL;
    const hr_sort_key *key = window->order;
    return !key->descending && !key->nulls_last && is_clock(key->value) ? key->value : NULL;
}

static bool accepts_frame(hr_builder *builder, const hr_plan *input, const hr_frame *frame, const hr_expr *time) {
    if (frame->kind == HR_FRAME_ROWS) return true;
    if (frame->kind != HR_FRAME_RANGE) return hr_builder_fail(builder, HR_INVALID, "unknown kind of frame");
    if (!time)
        return hr_builder_fail(builder, HR_INVALID,
                               "a range needs one order key: ascending, nulls first, and held within an Int64");
    const hr_expr *bases[] = {frame->first_base, frame->last_base};
    for (size_t i = 0; i < 2; i++) {
        if (!bases[i]) continue;
        if (!hr_plan_accepts(builder, input, bases[i])) return false;
        if (!hr_type_equal(bases[i]->type, time->type))
            return hr_builder_fail(builder, HR_INVALID, "a range's base differs in type from its order key");
    }
    return true;
}

static bool takes_type(hr_window_kind kind, hr_type type) {
    bool is_number = hr_type_is_integer(type) || hr_type_is_float(type);
    switch (kind) {
    case HR_WINDOW_COUNT:
    case HR_WINDOW_FIRST:
    case HR_WINDOW_LAST: return true;
    case HR_WINDOW_SUM: return is_number || type.id == HR_DECIMAL || type.id == HR_DURATION;
    case HR_WINDOW_PRODUCT: return is_number;
    case HR_WINDOW_RANK_IN_FRAME: return !hr_type_is_text(type) && hr_type_width(type) <= (int)sizeof(u64);
    case HR_WINDOW_MIN:
    case HR_WINDOW_MAX: return !hr_type_is_text(type);
    default: return type.id == HR_FLOAT64;
    }
}

static bool accepts_weights(hr_builder *builder, const hr_window_function *function) {
    hr_window_kind kind = function->kind;
    const hr_frame *frame = &function->frame;
    bool weighs = kind == HR_WINDOW_SUM || kind == HR_WINDOW_MEAN || kind == HR_WINDOW_VAR || kind == HR_WINDOW_MIN ||
                  kind == HR_WINDOW_MAX;
    bool is_bounded = frame->kind == HR_FRAME_ROWS && INT32_MIN < frame->first && frame->first <= frame->last &&
                      frame->last < INT32_MAX;
    return !function->weights || (weighs && is_bounded && function->input->type.id == HR_FLOAT64) ||
           hr_builder_fail(builder, HR_INVALID,
                           "weights are for a sum, mean, variance, min or max of Float64, in a bounded frame of rows");
}

static bool accepts_numbers(hr_builder *builder, const hr_window_function *function) {
    bool decays = function->kind >= HR_WINDOW_EWM_MEAN, timed = decays && function->other;
    bool in_range = function->fraction >= 0 && function->fraction <= 1;
    if (function->ddof < 0) return hr_builder_fail(builder, HR_INVALID, "ddof is negative");
    if (function->kind == HR_WINDOW_QUANTILE &&
        (!in_range || (unsigned)function->interpolation > HR_QUANTILE_EQUIPROBABLE))
        return hr_builder_fail(builder, HR_INVALID,
                               "a quantile needs a fraction from 0 to 1, and a known interpolation");
    if (function->kind == HR_WINDOW_RANK_IN_FRAME &&
        (function->interpolation < HR_QUANTILE_LOWER || function->interpolation > HR_QUANTILE_MIDPOINT))
        return hr_builder_fail(builder, HR_INVALID, "ties in a frame take the lower, higher or midpoint rank");
    if (timed && !(function->half_life > 0)) return hr_builder_fail(builder, HR_INVALID, "a half-life is not positive");
    if (decays && !timed && !(in_range && function->fraction > 0))
        return hr_builder_fail(builder, HR_INVALID, "a smoothing factor is above 0 and at most 1");
    return true;
}

static bool accepts_function(hr_builder *builder, const hr_plan *input, const hr_window *window,
                             const hr_window_function *function) {
    hr_window_kind kind = function->kind;
    if ((unsigned)kind > HR_WINDOW_RANK_DENSE) return hr_builder_fail(builder, HR_INVALID, "unknown window function");
    if (kind >= HR_WINDOW_RANK_MIN)
        return window->order_count || hr_builder_fail(builder, HR_INVALID, "a rank needs an order");
    if (kind < HR_WINDOW_EWM_MEAN && !accepts_frame(builder, input, &function->frame, time_of(window))) return false;
    if (kind == HR_WINDOW_LEN) return true;
    if (!hr_plan_accepts(builder, input, function->input)) return false;
    if (!takes_type(kind, function->input->type))
        return hr_builder_fail(builder, HR_INVALID, "this window function takes no %s",
                               hr_type_name(function->input->type).text);
    if (kind == HR_WINDOW_COV || function->other) {
        if (!hr_plan_accepts(builder, input, function->other)) return false;
        bool fits = kind == HR_WINDOW_COV ? function->other->type.id == HR_FLOAT64
                                          : kind >= HR_WINDOW_EWM_MEAN && is_clock(function->other);
        if (!fits)
            return hr_builder_fail(builder, HR_INVALID, "this window function takes no second input of %s",
                                   hr_type_name(function->other->type).text);
    }
    return accepts_numbers(builder, function) && accepts_weights(builder, function);
}

static bool accepts_window(hr_builder *builder, const hr_plan *input, const hr_window *window) {
    if (!hr_builder_accepts(builder, input) || !hr_builder_accepts(builder, window)) return false;
    if (window->order_count && !hr_builder_accepts(builder, window->order)) return false;
    if (window->function_count && !hr_builder_accepts(builder, window->functions)) return false;
    for (size_t i = 0; i < window->order_count; i++)
        if (!hr_plan_accepts(builder, input, window->order[i].value)) return false;
    for (size_t i = 0; i < window->function_count; i++)
        if (!accepts_function(builder, input, window, &window->functions[i])) return false;
    return true;
}

static void add_layout(hr_builder *builder, hr_window_node *node, const hr_window *window, const hr_expr *const *keys) {
    size_t count = window->key_count + window->order_count;
    hr_sort_column *columns = hr_builder_alloc(builder, count, sizeof *columns);
    node->read_count = node->operands.count;
    node->layout = (hr_row_layout){columns, window->key_count, count};
    for (size_t i = 0; columns && i < count; i++) {
        hr_sort_key key = i < window->key_count ? (hr_sort_key){keys[i]} : window->order[i - window->key_count];
        columns[i] = (hr_sort_column){hr_window_operand(builder, node, key.value), key.descending, key.nulls_last};
    }
}

const struct hr_opaque_operator hr_window_operator = {hr_lower_window};

/* For functions that hold no text. */
static const hr_plan *window_node(hr_builder *builder, const hr_plan *input, const hr_window *window) {
    size_t own = input->column_count, count = own + window->function_count;
    const hr_expr **keys = hr_plan_copy_exprs(builder, input, window->keys, window->key_count);
    hr_window_node *node = hr_builder_alloc(builder, 1, sizeof *node);
    hr_type *types = hr_builder_alloc(builder, count, sizeof *types);
    if (!keys || !node || !types) return NULL;
    node->requires_order = window->requires_order;
    builder->may_decline |= window->requires_order;
    for (size_t i = 0; i < count; i++) {
        if (i >= own) hr_window_add_steps(builder, node, &window->functions[i - own], time_of(window));
        if (builder->status != HR_OK) return NULL;
        types[i] = i < own ? input->types[i] : node->steps.items[node->steps.count - 1].type;
    }
    add_layout(builder, node, window, keys);
    hr_plan *plan = hr_plan_new(builder, HR_PLAN_OPAQUE, &input, 1, types, count);
    if (!plan) return NULL;
    plan->opaque = (hr_opaque){&hr_window_operator, node, own, {keys}, window->key_count};
    const hr_expr **columns = hr_plan_columns(builder, plan, 0, count);
    for (size_t i = own; columns && i < count; i++)
        columns[i] = hr_window_result(builder, &window->functions[i - own], columns[i]);
    return hr_plan_project(builder, plan, columns, count);
}

static bool reads_text(const hr_window_function *function) {
    return function->kind != HR_WINDOW_LEN && function->kind < HR_WINDOW_RANK_MIN &&
           hr_type_is_text(function->input->type);
}

/* Text stays where it is: the window works on the rows' numbers, and a join then fetches the text that it picked. */
static const hr_plan *window_with_text(hr_builder *builder, const hr_plan *input, const hr_window *window) {
    size_t own = input->column_count, count = own + window->function_count;
    const hr_plan *numbered = hr_plan_row_index(builder, input, 0);
    const hr_expr *number = hr_expr_column(builder, numbered, own);
    hr_window_function *functions =
        hr_builder_copy(builder, window->functions, window->function_count, sizeof *functions);
    const hr_expr **columns = hr_builder_alloc(builder, count, sizeof(const hr_expr *));
    if (!number || !functions || !columns) return NULL;
    for (size_t i = 0; i < window->function_count; i++)
        if (reads_text(&functions[i]))
            functions[i].input = hr_expr_if(builder, hr_expr_call(builder, "is_not_null", &functions[i].input, 1),
                                            number, hr_expr_literal(builder, number->type, NULL, 0));
    if (builder->status != HR_OK) return NULL;
    hr_window on_numbers = *window;
    on_numbers.functions = functions;
    const hr_plan *plan = window_node(builder, numbered, &on_numbers);
    for (size_t i = 0; i < count; i++) {
        columns[i] = hr_expr_column(builder, plan, i < own ? i : i + 1);
        const hr_window_function *function = i < own ? NULL : &window->functions[i - own];
        if (!function || !reads_text(function) || function->kind == HR_WINDOW_COUNT) continue;
        const hr_plan *texts = hr_plan_project(builder, numbered, (const hr_expr *[]){number, function->input}, 2);
        const hr_expr *key = hr_expr_column(builder, texts, 0);
        plan = hr_plan_join(builder, plan, texts, &(hr_join){HR_JOIN_LEFT, HR_ORDER_LEFT, &columns[i], &key, 1});
        columns[i] = hr_expr_column(builder, plan, hr_plan_column_count(plan) - 1);
    }
    return hr_plan_project(builder, plan, columns, count);
}

const hr_plan *hr_plan_window(hr_builder *builder, const hr_plan *input, const hr_window *window) {
    if (!accepts_window(builder, input, window)) return NULL;
    if (!window->function_count && !(window->requires_order && window->order_count)) return input;
    for (size_t i = 0; i < window->function_count; i++)
        if (reads_text(&window->functions[i])) return window_with_text(builder, input, window);
    return window_node(builder, input, window);
}
