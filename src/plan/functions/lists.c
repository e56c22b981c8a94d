/* Functions of packed lists and structs. A sample is an argument that only gives the items' type. */
#include "plan/functions/lists.h"

#include <string.h>

enum { MOST_ARGUMENTS = 4 };

static int item_width(hr_type type) {
    return hr_type_is_text(type) ? 0 : hr_type_width(type);
}

const char *hr_walk_code(hr_builder *builder, const char *list, hr_type type) {
    const char *kind = hr_type_is_text(type)       ? "TEXT"
                       : hr_type_is_float(type)    ? "FLOAT"
                       : hr_type_is_unsigned(type) ? "UNSIGNED"
                                                   : "SIGNED";
    const char *code = hr_builder_format(builder, "hr_items_of(%s, %d, HR_ITEMS_%s)", list, item_width(type), kind);
    return code ? code : "";
}

const char *hr_item_reader(hr_type type) {
    return hr_type_is_text(type) ? "hr_item_text" : hr_type_is_float(type) ? "hr_item_number" : "hr_item_whole";
}

void hr_write_packing(hr_writer *code, hr_type type, const char *valid, const char *value) {
    if (hr_type_is_text(type))
        hr_write(code, " hr_put_text_item(&out, %s, %s);", valid, value);
    else if (hr_type_is_float(type))
        hr_write(code, " hr_put_float_item(&out, %s, (%s)%s, %d);", valid, hr_type_spelling(type), value,
                 item_width(type));
    else
        hr_write(code, " hr_put_item(&out, %s, (u128)%s, %d);", valid, value, item_width(type));
}

hr_function hr_list_function(const hr_call *call, hr_writer *code) {
    const char *text = code->failed ? hr_builder_fail(call->builder, HR_NO_MEMORY, "out of host memory")
                                    : hr_builder_format(call->builder, "%s", hr_writer_text(code));
    hr_writer_free(code);
    return hr_text_function(call->entry->name, text);
}

static const hr_expr *resolve_pack(const hr_call *call) {
    hr_writer code = {0};
    hr_write(&code, HR_START_PACKING);
    for (size_t i = 0; i < call->count; i++) {
        const char *valid = hr_builder_format(call->builder, "?%zu", i),
                   *value = hr_builder_format(call->builder, "$%zu", i);
        if (valid && value) hr_write_packing(&code, call->args[i]->type, valid, value);
    }
    hr_write(&code, HR_END_PACKING);
    hr_function function = hr_list_function(call, &code);
    function.nulls = HR_NULL_NEVER;
    return hr_call_apply(call, function, HR_TYPE(HR_BINARY));
}

static const hr_expr *resolve_field(const hr_call *call) {
    if (call->args[0]->type.id != HR_BINARY) return hr_call_reject(call);
    hr_type type = call->args[call->count - 1]->type;
    hr_writer code = {0};
    hr_write(&code, "hr_items items = %s;", hr_walk_code(call->builder, "$0", type));
    for (size_t i = 1; i + 1 < call->count; i++)
        hr_write(&code, " items.width = %d; hr_next_item(&items);", item_width(call->args[i]->type));
    hr_write(&code, " items.width = %d; ?r = hr_next_item(&items) && items.valid; $r = %s(items);", item_width(type),
             hr_item_reader(type));
    hr_function function = hr_list_function(call, &code);
    return hr_expr_apply(call->builder, &function, type, call->args, 1);
}

/* The sample is the second argument, and is not passed on. The code has the walk `items`, and `VALUE` in it stands for
 * the current item. A result of any type has the sample's. */
static const hr_expr *resolve_walk(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    hr_type type = call->args[1]->type;
    const char *rest = hr_after_signature(call), *value = strstr(rest, "VALUE");
    hr_writer code = {0};
    hr_write(&code, "hr_items items = %s; ", hr_walk_code(call->builder, "$0", type));
    if (value) {
        hr_write(&code, "%.*s%s(items)", (int)(value - rest), rest, hr_item_reader(type));
        rest = value + strlen("VALUE");
    }
    hr_write(&code, "%s", rest);
    hr_function function = hr_list_function(call, &code);
    if (strstr(rest, "$fail")) {
        function.failure = HR_UNSUPPORTED;
        function.failure_message = "gathering past a list's end is not supported";
    }
    const hr_expr *args[MOST_ARGUMENTS] = {call->args[0]};
    for (size_t i = 2; i < call->count; i++) args[i - 1] = call->args[i];
    hr_type result = strstr(call->entry->detail, ":*") ? type : hr_signature_result(call);
    return hr_expr_apply(call->builder, &function, result, args, call->count - 1);
}

static const hr_expr *resolve_on_numbers(const hr_call *call) {
    hr_type type = call->args[1]->type;
    return hr_type_is_text(type) || type.id == HR_DECIMAL ? hr_call_reject(call) : resolve_walk(call);
}

