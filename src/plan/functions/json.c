/* Reading JSON. A document is checked once. Its values are then parts of its text, which are converted last. */
#include "plan/functions/nested.h"
#include "plan/functions/text.h"

#include <stdlib.h>
#include <string.h>

static const hr_expr *text_literal(hr_builder *builder, const char *text, size_t size) {
    return hr_expr_literal(builder, HR_TYPE(HR_STRING), text, size);
}

static const hr_expr *checked(const hr_call *call, bool refuses_disputed) {
    hr_function check = {call->entry->name, HR_OP("json_check", refuses_disputed), .adds_nulls = true,
                         .failure = HR_UNSUPPORTED,
                         .failure_message = "JSON on which parsers differ, such as an empty text, is not supported"};
    static const hr_function cut = {"json_value", HR_OP("json_value")};
    if (!hr_fits_signature(call)) return NULL;
    const hr_expr *range = hr_expr_apply(call->builder, &check, HR_TYPE(HR_UINT64), call->args, 1);
    const hr_expr *args[] = {call->args[0], hr_expr_stored(call->builder, range)};
    return hr_expr_apply(call->builder, &cut, HR_TYPE(HR_STRING), args, 2);
}

static const hr_expr *resolve_document(const hr_call *call) {
    static const char message[] = "error deserializing JSON: a text is malformed";
    hr_builder *builder = call->builder;
    const hr_expr *value = checked(call, false);
    const hr_expr *is_sound =
        HR_CALL_OF(builder, "eq", HR_CALL_OF(builder, "is_null", value), HR_CALL_OF(builder, "is_null", call->args[0]));
    return HR_CALL_OF(builder, "require", value, is_sound, text_literal(builder, message, sizeof message - 1));
}

/* `firsts` has the first characters of the kinds of value that may come, with 0 for any number. */
static const hr_expr *expecting(const hr_call *call, const char *firsts, const char *kind) {
    hr_builder *builder = call->builder;
    hr_function expect = {call->entry->name, HR_OP("json_expect"), .adds_nulls = true, .failure = HR_COMPUTE,
                          .quoted = 1};
    expect.failure_message = hr_builder_format(builder, "error deserializing JSON: a value is not %s", kind);
    const hr_expr *args[] = {call->args[0], text_literal(builder, firsts, strlen(firsts))};
    return hr_expr_apply(builder, &expect, HR_TYPE(HR_STRING), args, 2);
}

static const hr_expr *resolve_expect(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    const hr_expr *firsts = call->args[1];
    const char *text =
        hr_builder_format(call->builder, "%.*s", (int)firsts->literal.size, (const char *)firsts->literal.bytes);
    return text ? expecting(call, text, "of the kind that is wanted") : NULL;
}

static const hr_expr *resolve_scalar(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    hr_builder *builder = call->builder;
    hr_type type = call->args[1]->type;
    if (type.id == HR_BOOLEAN)
        return HR_CALL_OF(builder, "starts_with", expecting(call, "tf", "a Boolean"), text_literal(builder, "t", 1));
    hr_function convert = {HR_OP("json_to_text")};
    if (hr_type_is_float(type))
        convert = (hr_function){HR_OP("json_to_float", type.id == HR_FLOAT32)};
    else if (hr_type_is_integer(type))
        convert = (hr_function){HR_OP("json_to_integer", hr_shape_of(type)), .adds_nulls = true};
    else if (type.id != HR_STRING)
        return hr_call_reject(call);
    convert.name = call->entry->name;
    const hr_expr *value =
        type.id == HR_STRING ? expecting(call, "\"0tf", "a scalar") : expecting(call, "0tf", "a number");
    return hr_expr_apply(builder, &convert, type, (const hr_expr *[]){value, hr_powers_of_ten(builder)}, 2);
}

static const hr_expr *resolve_items(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    const hr_expr *value = expecting(call, "[\"0tf", "a list");
    hr_function find = hr_signed_function(call);
    return hr_list_of_spans(call->builder, value, hr_expr_apply(call->builder, &find, HR_TYPE(HR_BINARY), &value, 1));
}

