/* Applying an expression to every item of a list. The parts of it that read the item become the body of a loop, and the
 * rest become the loop's arguments. */
#include "plan/functions/lists.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PARTS = 512 };

typedef struct {
    const hr_expr *expr;
    const hr_expr *in_body; /* NULL for one that does not read the items, until it is made an argument */
    bool varies;
} part;

typedef struct {
    hr_builder *builder;
    part parts[MOST_PARTS];
    size_t part_count, arg_count;
    const hr_expr *args[2 * MOST_PARTS];
} mapper;

static const hr_expr *add_argument(mapper *map, const hr_expr *arg, hr_type type_in_body) {
    map->args[map->arg_count] = arg;
    return hr_expr_body_column(map->builder, type_in_body, map->arg_count++);
}

static const hr_expr *in_body(mapper *map, part *found) {
    if (!found->in_body) found->in_body = add_argument(map, found->expr, found->expr->type);
    return found->in_body;
}

static part *visit(mapper *map, const hr_expr *expr) {
    hr_builder *builder = map->builder;
    for (size_t i = 0; i < map->part_count; i++)
        if (map->parts[i].expr == expr) return &map->parts[i];
    if (map->part_count == MOST_PARTS)
        return hr_builder_fail(builder, HR_UNSUPPORTED, "so long an expression for a list's items");
    part *made = &map->parts[map->part_count++];
    *made = (part){expr};
    if (expr->kind == HR_EXPR_ACROSS) return made;
    part **inputs = (part **)hr_builder_alloc(builder, expr->arg_count + 1, sizeof(part *));
    const hr_expr **args = hr_builder_alloc(builder, expr->arg_count + 1, sizeof(const hr_expr *));
    if (!inputs || !args) return NULL;
    for (size_t i = 0; i < expr->arg_count; i++) {
        if (!(inputs[i] = visit(map, expr->args[i]))) return NULL;
        made->varies |= inputs[i]->varies;
    }
    if (!made->varies) return made;
    for (size_t i = 0; i < expr->arg_count; i++) args[i] = in_body(map, inputs[i]);
    made->in_body = hr_expr_with_args(builder, expr, args);
    return made->in_body ? made : NULL;
}

const hr_expr *hr_resolve_list_item(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    hr_function outside_a_map = {call->entry->name, HR_OP("null"), .adds_nulls = true};
    return hr_expr_apply(call->builder, &outside_a_map, call->args[1]->type, call->args, 1);
}

static const hr_expr *map_items(mapper *map, const hr_call *call) {
    size_t lists = call->count - 1;
    for (size_t i = 0; i < lists; i++) {
        const hr_expr *item = call->args[i + 1];
        if (item->kind != HR_EXPR_CALL || strcmp(item->function.name, "list_item") != 0) return hr_call_reject(call);
        map->parts[map->part_count++] = (part){item, add_argument(map, item->args[0], item->type), true};
    }
    part *result = visit(map, call->args[0]);
    const hr_expr *body = result ? in_body(map, result) : NULL;
    if (!body) return NULL;
    for (size_t i = 0; i < lists; i++)
        map->args[map->arg_count++] = hr_expr_literal(map->builder, call->args[i + 1]->type, NULL, 0);
    hr_function loop = {call->entry->name, HR_OP("written", (int64_t)lists), .body = body};
    loop.failure = body->may_fail ? HR_COMPUTE : HR_OK; /* so that it is a step; the body raises its own failures */
    return hr_expr_apply(map->builder, &loop, HR_TYPE(HR_BINARY), map->args, map->arg_count);
}

const hr_expr *hr_resolve_list_map(const hr_call *call) {
    mapper *map = calloc(1, sizeof *map);
    if (!map) return hr_builder_fail(call->builder, HR_NO_MEMORY, "out of host memory");
    map->builder = call->builder;
    const hr_expr *mapped = map_items(map, call);
    free(map);
    return mapped;
}
