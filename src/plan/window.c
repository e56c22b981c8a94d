/* The node's kernels see only words of 8 or 16 bytes. Narrower values are widened for it, and text or a nested value
 * stays where it is: the window works on the rows' numbers, and a join then fetches what it picked. */
#include "plan/window.h"

#include "plan/id_map.h"

#include <string.h>

typedef struct {
    hr_builder *builder;
    const hr_expr *row_number; /* if a function reads text */
    HR_LIST(hr_window_order) orders;
    HR_LIST(hr_window_column) columns;
    hr_id_map words, known_orders, known_columns; /* the last two by hash; a clash only loses some sharing */
} window_maker;

static const hr_expr *reinterpret(hr_builder *builder, const hr_expr *expr, hr_type type) {
    hr_function same_value = {"reinterpret", hr_type_is_float(type) ? "float" : "whole"};
    return !expr || hr_type_equal(expr->type, type) ? expr : hr_expr_apply(builder, &same_value, type, &expr, 1);
}

/* Equal inputs give one expression. */
static const hr_expr *as_word(window_maker *self, const hr_expr *expr) {
    const hr_expr *word = expr ? hr_id_map_get(&self->words, hr_expr_identity(expr)) : NULL;
    if (word || !expr) return word;
    bool is_narrow = hr_type_width(expr->type) < (int)sizeof(u64);
    word = is_narrow ? reinterpret(self->builder, expr, HR_TYPE(hr_type_is_float(expr->type) ? HR_FLOAT64 : HR_INT64))
                     : expr;
    hr_id_map_put(self->builder, &self->words, hr_expr_identity(expr), word);
    return word;
}

static bool is_same_order(const hr_window_order *a, const hr_window_order *b) {
    bool same = a->count == b->count && a->is_required == b->is_required;
    for (size_t i = 0; same && i < a->count; i++)
        same = hr_expr_identity(a->keys[i].value) == hr_expr_identity(b->keys[i].value) &&
               a->keys[i].descending == b->keys[i].descending && a->keys[i].nulls_last == b->keys[i].nulls_last;
    return same;
}

static bool is_same_column(const hr_window_column *left, const hr_window_column *right) {
    const hr_window_function *a = &left->function, *b = &right->function;
    const hr_frame *x = &a->frame, *y = &b->frame;
    return left->order == right->order && a->kind == b->kind && a->input == b->input && a->other == b->other &&
           x->kind == y->kind && x->first == y->first && x->last == y->last && x->first_base == y->first_base &&
           x->last_base == y->last_base && x->ends_at_row == y->ends_at_row && a->min_count == b->min_count &&
           a->fraction == b->fraction && a->half_life == b->half_life && a->ddof == b->ddof &&
           a->interpolation == b->interpolation && a->skips_nulls == b->skips_nulls && a->keeps_nans == b->keeps_nans &&
           a->adjusts == b->adjusts && a->weights == b->weights;
}

static size_t add_order(window_maker *self, hr_window_order order) {
    uint64_t hash = order.is_required;
    for (size_t i = 0; i < order.count; i++)
        hash = hr_mix(hash, 4 * hr_expr_identity(order.keys[i].value) + 2UL * order.keys[i].descending +
                                order.keys[i].nulls_last);
    const size_t *known = hr_id_map_get(&self->known_orders, hash);
    if (known && self->orders.items && is_same_order(&self->orders.items[*known], &order)) return *known;
    size_t number = self->orders.count;
    if (HR_BUILDER_PUSH(self->builder, self->orders, order))
        hr_id_map_put(self->builder, &self->known_orders, hash,
                      hr_builder_copy(self->builder, &number, 1, sizeof number));
    return number;
}