static const hr_expr *table_of_names(hr_builder *builder, const hr_expr *const *names, size_t count) {
    size_t size = (count + 1) * sizeof(uint32_t);
    for (size_t i = 0; i < count; i++) size += names[i]->literal.size;
    uint32_t *bounds = hr_builder_alloc(builder, 1, size);
    if (!bounds) return NULL;
    bounds[0] = (uint32_t)((count + 1) * sizeof *bounds);
    for (size_t i = 0; i < count; i++) {
        if (names[i]->literal.size) memcpy((char *)bounds + bounds[i], names[i]->literal.bytes, names[i]->literal.size);
        bounds[i + 1] = bounds[i] + (uint32_t)names[i]->literal.size;
    }
    return hr_expr_table(builder, bounds, size, count * 2 * sizeof *bounds);
}

static const hr_expr *resolve_members(const hr_call *call) {
    hr_builder *builder = call->builder;
    if (!hr_fits_signature(call)) return NULL;
    const hr_expr *args[] = {expecting(call, "{", "an object"),
                             table_of_names(builder, call->args + 1, call->count - 1)};
    hr_function find = hr_signed_function(call);
    find.parts = call->count - 1;
    return hr_expr_stored(builder, hr_expr_apply(builder, &find, HR_TYPE(HR_BINARY), args, 2));
}

/* Applies the step of a path that starts at *at, and moves that past it. Null if it is not a name or an index. */
static const hr_expr *take_step(hr_builder *builder, const hr_expr *value, const char **at) {
    static const hr_function member = {"json_path_match", HR_OP("json_member"), .adds_nulls = true},
                             item = {"json_path_match", HR_OP("json_item"), .adds_nulls = true};
    const char *step = *at, *name = step + 1;
    size_t size = 0;
    if (step[0] == '.') {
        while (name[size] && !strchr("$*.[]()@,?:=!<>&|'\"\\ \t\n\v\f\r", name[size])) size++;
        *at = name + size;
    } else if (step[0] == '[' && (step[1] == '\'' || step[1] == '"')) {
        size = strcspn(++name, "'\"\\");
        if (name[size] != step[1] || name[size + 1] != ']') return NULL;
        *at = name + size + 2;
    } else if (step[0] == '[') {
        size_t sign = step[1] == '-', digits = strspn(name + sign, "0123456789");
        if (digits == 0 || digits > 9 || name[sign + digits] != ']') return NULL;
        *at = name + sign + digits + 1;
        const hr_expr *args[] = {value, hr_expr_whole(builder, HR_TYPE(HR_INT64), strtol(name, NULL, 10))};
        return hr_expr_apply(builder, &item, HR_TYPE(HR_STRING), args, 2);
    }
    const hr_expr *args[] = {value, text_literal(builder, name, size)};
    return size ? hr_expr_apply(builder, &member, HR_TYPE(HR_STRING), args, 2) : NULL;
}

static const hr_expr *resolve_path_match(const hr_call *call) {
    hr_builder *builder = call->builder;
    const hr_expr *value = checked(call, true);
    if (!value) return NULL;
    size_t size = call->args[1]->literal.size;
    const char *path = hr_builder_format(builder, "%.*s", (int)size, (const char *)call->args[1]->literal.bytes);
    if (!path || strlen(path) != size || path[0] != '$') value = NULL;
    for (const char *at = value ? path + 1 : ""; value && *at;) value = take_step(builder, value, &at);
    if (!value) return hr_builder_fail(builder, HR_UNSUPPORTED, "a JSON path of more than names and indexes");
    hr_function text = hr_signed_function(call);
    text.failure = HR_UNSUPPORTED;
    text.failure_message = "a JSON path that matches repeated keys, or floats that Polars rounds, is not supported";
    return hr_expr_apply(builder, &text, HR_TYPE(HR_STRING), (const hr_expr *[]){value, hr_powers_of_ten(builder)}, 2);
}

const hr_function_entry hr_json_functions[] = {
    {"json_document", 1, 1, resolve_document, "s:s"},
    {"json_scalar", 2, 2, resolve_scalar, "s*:*"},
    {"json_items", 1, 1, resolve_items, "s:y json_items"},
    {"json_members", 2, HR_ANY_COUNT, resolve_members, "sl:y json_members"},
    {"json_expect", 2, 2, resolve_expect, "sl:s"},
    {"json_path_match", 2, 2, resolve_path_match, "sl:s? json_text", false},
    {"json_path_match_short_floats", 2, 2, resolve_path_match, "sl:s? json_text", true},
    {"json_quote", 1, 1, hr_resolve_signed, "s:s json_quote"},
    {NULL}};
