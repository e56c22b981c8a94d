/* Applying an expression to every item of a list. The parts of it that read the item are written out inside a loop, and
 * the rest become the arguments of one function. */
#include "plan/functions/lists.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PARTS = 512 };

/* How the loop spells an expression. Both are NULL for one that does not read the items, until it is made an argument.
 */
typedef struct {
    const hr_expr *expr;
    const char *value, *valid;
    bool varies, may_fail; /* within the loop */
} part;

typedef struct {
    hr_builder *builder;
    uint32_t level; /* keeps its names apart from those of a loop inside it */
    part parts[MOST_PARTS];
    size_t part_count, arg_count;
    const hr_expr *args[MOST_PARTS];
    hr_writer body;
    const hr_function *failing;
} mapper;

static part *spelled(mapper *map, part *found) {
    if (!found->value) {
        found->value = hr_builder_format(map->builder, "$%zu", map->arg_count);
        found->valid = hr_builder_format(map->builder, "?%zu", map->arg_count);
        map->args[map->arg_count++] = found->expr;
    }
    return found->value && found->valid ? found : NULL;
}

static part *declare(mapper *map, part *made) {
    size_t number = (size_t)(made - map->parts);
    made->varies = true;
    made->value = hr_builder_format(map->builder, "m%u_%zu", map->level, number);
    made->valid = hr_builder_format(map->builder, "n%u_%zu", map->level, number);
    if (!made->value || !made->valid) return NULL;
    hr_write(&map->body, " %s %s = %s; bool %s = true", hr_type_spelling(made->expr->type), made->value,
             hr_type_is_text(made->expr->type) ? "hr_str(0, 0)" : "0", made->valid);
    return made;
}

static void write_call(mapper *map, const part *made, part *const *args) {
    const hr_function *function = &made->expr->function;
    for (size_t i = 0; function->nulls == HR_NULL_IF_ANY && i < made->expr->arg_count; i++)
        hr_write(&map->body, " && %s", args[i]->valid);
    hr_write(&map->body, "; if (%s) { ", made->valid);
    for (const char *code = function->code; *code;) {
        bool is_placeholder = strchr("$?", code[0]) && (code[1] == 'r' || isdigit((unsigned char)code[1]));
        if (!is_placeholder) {
            hr_write_bytes(&map->body, code++, 1);
            continue;
        }
        char *end = (char *)code + 2;
        const part *named = code[1] == 'r' ? made : args[strtoul(code + 1, &end, 10)];
        hr_write(&map->body, "%s", code[0] == '$' ? named->value : named->valid);
        code = end;
    }
    hr_write(&map->body, " }");
}

/* The loop is one function with one failure, and computes both branches of a choice. Where that could fail wrongly, or
 * with the wrong status, it declines. */
static void note_failure(mapper *map, part *made, part *const *args) {
    static const hr_function unsure = {.failure = HR_UNSUPPORTED,
                                       .failure_message = "this failure among a list's items is not supported"};
    const hr_expr *expr = made->expr;
    for (size_t i = 0; i < expr->arg_count; i++) made->may_fail |= args[i]->may_fail;
    for (size_t i = 1; expr->kind == HR_EXPR_IF && i < 3; i++)
        if (args[i]->may_fail) map->failing = &unsure;
    if (expr->kind == HR_EXPR_CALL && expr->function.failure != HR_OK) {
        map->failing = !map->failing || map->failing->failure == expr->function.failure ? &expr->function : &unsure;
        made->may_fail = true;
    }
}