static size_t add_column(window_maker *self, hr_window_column column) {
    const hr_window_function *function = &column.function;
    uint64_t hash = hr_mix(hr_mix(hr_mix(column.order, function->kind), hr_expr_identity(function->input)),
                           (uint64_t)function->frame.first);
    const size_t *known = hr_id_map_get(&self->known_columns, hash);
    if (known && is_same_column(&self->columns.items[*known], &column)) return *known;
    size_t number = self->columns.count;
    if (HR_BUILDER_PUSH(self->builder, self->columns, column))
        hr_id_map_put(self->builder, &self->known_columns, hash,
                      hr_builder_copy(self->builder, &number, 1, sizeof number));
    return number;
}

static bool reads_text(const hr_window_function *function) {
    return function->input && hr_type_is_indirect(function->input->type);
}

/* A shift picks the same rows whatever their text is, so many can share one column and one join. */
static const hr_expr *in_place_of_text(const window_maker *self, const hr_window_function *function) {
    if (hr_window_has(function, HR_PICKS_A_ROW) && !function->skips_nulls && function->min_count <= 1)
        return self->row_number;
    return hr_expr_only_if(self->builder, HR_CALL_OF(self->builder, "is_not_null", function->input), self->row_number);
}

static size_t add_request(window_maker *self, const hr_window_request *request) {
    hr_window_column column = {request->function, add_order(self, request->order)};
    hr_window_function *function = &column.function;
    if (self->builder->status != HR_OK) return 0;
    if (reads_text(function)) function->input = in_place_of_text(self, function);
    if (hr_window_has(function, HR_WIDENS_DECIMALS))
        function->input = reinterpret(self->builder, function->input, hr_type_of_sum(function->input->type));
    for (size_t i = 0; i < HR_WINDOW_INPUTS; i++)
        *hr_window_input(function, i) = as_word(self, *hr_window_input(function, i));
    if (function->frame.kind == HR_FRAME_RANGE)
        self->orders.items[column.order].time = as_word(self, request->order.keys->value);
    return add_column(self, column);
}

static const hr_plan *window_node(const window_maker *self, const hr_plan *input, const hr_expr *const *keys,
                                  size_t key_count) {
    hr_builder *builder = self->builder;
    hr_type *added = hr_builder_alloc(builder, self->columns.count, sizeof *added);
    if (!hr_builder_accepts(builder, added)) return NULL;
    for (size_t i = 0; i < self->columns.count; i++) added[i] = hr_window_type(&self->columns.items[i].function);
    for (size_t i = 0; i < self->orders.count; i++) builder->may_decline |= self->orders.items[i].is_required;
    hr_plan *plan = hr_plan_appending(builder, HR_PLAN_WINDOW, &input, 1, added, self->columns.count);
    if (plan)
        plan->windows = (hr_windows){
            keys, key_count, self->orders.items, self->orders.count, self->columns.items, self->columns.count};
    return hr_plan_finish(builder, plan);
}

static const hr_expr *from_word(hr_builder *builder, const hr_window_function *function, const hr_expr *word) {
    static const hr_function check = {.name = "require",
                                      HR_OP("fit_decimal", HR_MAX_PRECISION),
                                      .failure = HR_COMPUTE,
                                      .failure_message = "overflow in decimal addition"};
    hr_type type = hr_window_type(function);
    bool may_overflow = type.id == HR_DECIMAL && hr_window_has(function, HR_WIDENS_DECIMALS);
    return may_overflow ? hr_expr_apply(builder, &check, type, &word, 1) : reinterpret(builder, word, type);
}

/* For the request `first`, and the later ones that picked the same rows. */
static const hr_plan *fetch_texts(const window_maker *self, const hr_plan *plan, const hr_plan *numbered,
                                  const hr_window_request *requests, size_t count, size_t first,
                                  const hr_expr **results) {
    hr_builder *builder = self->builder;
    const hr_expr *picked = results[first];
    hr_exprs texts = {0};
    HR_BUILDER_PUSH(builder, texts, self->row_number);
    for (size_t i = first; i < count; i++) {
        if (hr_expr_identity(results[i]) != hr_expr_identity(picked) || !reads_text(&requests[i].function)) continue;
        results[i] =
            hr_expr_body_column(builder, requests[i].function.input->type, hr_plan_column_count(plan) + texts.count);
        HR_BUILDER_PUSH(builder, texts, requests[i].function.input);
    }
    return hr_plan_look_up(builder, plan, hr_plan_project(builder, numbered, texts.items, texts.count), &picked, 1);
}

