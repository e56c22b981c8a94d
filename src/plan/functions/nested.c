/* The functions of lists and structs that take one step for a row. One that reads a value which has just been made
 * reads what it is made from, so that it need never be stored. */
#include "plan/functions/nested.h"

#include "plan/functions/text.h"

hr_type hr_builder_nest(hr_builder *builder, hr_type_id id, const hr_type *children, size_t count) {
    hr_type type;
    hr_error err;
    hr_status status = hr_type_nested(id, children, count, &type, &err);
    if (status != HR_OK) hr_builder_fail(builder, status, "%s", err.message);
    return status == HR_OK ? type : HR_TYPE(id);
}

static const hr_expr *int64(hr_builder *builder, int64_t value) {
    return hr_expr_whole(builder, HR_TYPE(HR_INT64), value);
}

static const hr_expr *null_of(hr_builder *builder, hr_type type) {
    return hr_expr_literal(builder, type, NULL, 0);
}

/* A choice of nested values has a childless branch, and this is what lies under the others. */
static const hr_expr *unmasked(const hr_expr *expr) {
    while (expr->kind == HR_EXPR_IF) expr = expr->args[1 + hr_is_childless(expr->args[1])];
    return expr;
}

/* Skipping the rest of a value must not skip a failure. */
static bool is_just_made(const hr_expr *expr) {
    expr = unmasked(expr);
    return expr->kind == HR_EXPR_CALL && expr->function.application &&
           (!expr->may_fail || hr_is_computed_by_item(expr));
}

typedef const hr_expr *reader(hr_builder *builder, const hr_expr *nested, const void *data);

static const hr_expr *read_branches(hr_builder *builder, const hr_expr *nested, reader *read, const void *data) {
    if (!hr_builder_accepts(builder, nested)) return NULL;
    if (nested->kind != HR_EXPR_IF || !is_just_made(nested)) return read(builder, nested, data);
    return hr_expr_if(builder, nested->args[0], read_branches(builder, nested->args[1], read, data),
                      read_branches(builder, nested->args[2], read, data));
}

static const hr_expr *read_validity(hr_builder *builder, const hr_expr *value, const void *data) {
    (void)data;
    static const hr_function test = {"is_not_null", HR_OP("is_valid", true), HR_NULL_NEVER};
    if (!hr_is_childless(value) && !is_just_made(value))
        return hr_expr_apply(builder, &test, HR_TYPE(HR_BOOLEAN), &value, 1);
    return hr_expr_whole(builder, HR_TYPE(HR_BOOLEAN), !hr_is_childless(value) || !value->literal.is_null);
}

const hr_expr *hr_expr_is_given(hr_builder *builder, const hr_expr *value) {
    return read_branches(builder, value, read_validity, NULL);
}

static const hr_expr *child_at(hr_builder *builder, const hr_expr *nested, size_t child, const hr_expr *row) {
    hr_function load = {"child", HR_OP("load", (int64_t)child), .loads_child = true};
    return hr_expr_apply(builder, &load, hr_type_child(nested->type, child), (const hr_expr *[]){nested, row}, 2);
}

static const hr_expr *read_field(hr_builder *builder, const hr_expr *fields, const void *data) {
    static const hr_function find = {"struct_field", HR_OP("row_of_fields")};
    size_t index = *(const size_t *)data;
    if (hr_is_childless(fields)) return null_of(builder, hr_type_child(fields->type, index));
    if (is_just_made(fields) && fields->function.application == HR_MAKES_STRUCT) return fields->args[index];
    return child_at(builder, fields, index, hr_expr_apply(builder, &find, HR_TYPE(HR_UINT32), &fields, 1));
}

const hr_expr *hr_expr_field(hr_builder *builder, const hr_expr *fields, size_t index) {
    return read_branches(builder, fields, read_field, &index);
}

static const hr_expr *read_length(hr_builder *builder, const hr_expr *list, const void *data) {
    (void)data;
    if (hr_is_computed_by_item(list)) return HR_CALL_OF(builder, "greatest", list->args[0], int64(builder, 0));
    return hr_expr_apply(builder, &(hr_function){"list_len", HR_OP("list_len")}, HR_TYPE(HR_INT64), &list, 1);
}

static const hr_expr *read_item(hr_builder *builder, const hr_expr *list, const void *data) {
    static const hr_function find = {"list_get", HR_OP("row_of_item"), .adds_nulls = true},
                             count_from_start = {"list_get", HR_OP("index_among"), .adds_nulls = true};
    const hr_expr *index = data;
    if (hr_is_childless(list)) return null_of(builder, hr_type_child(list->type, 0));
    if (!hr_is_computed_by_item(list))
        return child_at(builder, list, 0,
                        hr_expr_apply(builder, &find, HR_TYPE(HR_UINT32), (const hr_expr *[]){list, index}, 2));
    const hr_expr *args[] = {index, read_length(builder, list, NULL)};
    index = hr_expr_apply(builder, &count_from_start, HR_TYPE(HR_INT64), args, 2);
    return hr_expr_only_if(builder, HR_CALL_OF(builder, "is_not_null", index), hr_computed_item(builder, list, index));
}

static const hr_expr *ordered_bytes(hr_builder *builder, const hr_expr *const *values, size_t count) {
    static const hr_function pack = {"key", HR_OP("ordered_bytes"), HR_NULL_NEVER};
    return hr_expr_apply(builder, &pack, HR_TYPE(HR_BINARY), values, count);
}

