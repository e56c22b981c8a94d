/* Functions of a value and a list of literals. A long list travels as one binary literal. */
#include "kernels/functions/lookup_abi.h"
#include "plan/functions/logic.h"

#include <stdlib.h>
#include <string.h>

/* Up to here, comparing with each literal is faster than a search. */
enum { MAX_INLINE_LITERALS = 8 };

static bool has_literals_of(const hr_call *call, hr_type type) {
    for (size_t i = 1; i < call->count; i++)
        if (call->args[i]->kind != HR_EXPR_LITERAL || !hr_type_equal(call->args[i]->type, type)) return false;
    return true;
}

static u64 float_key(const hr_expr *literal, bool for_search) {
    float narrow = 0;
    double value = 0;
    bool is_narrow = literal->type.id == HR_FLOAT32;
    memcpy(is_narrow ? (void *)&narrow : (void *)&value, literal->literal.bytes, literal->literal.size);
    if (is_narrow) value = narrow;
    if (for_search && value != value) return HR_NAN_KEY;
    u64 bits = 0;
    if (!for_search || value != 0) memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Text is copied to `list` at *end, which moves past it. */
static hr_list_entry make_entry(const hr_expr *literal, bool for_search, u8 *list, size_t *end) {
    hr_list_entry entry = {0};
    __int128 whole;
    if (hr_expr_as_whole(literal, &whole)) return (hr_list_entry){(u64)whole, (u64)((u128)whole >> 64)};
    if (hr_type_is_float(literal->type)) return (hr_list_entry){float_key(literal, for_search)};
    entry.size = (u32)literal->literal.size;
    entry.rest = *end;
    memcpy(&entry.key, literal->literal.bytes, entry.size < sizeof entry.key ? entry.size : sizeof entry.key);
    memcpy(list + *end, literal->literal.bytes, entry.size);
    *end += entry.size;
    return entry;
}

static int order_of(u64 a, u64 b) {
    return (a > b) - (a < b);
}

/* `text` is the list if it holds text, and otherwise NULL. */
static int compare_entries(const void *left, const void *right, void *text) {
    const hr_list_entry *a = left, *b = right;
    if (a->key != b->key) return order_of(a->key, b->key);
    if (!text) return order_of(a->rest, b->rest);
    int order = memcmp((u8 *)text + a->rest, (u8 *)text + b->rest, a->size < b->size ? a->size : b->size);
    return order ? order : order_of(a->size, b->size);
}

/* The call's literals in the layout of lookup_abi.h. A list for searching leaves out the nulls. */
static const hr_expr *make_list(const hr_call *call, bool for_search) {
    size_t end = sizeof(u64) + (call->count - 1) * sizeof(hr_list_entry), size = end;
    bool is_text = hr_type_is_text(call->args[call->count - 1]->type);
    for (size_t i = 1; is_text && i < call->count; i++) size += call->args[i]->literal.size;
    u8 *list = calloc(size, 1);
    if (!list) return hr_builder_fail(call->builder, HR_NO_MEMORY, "out of host memory");
    hr_list_entry *entries = (hr_list_entry *)(list + sizeof(u64));
    u64 count = 0;
    for (size_t i = 1; i < call->count; i++) {
        if (call->args[i]->literal.is_null) {
            if (!for_search) entries[count++].position = -1;
            continue;
        }
        entries[count] = make_entry(call->args[i], for_search, list, &end);
        entries[count++].position = (i32)(i - 1);
    }
    memcpy(list, &count, sizeof count);
    if (for_search) qsort_r(entries, count, sizeof *entries, compare_entries, is_text ? list : NULL);
    const hr_expr *literal = hr_expr_literal(call->builder, HR_TYPE(HR_BINARY), list, size);
    free(list);
    return literal;
}

/* `use` is dialect statements that read `position`. */
static const hr_expr *search(const hr_call *call, hr_function function, hr_type result, const char *use) {
    hr_type type = call->args[0]->type;
    const char *kind = hr_type_is_text(type) ? "text" : hr_type_is_float(type) ? "float" : "whole";
    function.code = hr_builder_format(call->builder, "i32 position = hr_list_find_%s($1, $0); %s", kind, use);
    const hr_expr *args[] = {call->args[0], make_list(call, true)};
    return hr_expr_apply(call->builder, &function, result, args, 2);
}

static const hr_expr *resolve_is_in(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (!has_literals_of(call, type)) return hr_call_reject(call);
    /* Its own name, because whoever reads an "is_in" takes the other arguments for its members. */
    if (call->count - 1 > MAX_INLINE_LITERALS)
        return search(call, (hr_function){.name = "is_in_list"}, HR_TYPE(HR_BOOLEAN), "$r = position >= 0;");
    const hr_expr *args[1 + MAX_INLINE_LITERALS] = {call->args[0]};
    hr_call inlined = {call->builder, call->entry, args, 1};
    const char *any = "false";
    bool is_text = hr_type_is_text(type);
    for (size_t i = 1; any && i < call->count; i++) {
        if (call->args[i]->literal.is_null) continue;
        const char *equal = is_text
                                ? hr_builder_format(call->builder, "hr_equals_member($0, head, $%zu)", inlined.count)
                                : hr_spell_equal(call->builder, type, 0, inlined.count);
        any = equal ? hr_builder_format(call->builder, "%s || %s", any, equal) : NULL;
        args[inlined.count++] = call->args[i];
    }
    const char *locals = is_text ? "u64 head = hr_str_word($0, 0); " : "";
    return any ? hr_call_code(&inlined, HR_TYPE(HR_BOOLEAN), "%s$r = %s;", locals, any) : NULL;
}

static const hr_expr *resolve_index_in(const hr_call *call) {
    if (!has_literals_of(call, call->args[0]->type)) return hr_call_reject(call);
    return search(call, (hr_function){.name = call->entry->name, .adds_nulls = true}, HR_TYPE(HR_INT32),
                  "$r = position; ?r = position >= 0;");
}

static const hr_expr *resolve_choose(const hr_call *call) {
    hr_type type = call->args[1]->type;
    if (call->args[0]->type.id != HR_INT32 || !has_literals_of(call, type)) return hr_call_reject(call);
    const char *value = hr_type_is_text(type) ? "hr_list_text($1, entry)"
                                              : hr_builder_format(call->builder, "(%s)%s", hr_type_spelling(type),
                                                                  hr_type_is_float(type) ? "hr_f64_of_bits(entry->key)"
                                                                                         : "hr_list_whole(entry)");
    if (!value) return NULL;
    const char *code = hr_builder_format(
        call->builder, "const hr_list_entry *entry = hr_list_at($1, $0); if (entry) $r = %s; else ?r = false;", value);
    const hr_expr *args[] = {call->args[0], make_list(call, false)};
    return hr_call_apply(&(hr_call){call->builder, call->entry, args, 2},
                         (hr_function){.code = code, .adds_nulls = true}, type);
}

static const hr_expr *resolve_step(const hr_call *call) {
    const hr_expr *steps = call->args[1];
    if (call->args[0]->type.id != HR_INT64 || steps->type.id != HR_BINARY || !hr_is_constant(steps))
        return hr_call_reject(call);
    if (steps->literal.size == 0 || steps->literal.size % (2 * sizeof(i64)) != 0)
        return hr_builder_fail(call->builder, HR_INVALID, "step takes one or more pairs of Int64");
    return hr_call_code(call, HR_TYPE(HR_INT64), "$r = hr_step_amount($1, $0);");
}

const hr_function_entry hr_lookup_functions[] = {
    {"is_in", 1, HR_ANY_COUNT, resolve_is_in},
    {"index_in", 1, HR_ANY_COUNT, resolve_index_in},
    {"choose", 2, HR_ANY_COUNT, resolve_choose},
    {"step", 2, 2, resolve_step},
    {0},
};