static part *visit(mapper *map, const hr_expr *expr) {
    for (size_t i = 0; i < map->part_count; i++)
        if (map->parts[i].expr == expr) return &map->parts[i];
    if (map->part_count == MOST_PARTS)
        return hr_builder_fail(map->builder, HR_UNSUPPORTED, "so long an expression for a list's items");
    part *made = &map->parts[map->part_count++];
    *made = (part){expr};
    part **args = (part **)hr_builder_alloc(map->builder, expr->arg_count + 1, sizeof(part *));
    bool varies = false;
    for (size_t i = 0; i < expr->arg_count; i++) {
        if (!args || !(args[i] = visit(map, expr->args[i]))) return NULL;
        varies |= args[i]->varies;
    }
    if (!varies) return made;
    for (size_t i = 0; i < expr->arg_count; i++)
        if (!spelled(map, args[i])) return NULL;
    note_failure(map, made, args);
    if (!declare(map, made)) return NULL;
    if (expr->kind == HR_EXPR_CALL) {
        write_call(map, made, args);
        return made;
    }
    for (size_t i = 1; i < 3; i++) {
        if (i == 1) hr_write(&map->body, "; if (%s && %s)", args[0]->valid, args[0]->value);
        hr_write(&map->body, "%s { %s = %s; %s = %s; }", i == 1 ? "" : " else", made->value, args[i]->value,
                 made->valid, args[i]->valid);
    }
    return made;
}

const hr_expr *hr_resolve_list_item(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    hr_function outside_a_map = hr_text_function(call->entry->name, "?r = false;");
    return hr_expr_apply(call->builder, &outside_a_map, call->args[1]->type, call->args, 1);
}

/* Writes the start of the loop, and gives the body its items. */
static bool open_loop(mapper *map, const hr_call *call, hr_writer *code) {
    hr_write(code, "?r = ?0");
    for (size_t i = 1; i + 1 < call->count; i++) hr_write(code, " && ?%zu", i);
    hr_write(code, "; if (?r) { " HR_START_PACKING);
    for (size_t i = 0; i + 1 < call->count; i++) {
        const hr_expr *item = call->args[i + 1];
        if (item->kind != HR_EXPR_CALL || strcmp(item->function.name, "list_item") != 0) return hr_call_reject(call);
        part *list = spelled(map, &(part){item->args[0]}), *made = &map->parts[map->part_count++];
        *made = (part){item};
        if (!list || !declare(map, made)) return false;
        hr_write(code, " hr_items w%u_%zu = %s;", map->level, i, hr_walk_code(map->builder, list->value, item->type));
        hr_write(&map->body, " && w%u_%zu.valid; %s = %s(w%u_%zu);", map->level, i, made->value,
                 hr_item_reader(item->type), map->level, i);
    }
    for (size_t i = 0; i + 1 < call->count; i++)
        hr_write(code, "%s hr_next_item(&w%u_%zu)", i ? " &&" : " while (", map->level, i);
    hr_write(code, ") {");
    return true;
}

const hr_expr *hr_resolve_list_map(const hr_call *call) {
    mapper *map = calloc(1, sizeof *map);
    if (!map) return hr_builder_fail(call->builder, HR_NO_MEMORY, "out of host memory");
    map->builder = call->builder;
    for (size_t i = 0; i < call->count; i++)
        if (call->args[i]->depth > map->level) map->level = call->args[i]->depth;
    hr_writer code = {0};
    part *result = open_loop(map, call, &code) ? visit(map, call->args[0]) : NULL;
    const hr_expr *mapped = NULL;
    if (result && spelled(map, result)) {
        hr_write(&code, "%s", hr_writer_text(&map->body));
        hr_write_packing(&code, result->expr->type, result->valid, result->value);
        hr_write(&code, " }" HR_END_PACKING " }");
        code.failed |= map->body.failed;
        hr_function function = hr_list_function(call, &code);
        function.nulls = HR_NULL_BY_CODE;
        function.failure = map->failing ? map->failing->failure : HR_OK;
        function.failure_message = map->failing ? map->failing->failure_message : NULL;
        mapped = hr_expr_apply(call->builder, &function, HR_TYPE(HR_BINARY), map->args, map->arg_count);
    }
    hr_writer_free(&code);
    hr_writer_free(&map->body);
    free(map);
    return mapped;
}