const hr_expr *hr_expr_key(hr_builder *builder, const hr_expr *value) {
    if (!value || !hr_type_is_nested(value->type)) return value;
    if (value->type.id == HR_LIST_TYPE) {
        const hr_expr *position = HR_CALL_OF(builder, "items_position", HR_CALL_OF(builder, "list_len", value));
        const hr_expr *item = hr_expr_key(builder, HR_CALL_OF(builder, "list_get", value, position));
        return HR_CALL_OF(builder, "items_concat", position, ordered_bytes(builder, &item, 1));
    }
    size_t count = hr_type_child_count(value->type);
    const hr_expr **fields = hr_builder_alloc(builder, count, sizeof(const hr_expr *));
    for (size_t i = 0; fields && i < count; i++) fields[i] = hr_expr_key(builder, hr_expr_field(builder, value, i));
    return hr_expr_only_if(builder, hr_expr_is_given(builder, value), ordered_bytes(builder, fields, count));
}

static const hr_expr *resolve_struct(const hr_call *call) {
    hr_type *types = hr_builder_alloc(call->builder, call->count, sizeof *types);
    if (!types) return NULL;
    for (size_t i = 0; i < call->count; i++) types[i] = call->args[i]->type;
    return hr_call_apply(call, (hr_function){HR_OP("null"), .application = HR_MAKES_STRUCT},
                         hr_builder_nest(call->builder, HR_STRUCT_TYPE, types, call->count));
}

static const hr_expr *resolve_field(const hr_call *call) {
    __int128 index;
    hr_type type = call->args[0]->type;
    if (type.id != HR_STRUCT_TYPE || !hr_expr_as_whole(call->args[1], &index)) return hr_call_reject(call);
    if (index < 0 || index >= (__int128)hr_type_child_count(type))
        return hr_builder_fail(call->builder, HR_INVALID, "a struct has no field %lld", (long long)index);
    return hr_expr_field(call->builder, call->args[0], (size_t)index);
}

static const hr_expr *resolve_length(const hr_call *call) {
    return hr_fits_signature(call) ? read_branches(call->builder, call->args[0], read_length, NULL) : NULL;
}

static const hr_expr *resolve_item(const hr_call *call) {
    return hr_fits_signature(call) ? read_branches(call->builder, call->args[0], read_item, call->args[1]) : NULL;
}

static const hr_expr *resolve_slice(const hr_call *call) {
    return hr_fits_signature(call) ? HR_CALL_OP(call, call->args[0]->type, "list_slice") : NULL;
}

static const hr_expr *position_among(hr_builder *builder, const hr_expr *spans) {
    static const hr_function count = {"span_count", HR_OP("span_count")};
    return HR_CALL_OF(builder, "items_position", hr_expr_apply(builder, &count, HR_TYPE(HR_INT64), &spans, 1));
}

const hr_expr *hr_starts_of_spans(hr_builder *builder, const hr_expr *spans) {
    static const hr_function start = {"start_of_span", HR_OP("start_of_span")};
    spans = hr_expr_stored(builder, spans);
    const hr_expr *args[] = {spans, position_among(builder, spans)};
    return HR_CALL_OF(builder, "items_list", args[1], hr_expr_apply(builder, &start, HR_TYPE(HR_INT64), args, 2));
}

static const hr_expr *resolve_swap_remove(const hr_call *call) {
    hr_builder *builder = call->builder;
    if (!hr_fits_signature(call)) return NULL;
    const hr_expr *position = HR_CALL_OF(builder, "items_position", HR_CALL_OF(builder, "list_len", call->args[1]));
    const hr_expr *number = hr_expr_cast(builder, HR_CALL_OF(builder, "list_get", call->args[1], position),
                                         HR_TYPE(HR_UINT32), HR_CAST_OR_NULL);
    const hr_expr *args[] = {call->args[0],
                             HR_CALL_OF(builder, "items_concat", position, ordered_bytes(builder, &number, 1))};
    return hr_starts_of_spans(
        builder, HR_CALL_OP(&((hr_call){builder, call->entry, args, 2}), HR_TYPE(HR_BINARY), "swap_remove"));
}

const hr_expr *hr_list_of_spans(hr_builder *builder, const hr_expr *text, const hr_expr *spans) {
    static const hr_function cut = {"text_of_span", HR_OP("text_of_span"), .adds_nulls = true};
    spans = hr_expr_stored(builder, spans);
    const hr_expr *position = position_among(builder, spans);
    const hr_expr *part =
        hr_expr_apply(builder, &cut, hr_expr_type(text), (const hr_expr *[]){text, spans, position}, 3);
    return HR_CALL_OF(builder, "items_list", position, part);
}

static const hr_expr *resolve_split(const hr_call *call) {
    return hr_list_of_spans(call->builder, call->args[0], hr_resolve_signed(call));
}

static const hr_expr *resolve_regex_parts(const hr_call *call) {
    return hr_list_of_spans(call->builder, call->args[0], hr_resolve_regex_spans(call));
}

const hr_function_entry hr_nested_functions[] = {
    {"struct", 1, HR_ANY_COUNT, resolve_struct, .takes_nested = true},
    {"struct_field", 2, 2, resolve_field, .takes_nested = true},
    {"list_len", 1, 1, resolve_length, "[:i", .takes_nested = true},
    {"list_get", 2, 2, resolve_item, "[i:*", .takes_nested = true},
    {"list_slice", 3, 3, resolve_slice, "[iu:*", .takes_nested = true},
    {"swap_remove", 2, 2, resolve_swap_remove, "i[:*", .takes_nested = true},
    {"split", 4, 4, resolve_split, "ssub:y split"},
    {"regex_split", 3, 3, resolve_regex_parts, "slb:y regex_split"},
    {"regex_extract_all", 2, 2, resolve_regex_parts, "sl:y regex_extract_all"},
    {NULL}};
