/* Functions of packed lists and structs. A sample is an argument that only gives the items' type. */
#include "plan/functions/lists.h"

#include <string.h>

enum { MOST_ARGUMENTS = 4 };

static const hr_expr *resolve_pack(const hr_call *call) {
    return hr_call_apply(call, (hr_function){HR_OP("pack"), .nulls = HR_NULL_NEVER}, HR_TYPE(HR_BINARY));
}

/* The samples between the first argument and the last are of the fields before the one that is wanted. */
static const hr_expr *resolve_field(const hr_call *call) {
    if (call->args[0]->type.id != HR_BINARY) return hr_call_reject(call);
    const hr_expr *fields = call->args[0];
    hr_call of_fields = {call->builder, call->entry, &fields, 1};
    for (size_t i = 1, last = call->count - 1; i < last;) {
        int64_t bytes = 0, texts = 0;
        for (; i < last && !hr_type_is_text(call->args[i]->type); i++) bytes += 1 + hr_type_width(call->args[i]->type);
        for (; i < last && hr_type_is_text(call->args[i]->type); i++) texts++;
        fields = HR_CALL_OP(&of_fields, HR_TYPE(HR_BINARY), "later_fields", bytes, texts);
    }
    hr_type type = call->args[call->count - 1]->type;
    return hr_call_apply(&of_fields, (hr_function){HR_OP("first_item", hr_shape_of(type)), .adds_nulls = true}, type);
}

/* The sample is the second argument. Its shape is passed in its place, and a result of any type has its type. */
static const hr_expr *apply_walk(const hr_call *call, hr_function function, hr_type result) {
    const hr_expr *args[MOST_ARGUMENTS] = {call->args[0]};
    for (size_t i = 2; i < call->count; i++) args[i - 1] = call->args[i];
    function.fixed[0] = hr_shape_of(call->args[1]->type);
    function.fixed[1] = call->entry->variant;
    return hr_call_apply(&(hr_call){call->builder, call->entry, args, call->count - 1}, function, result);
}

static const hr_expr *resolve_walk(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    hr_type result = strstr(call->entry->detail, ":*") ? call->args[1]->type : hr_signature_result(call);
    return apply_walk(call, hr_signed_function(call), result);
}

static const hr_expr *resolve_gather(const hr_call *call) {
    hr_function gather = {HR_OP("list_gather"), .failure = HR_UNSUPPORTED,
                          .failure_message = "gathering past a list's end is not supported"};
    return hr_fits_signature(call) ? apply_walk(call, gather, HR_TYPE(HR_BINARY)) : NULL;
}

static const hr_expr *resolve_on_numbers(const hr_call *call) {
    hr_type type = call->args[1]->type;
    return hr_type_is_text(type) || type.id == HR_DECIMAL ? hr_call_reject(call) : resolve_walk(call);
}

static const hr_expr *resolve_sum(const hr_call *call) {
    hr_type type = call->args[1]->type;
    if (call->args[0]->type.id != HR_BINARY || hr_type_is_text(type)) return hr_call_reject(call);
    if (hr_type_is_float(type)) return apply_walk(call, (hr_function){HR_OP("list_sum_float")}, HR_TYPE(HR_FLOAT64));
    hr_function sum = {HR_OP("list_sum_whole"), .failure_message = "a list's sum overflows its decimal type"};
    if (type.id != HR_DECIMAL) return apply_walk(call, sum, HR_TYPE(HR_INT64));
    sum.failure = HR_COMPUTE;
    return apply_walk(call, sum, (hr_type){HR_DECIMAL, .precision = HR_MAX_PRECISION, .scale = type.scale});
}

static const hr_expr *resolve_range(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    if (!hr_type_is_whole(call->args[3]->type)) return hr_call_reject(call);
    hr_function range = {call->entry->name, HR_OP("list_range", hr_shape_of(call->args[3]->type)), .adds_nulls = true};
    return hr_expr_apply(call->builder, &range, HR_TYPE(HR_BINARY), call->args, 3);
}

const hr_function_entry hr_list_functions[] = {
    {"pack", 1, HR_ANY_COUNT, resolve_pack},
    {"struct_field", 2, HR_ANY_COUNT, resolve_field},
    {"list_item", 2, 2, hr_resolve_list_item, "y*:*"},
    {"list_map", 2, 1 + MOST_ARGUMENTS, hr_resolve_list_map},
    {"list_range", 4, 4, resolve_range, "iii*:y"},
    {"list_repeat", 2, 2, hr_resolve_signed, "yu:y list_repeat"},
    {"split", 4, 4, hr_resolve_signed, "ssub:y split"},
    {"regex_split", 3, 3, hr_resolve_regex_search, "slb:y - regex_split"},
    {"regex_extract_all", 2, 2, hr_resolve_regex_search, "sl:y - regex_extract_all"},

    {"list_len", 2, 2, resolve_walk, "y*:n list_len"},
    {"list_get", 3, 3, resolve_walk, "y*i:*? list_get"},
    {"list_count", 3, 3, resolve_walk, "y*y:n list_count"},
    {"list_arg_min", 2, 2, resolve_walk, "y*:n? list_extreme", 1},
    {"list_arg_max", 2, 2, resolve_walk, "y*:n? list_extreme", -1},
    {"list_sum", 2, 2, resolve_sum},
    {"list_mean", 2, 2, resolve_on_numbers, "y*:f? list_mean"},
    {"list_var", 3, 3, resolve_on_numbers, "y*n:f? list_var"},

    {"list_slice", 4, 4, resolve_walk, "y*iu:y list_slice"},
    {"list_drop_nulls", 2, 2, resolve_walk, "y*:y list_drop_nulls"},
    {"list_gather_every", 4, 4, resolve_walk, "y*u:y list_gather_every"},
    {"list_gather", 4, 4, resolve_gather, "y*yb:y"},
    {"list_sort", 4, 4, resolve_walk, "y*b:y list_sort"},
    {"list_sort_key", 2, 2, resolve_walk, "y*:y list_sort_key"},
    {"list_join", 3, 3, resolve_walk, "yss:s list_join"},
    {NULL}};
