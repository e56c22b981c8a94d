#include "plan/expr.h"

#include "kernels/column_abi.h"
#include "plan/functions/nested.h"
#include "plan/id_map.h"

#include <string.h>

hr_expr *hr_expr_new(hr_builder *builder, hr_expr_kind kind, hr_type type, const hr_expr *const *args, size_t count) {
    if (!hr_builder_accepts(builder, builder)) return NULL;
    if (!hr_type_is_valid(type)) return hr_builder_fail(builder, HR_INVALID, "an expression's type is not valid");
    hr_expr *expr = hr_builder_alloc(builder, 1, sizeof *expr);
    const hr_expr **own_args = hr_builder_copy(builder, args, count, sizeof(const hr_expr *));
    if (!expr || !own_args) return NULL;
    *expr = (hr_expr){.kind = kind, .type = type, .id = builder->expr_count++, .depth = 1};
    expr->args = own_args;
    expr->arg_count = count;
    for (size_t i = 0; i < count; i++) {
        if (!hr_builder_accepts(builder, args[i])) return NULL;
        if (args[i]->depth >= expr->depth) expr->depth = args[i]->depth + 1;
        if (args[i]->level > expr->level) expr->level = args[i]->level;
        expr->may_fail |= args[i]->may_fail;
        expr->has_application |= args[i]->has_application;
    }
    if (expr->depth > HR_MOST_DEPTH)
        return hr_builder_fail(builder, HR_UNSUPPORTED, "an expression nested more than %d deep", HR_MOST_DEPTH);
    return expr;
}

const hr_expr *hr_expr_column(hr_builder *builder, const hr_plan *input, size_t index) {
    if (!hr_builder_accepts(builder, input)) return NULL;
    if (index >= input->column_count)
        return hr_builder_fail(builder, HR_INVALID, "there is no column %zu among %zu", index, input->column_count);
    return hr_expr_body_column(builder, input->types[index], index);
}

const hr_expr *hr_expr_with_args(hr_builder *builder, const hr_expr *expr, const hr_expr *const *args) {
    hr_expr *copy = hr_expr_new(builder, expr->kind, expr->type, args, expr->arg_count);
    if (!copy || expr->kind != HR_EXPR_CALL) return copy;
    copy->function = expr->function;
    copy->may_fail |= expr->function.failure != HR_OK;
    copy->has_application |= expr->function.application != HR_NOT_APPLIED;
    return copy;
}

const hr_expr *hr_expr_rewrite(hr_builder *builder, const hr_expr *expr, hr_id_map *done,
                               const hr_expr *(*replace)(const hr_expr *part, void *data), void *data) {
    if (!hr_builder_accepts(builder, expr)) return NULL;
    const hr_expr *result = hr_id_map_get(done, hr_expr_identity(expr));
    if (!result) result = replace(expr, data);
    if (!result && expr->arg_count == 0) return expr;
    if (!result) {
        const hr_expr **args = hr_builder_alloc(builder, expr->arg_count, sizeof(const hr_expr *));
        for (size_t i = 0; args && i < expr->arg_count; i++)
            args[i] = hr_expr_rewrite(builder, expr->args[i], done, replace, data);
        result = hr_expr_with_args(builder, expr, args);
    }
    hr_id_map_put(builder, done, hr_expr_identity(expr), result);
    return result;
}

const hr_expr *hr_expr_body_column(hr_builder *builder, hr_type type, size_t index) {
    hr_expr *expr = hr_expr_new(builder, HR_EXPR_COLUMN, type, NULL, 0);
    if (expr) expr->column = index;
    return expr;
}

static bool fits_precision(const void *unscaled, int precision) {
    __int128 value, limit = 1;
    memcpy(&value, unscaled, sizeof value);
    while (precision-- > 0) limit *= 10;
    return value > -limit && value < limit;
}

static bool has_room_for(hr_builder *builder, size_t literal_bytes) {
    return literal_bytes <= INT32_MAX / 2 || hr_builder_fail(builder, HR_UNSUPPORTED, "a literal of 1 GiB or more");
}

const hr_expr *hr_expr_table(hr_builder *builder, const void *bytes, size_t size, size_t row_bytes) {
    if (!hr_builder_accepts(builder, bytes) || !has_room_for(builder, size)) return NULL;
    hr_expr *expr = hr_expr_new(builder, HR_EXPR_LITERAL, HR_TYPE(HR_BINARY), NULL, 0);
    if (!expr) return NULL;
    expr->literal.size = size;
    expr->literal.bytes = bytes;
    expr->literal.row_bytes = row_bytes;
    return expr;
}

const hr_expr *hr_expr_literal(hr_builder *builder, hr_type type, const void *value, size_t size) {
    hr_expr *expr = hr_expr_new(builder, HR_EXPR_LITERAL, type, NULL, 0);
    if (!expr) return NULL;
    if (hr_type_is_nested(type) && value) {
        static const hr_range empty;
        if (type.id != HR_LIST_TYPE || size)
            return hr_builder_fail(builder, HR_INVALID, "a nested literal is null, or an empty list");
        value = &empty;
        size = sizeof empty;
    }
    size_t stored = value ? size : 0;
    if (!hr_type_is_text(type)) {
        stored = (size_t)hr_type_width(type);
        size_t expected = type.id == HR_DECIMAL ? sizeof(__int128) : stored;
        if (value && size != expected)
            return hr_builder_fail(builder, HR_INVALID, "a %s literal takes %zu bytes, not %zu",
                                   hr_type_name(type).text, expected, size);
        if (value && type.id == HR_DECIMAL && !fits_precision(value, type.precision))
            return hr_builder_fail(builder, HR_INVALID, "a literal does not fit %s", hr_type_name(type).text);
    } else if (!has_room_for(builder, stored)) {
        return NULL;
    }
    unsigned char *bytes = hr_builder_alloc(builder, stored + 1, 1);
    if (!bytes) return NULL;
    if (value) memcpy(bytes, value, stored);
    if (type.id == HR_BOOLEAN) bytes[0] = bytes[0] != 0;
    expr->literal.is_null = !value;
    expr->literal.size = expr->literal.row_bytes = stored;
    expr->literal.bytes = bytes;
    return expr;
}