const hr_plan *hr_plan_with_windows(hr_builder *builder, const hr_plan *input, const hr_expr *const *keys,
                                    size_t key_count, const hr_window_request *requests, size_t count,
                                    const hr_expr **results) {
    window_maker self = {builder};
    for (size_t i = 0; i < count && !self.row_number; i++)
        if (reads_text(&requests[i].function))
            self.row_number = hr_last_column(builder, input = hr_plan_row_index(builder, input, 0));
    size_t *columns = hr_builder_alloc(builder, count, sizeof *columns);
    if (!hr_builder_accepts(builder, input) || !columns) return NULL;
    for (size_t i = 0; i < count; i++) columns[i] = input->column_count + add_request(&self, &requests[i]);
    const hr_plan *plan = window_node(&self, input, keys, key_count);
    for (size_t i = 0; i < count; i++) results[i] = hr_expr_column(builder, plan, columns[i]);
    for (size_t i = 0; i < count && builder->status == HR_OK; i++) {
        if (!hr_type_is_indirect(hr_window_type(&requests[i].function)))
            results[i] = from_word(builder, &requests[i].function, results[i]);
        else if (!hr_type_is_indirect(results[i]->type))
            plan = fetch_texts(&self, plan, input, requests, count, i, results);
    }
    return builder->status == HR_OK ? plan : NULL;
}

const hr_plan *hr_plan_in_order(hr_builder *builder, const hr_plan *input, const hr_expr *const *keys, size_t key_count,
                                const hr_sort_key *order, size_t order_count) {
    window_maker self = {builder};
    if (!hr_builder_accepts(builder, input) || order_count == 0) return input;
    add_order(&self, (hr_window_order){order, order_count, true});
    return window_node(&self, input, keys, key_count);
}

const hr_plan *hr_plan_window(hr_builder *builder, const hr_plan *input, const hr_window *window) {
    if (!hr_builder_accepts(builder, input) || !hr_builder_accepts(builder, window)) return NULL;
    size_t own = input->column_count, count = window->function_count;
    const hr_expr **keys = hr_plan_copy_exprs(builder, input, window->keys, window->key_count);
    hr_window_order order = {hr_plan_copy_sort_keys(builder, input, window->order, window->order_count),
                             window->order_count, window->requires_order};
    hr_window_request *requests = hr_builder_alloc(builder, count, sizeof *requests);
    const hr_expr **columns = hr_builder_alloc(builder, own + count, sizeof(const hr_expr *));
    if (!hr_builder_accepts(builder, columns) || (count && !hr_builder_accepts(builder, window->functions)))
        return NULL;
    if (!count)
        return order.is_required ? hr_plan_in_order(builder, input, keys, window->key_count, order.keys, order.count)
                                 : input;
    for (size_t i = 0; i < count; i++) {
        hr_window_function function =
            hr_checked_window_function(builder, &window->functions[i], order.keys, order.count);
        for (size_t k = 0; k < HR_WINDOW_INPUTS; k++)
            if (*hr_window_input(&function, k)) hr_plan_accepts(builder, input, *hr_window_input(&function, k));
        requests[i] = (hr_window_request){function, order};
    }
    for (size_t i = 0; i < own; i++) columns[i] = hr_expr_column(builder, input, i);
    const hr_plan *plan = hr_plan_with_windows(builder, input, keys, window->key_count, requests, count, columns + own);
    return hr_plan_project(builder, plan, columns, own + count);
}