static const hr_expr *resolve_sum(const hr_call *call) {
    hr_type type = call->args[1]->type;
    if (call->args[0]->type.id != HR_BINARY || hr_type_is_text(type)) return hr_call_reject(call);
    hr_writer code = {0};
    hr_write(&code, "hr_items items = %s; ", hr_walk_code(call->builder, "$0", type));
    hr_type result = HR_TYPE(hr_type_is_float(type) ? HR_FLOAT64 : HR_INT64);
    if (type.id == HR_DECIMAL) {
        result = (hr_type){HR_DECIMAL, .precision = HR_MAX_PRECISION, .scale = type.scale};
        hr_write(&code, "while (hr_next_item(&items)) { $r = (i128)((u128)$r + (u128)hr_item_whole(items));"
                        " if (!hr_decimal_fits($r, 38)) $fail; }");
    } else if (hr_type_is_float(type)) {
        hr_write(&code, "u32 count; $r = hr_sum_of_numbers(items, &count);");
    } else {
        hr_write(&code, "while (hr_next_item(&items)) $r = (i64)((u64)$r + (u64)hr_item_whole(items));");
    }
    hr_function function = hr_list_function(call, &code);
    function.failure = type.id == HR_DECIMAL ? HR_COMPUTE : HR_OK;
    function.failure_message = "a list's sum overflows its decimal type";
    return hr_expr_apply(call->builder, &function, result, call->args, 1);
}

static const hr_expr *resolve_range(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    if (!hr_type_is_whole(call->args[3]->type)) return hr_call_reject(call);
    hr_writer code = {0};
    hr_write(&code, "?r = $2 != 0; if (?r) $r = hr_range_items($launch, $0, $1, $2, %d);",
             item_width(call->args[3]->type));
    hr_function function = hr_list_function(call, &code);
    return hr_expr_apply(call->builder, &function, HR_TYPE(HR_BINARY), call->args, 3);
}

static const hr_expr *resolve_plain(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    return hr_call_apply(call, hr_text_function(call->entry->name, hr_after_signature(call)),
                         hr_signature_result(call));
}

const hr_function_entry hr_list_functions[] = {
    {"pack", 1, HR_ANY_COUNT, resolve_pack},
    {"struct_field", 2, HR_ANY_COUNT, resolve_field},
    {"list_item", 2, 2, hr_resolve_list_item, "y*:*"},
    {"list_map", 2, 1 + MOST_ARGUMENTS, hr_resolve_list_map},
    {"list_range", 4, 4, resolve_range, "iii*:y"},
    {"list_repeat", 2, 2, resolve_plain, "yu:y $r = hr_repeat_text($launch, $0, $1);"},
    {"split", 4, 4, resolve_plain, "ssub:y $r = hr_split_text($launch, $0, $1, $2, $3);"},
    {"regex_split", 3, 3, hr_resolve_regex_search, "slb:y - $r = hr_regex_split($launch, $0, $1, $2);"},
    {"regex_extract_all", 2, 2, hr_resolve_regex_search, "sl:y - $r = hr_regex_extract_all($launch, $0, $1);"},

    {"list_len", 2, 2, resolve_walk, "y*:n $r = hr_count_items(items);"},
    {"list_get", 3, 3, resolve_walk, "y*i:* ?r = hr_seek_item(&items, $1) && items.valid; $r = VALUE;"},
    {"list_count", 3, 3, resolve_walk,
     "y*y:n hr_items wanted = items; wanted.list = $1; $r = hr_count_same_items(items, hr_item_from(wanted, 0));"},
    {"list_arg_min", 2, 2, resolve_walk, "y*:n $r = hr_extreme_item(items, 1); ?r = $r != HR_NOWHERE;"},
    {"list_arg_max", 2, 2, resolve_walk, "y*:n $r = hr_extreme_item(items, -1); ?r = $r != HR_NOWHERE;"},
    {"list_sum", 2, 2, resolve_sum},
    {"list_mean", 2, 2, resolve_on_numbers,
     "y*:f u32 count; $r = hr_sum_of_numbers(items, &count); ?r = count > 0; if (?r) $r /= count;"},
    {"list_var", 3, 3, resolve_on_numbers,
     "y*n:f u32 count; $r = hr_squared_deviations(items, &count); ?r = count > $1; if (?r) $r /= count - $1;"},

    {"list_slice", 4, 4, resolve_walk, "y*iu:y $r = hr_slice_items(items, $1, $2);"},
    {"list_drop_nulls", 2, 2, resolve_walk, "y*:y $r = hr_thin_items($launch, items, 0, 1, false);"},
    {"list_gather_every", 4, 4, resolve_walk, "y*u:y $r = hr_thin_items($launch, items, $2, $1, true);"},
    {"list_gather", 4, 4, resolve_walk,
     "y*yb:y bool outside = false; $r = hr_gather_items($launch, items, $1, &outside); if (outside && !$2) $fail;"},
    {"list_sort", 4, 4, resolve_walk, "y*b:y $r = hr_sort_items($launch, items, $1, $2);"},
    {"list_sort_key", 2, 2, resolve_walk, "y*:y $r = hr_items_sort_key($launch, items);"},
    {"list_join", 3, 3, resolve_walk, "yss:s $r = hr_join_items($launch, items, $1);"},
    {NULL}};