const hr_expr *hr_expr_whole(hr_builder *builder, hr_type type, __int128 value) {
    return hr_expr_literal(builder, type, &value, type.id == HR_DECIMAL ? sizeof value : (size_t)hr_type_width(type));
}

bool hr_expr_as_whole(const hr_expr *expr, __int128 *value) {
    if (expr->kind != HR_EXPR_LITERAL || expr->literal.is_null) return false;
    if (hr_type_is_indirect(expr->type) || hr_type_is_float(expr->type)) return false;
    *value = hr_whole_at(expr->type, expr->literal.bytes);
    return true;
}

const hr_expr *hr_expr_apply(hr_builder *builder, const hr_function *function, hr_type result,
                             const hr_expr *const *args, size_t count) {
    if (!hr_builder_accepts(builder, function->operation)) return NULL;
    hr_expr *expr = hr_expr_new(builder, HR_EXPR_CALL, result, args, count);
    if (!expr) return NULL;
    expr->function = *function;
    expr->may_fail |= function->failure != HR_OK;
    expr->has_application |= function->application != HR_NOT_APPLIED;
    builder->may_decline |= function->failure == HR_UNSUPPORTED;
    if (function->failure != HR_CONVERSION || !builder->subject) return expr;
    expr->function.failure_message =
        hr_builder_format(builder, "%s in column '%s'", function->failure_message, builder->subject);
    if (!expr->function.failure_message) return NULL;
    return expr;
}

const hr_expr *hr_expr_if(hr_builder *builder, const hr_expr *condition, const hr_expr *then,
                          const hr_expr *otherwise) {
    if (!hr_builder_accepts(builder, condition) || !hr_builder_accepts(builder, then) ||
        !hr_builder_accepts(builder, otherwise))
        return NULL;
    if (condition->type.id != HR_BOOLEAN)
        return hr_builder_fail(builder, HR_INVALID, "a condition is %s, not Boolean",
                               hr_type_name(condition->type).text);
    if (!hr_type_equal(then->type, otherwise->type))
        return hr_builder_fail(builder, HR_INVALID, "one branch is %s and the other %s", hr_type_name(then->type).text,
                               hr_type_name(otherwise->type).text);
    if (hr_type_is_nested(then->type) && !hr_is_childless(then) && !hr_is_childless(otherwise)) {
        const hr_expr *null = hr_expr_literal(builder, then->type, NULL, 0);
        const hr_expr *taken[] = {hr_expr_if(builder, condition, then, null),
                                  hr_expr_if(builder, condition, null, otherwise)};
        return hr_coalesce_nested(builder, taken, 2);
    }
    return hr_expr_new(builder, HR_EXPR_IF, then->type, (const hr_expr *[]){condition, then, otherwise}, 3);
}

const hr_expr *hr_expr_only_if(hr_builder *builder, const hr_expr *condition, const hr_expr *value) {
    if (!hr_builder_accepts(builder, value)) return NULL;
    return hr_expr_if(builder, condition, value, hr_expr_literal(builder, value->type, NULL, 0));
}

hr_type hr_expr_type(const hr_expr *expr) {
    return expr ? expr->type : (hr_type){0};
}

bool hr_expr_is_row_wise(const hr_expr *expr) {
    return !expr || expr->level == 0;
}

/* The marks keep a walk linear when subexpressions are shared. */
static bool visit_parts(const hr_expr *expr, hr_expr_walk *walk, hr_expr_visitor visit, void *data) {
    if (expr->kind == HR_EXPR_COLUMN) return visit(expr, data);
    if (walk->marks[expr->id] == walk->round) return true;
    walk->marks[expr->id] = walk->round;
    for (size_t i = 0; i < expr->arg_count; i++)
        if (!visit_parts(expr->args[i], walk, visit, data)) return false;
    return visit(expr, data);
}

bool hr_expr_each_part(hr_expr_walk *walk, hr_arena *arena, const hr_expr *expr, hr_expr_visitor visit, void *data) {
    if (expr->id >= walk->capacity) {
        size_t capacity = 2 * (size_t)expr->id + 64;
        uint32_t *marks = HR_NEW(arena, uint32_t, capacity);
        if (!marks) return false;
        *walk = (hr_expr_walk){.marks = marks, .capacity = capacity};
    }
    walk->round++;
    return visit_parts(expr, walk, visit, data);
}

typedef struct {
    hr_expr_visitor visit;
    void *data;
} column_visitor;

static bool visit_if_column(const hr_expr *part, void *data) {
    const column_visitor *visitor = data;
    return part->kind != HR_EXPR_COLUMN || visitor->visit(part, visitor->data);
}

bool hr_expr_each_column(hr_expr_walk *walk, hr_arena *arena, const hr_expr *expr, hr_expr_visitor visit, void *data) {
    return hr_expr_each_part(walk, arena, expr, visit_if_column, &(column_visitor){visit, data});
}
