/* A list travels as one binary literal, in the layout of lookup_abi.h. */
#include "plan/functions/lookup.h"

#include "base/numbers.h"
#include "kernels/functions/lookup_abi.h"
#include "plan/functions/functions.h"

#include <string.h>

static u64 float_key(hr_member member, bool for_search) {
    float narrow = 0;
    double value = 0;
    bool is_narrow = member.size == sizeof narrow;
    memcpy(is_narrow ? (void *)&narrow : (void *)&value, member.bytes, member.size);
    if (is_narrow) value = narrow;
    if (for_search && value != value) return HR_NAN_KEY;
    u64 bits = 0;
    if (!for_search || value != 0) memcpy(&bits, &value, sizeof bits);
    return bits;
}

static u64 text_key(hr_member text) {
    u64 hash = text.size;
    for (size_t at = 0; at < text.size; at += sizeof hash) {
        u64 word = 0;
        memcpy(&word, (const u8 *)text.bytes + at, text.size - at < sizeof word ? text.size - at : sizeof word);
        hash = HR_LIST_MIX(hash, word);
    }
    return hash;
}

/* Text is copied to `list` at *end, which moves past it. */
static hr_list_entry make_entry(hr_type type, hr_member member, bool for_search, u8 *list, size_t *end) {
    if (!member.bytes) return (hr_list_entry){.is_null = true};
    if (hr_type_is_float(type)) return (hr_list_entry){float_key(member, for_search)};
    if (!hr_type_is_text(type)) {
        u128 whole = (u128)hr_whole_at(type, member.bytes);
        return (hr_list_entry){(u64)whole, (u64)(whole >> 64)};
    }
    memcpy(list + *end, member.bytes, member.size);
    *end += member.size;
    return (hr_list_entry){text_key(member), *end - member.size, (u32)member.size};
}

static bool is_same_entry(const u8 *list, bool is_text, const hr_list_entry *a, const hr_list_entry *b) {
    if (a->key != b->key || a->size != b->size) return false;
    return is_text ? memcmp(list + a->rest, list + b->rest, a->size) == 0 : a->rest == b->rest;
}

/* Of members that are equal, the first is found. */
static void index_entries(hr_list_header *header, bool is_text) {
    hr_list_entry *entries = (hr_list_entry *)(header + 1);
    i32 *slots = (i32 *)(entries + header->count);
    size_t slot_count = (size_t)1 << header->slot_bits;
    memset(slots, -1, slot_count * sizeof *slots);
    for (u32 i = 0; i < header->count; i++) {
        if (entries[i].is_null) continue;
        size_t slot = HR_LIST_MIX(entries[i].key, 0) >> (64 - header->slot_bits);
        while (slots[slot] >= 0 && !is_same_entry((const u8 *)header, is_text, &entries[slots[slot]], &entries[i]))
            slot = (slot + 1) & (slot_count - 1);
        if (slots[slot] < 0) slots[slot] = (i32)i;
    }
}

static const hr_expr *make_list(hr_builder *builder, const hr_members *members, bool for_search) {
    bool is_text = hr_type_is_text(members->type);
    size_t slot_count = for_search ? hr_next_power_of_two(2 * members->count + 2) : 0, text_bytes = 0;
    size_t end = sizeof(hr_list_header) + members->count * sizeof(hr_list_entry) + slot_count * sizeof(i32);
    for (size_t i = 0; is_text && i < members->count; i++) text_bytes += members->items[i].size;
    u8 *list = hr_builder_alloc(builder, end + text_bytes, 1);
    const hr_expr *table =
        hr_expr_table(builder, list, end + text_bytes, text_bytes / (members->count + !members->count));
    if (!table) return NULL;
    hr_list_header *header = (hr_list_header *)list;
    *header = (hr_list_header){(u32)members->count, for_search ? (u32)__builtin_ctzll(slot_count) : 0};
    hr_list_entry *entries = (hr_list_entry *)(header + 1);
    for (size_t i = 0; i < members->count; i++)
        entries[i] = make_entry(members->type, members->items[i], for_search, list, &end);
    if (for_search) index_entries(header, is_text);
    return table;
}

static const hr_expr *search(hr_builder *builder, const hr_expr *input, const hr_members *members, hr_function function,
                             hr_type result) {
    function.fixed[0] = hr_shape_of(input->type);
    const hr_expr *args[] = {input, make_list(builder, members, true)};
    return hr_expr_apply(builder, &function, result, args, 2);
}

static const hr_expr *choose(hr_builder *builder, const hr_expr *position, const hr_members *members) {
    const hr_expr *args[] = {position, make_list(builder, members, false)};
    hr_function function = {"choose", HR_OP("list_member", hr_shape_of(members->type)), .adds_nulls = true};
    return hr_expr_apply(builder, &function, members->type, args, 2);
}

const hr_expr *hr_look_up(hr_builder *builder, const char *name, const hr_expr *input, const hr_members *members) {
    bool is_alike = hr_type_equal(input->type, members->type);
    if (strcmp(name, "choose") == 0 && input->type.id == HR_INT32) return choose(builder, input, members);
    if (strcmp(name, "is_in") == 0 && is_alike)
        return search(builder, input, members, (hr_function){"is_in", "is_in_list"}, HR_TYPE(HR_BOOLEAN));
    if (strcmp(name, "index_in") == 0 && is_alike)
        return search(builder, input, members, (hr_function){"index_in", "index_in_list", .adds_nulls = true},
                      HR_TYPE(HR_INT32));
    return hr_builder_fail(builder, HR_INVALID, "%s does not take %s and members of %s", name,
                           hr_type_name(input->type).text, hr_type_name(members->type).text);
}

static const hr_expr *resolve_lookup(const hr_call *call) {
    hr_member *items = hr_builder_alloc(call->builder, call->count, sizeof *items);
    if (!items) return NULL;
    hr_members members = {call->args[call->count - 1]->type, items, call->count - 1};
    for (size_t i = 0; i < members.count; i++) {
        const hr_expr *member = call->args[i + 1];
        if (member->kind != HR_EXPR_LITERAL || !hr_type_equal(member->type, members.type)) return hr_call_reject(call);
        if (!member->literal.is_null) items[i] = (hr_member){member->literal.bytes, member->literal.size};
    }
    return hr_look_up(call->builder, call->entry->name, call->args[0], &members);
}

static const hr_expr *resolve_step(const hr_call *call) {
    const hr_expr *steps = call->args[1];
    if (call->args[0]->type.id != HR_INT64 || steps->type.id != HR_BINARY || !hr_is_constant(steps))
        return hr_call_reject(call);
    if (steps->literal.size == 0 || steps->literal.size % (2 * sizeof(i64)) != 0)
        return hr_builder_fail(call->builder, HR_INVALID, "step takes one or more pairs of Int64");
    return HR_CALL_OP(call, HR_TYPE(HR_INT64), "step");
}

const hr_function_entry hr_lookup_functions[] = {
    {"is_in", 1, HR_ANY_COUNT, resolve_lookup},
    {"index_in", 1, HR_ANY_COUNT, resolve_lookup},
    {"choose", 2, HR_ANY_COUNT, resolve_lookup},
    {"step", 2, 2, resolve_step},
    {0},
};
