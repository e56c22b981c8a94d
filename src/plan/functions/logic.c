/* Comparisons, three-valued logic, and the functions that choose among their arguments. */
#include "plan/functions/decimal.h"
#include "plan/functions/nested.h"

static const char *comparing_operation(const hr_expr *const pair[2], int64_t orders) {
    hr_type type = pair[0]->type;
    bool is_equality = orders == HR_IS_EQUAL || orders == (HR_IS_LESS | HR_IS_GREATER);
    if (hr_type_is_text(type))
        return !is_equality ? "compare_text" : hr_is_constant(pair[1]) ? "equal_literal" : "equal_text";
    if (hr_type_is_float(type)) return "compare_float";
    return hr_type_storage(type) < HR_STORE_U64 ? "compare_signed" : "compare_whole";
}

static const hr_expr *resolve_comparison(const hr_call *call) {
    const hr_expr *pair[2] = {call->args[0], call->args[1]};
    hr_call aligned = {call->builder, call->entry, pair, 2};
    int64_t orders = call->entry->variant;
    bool decimals = pair[0]->type.id == HR_DECIMAL && pair[1]->type.id == HR_DECIMAL;
    if (!decimals && !hr_call_is_uniform(call)) return hr_call_reject(call);
    for (size_t i = 0; i < 2; i++)
        if (!(pair[i] = hr_expr_key(call->builder, pair[i]))) return NULL;
    if (!decimals || hr_decimal_align(call->builder, pair))
        return HR_CALL_OP(&aligned, HR_TYPE(HR_BOOLEAN), comparing_operation(pair, orders), orders);
    if (!pair[0] || !pair[1]) return NULL;
    return HR_CALL_OP(&aligned, HR_TYPE(HR_BOOLEAN), "compare_decimals", orders, hr_decimal_pad_of(pair, 0),
                      hr_decimal_pad_of(pair, 1));
}

static const hr_expr *resolve_total_comparison(const hr_call *call) {
    const hr_expr *args[] = {call->args[0], call->args[1], NULL};
    for (size_t i = 0; i < 2 && hr_call_is_uniform(call); i++)
        if (!(args[i] = hr_expr_key(call->builder, args[i]))) return NULL;
    args[2] = resolve_comparison(&(hr_call){call->builder, call->entry, args, 2});
    hr_function function = {HR_OP("compare_missing", call->entry->variant), .nulls = HR_NULL_NEVER};
    return hr_call_apply(&(hr_call){call->builder, call->entry, args, 3}, function, HR_TYPE(HR_BOOLEAN));
}

static const hr_expr *resolve_bitwise(const hr_call *call) {
    hr_type type = call->args[0]->type;
    int64_t symbol = call->entry->variant;
    if (!hr_call_is_uniform(call) || (type.id != HR_BOOLEAN && !hr_type_is_integer(type))) return hr_call_reject(call);
    if (type.id != HR_BOOLEAN || symbol == '^') return HR_CALL_OP(call, type, "combine_bits", symbol);
    return hr_call_apply(call, (hr_function){HR_OP(call->entry->name), .nulls = HR_NULL_BY_CODE}, type);
}

static const hr_expr *resolve_not(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (type.id == HR_BOOLEAN) return HR_CALL_OP(call, type, "not");
    return hr_type_is_integer(type) ? HR_CALL_OP(call, type, "invert_bits") : hr_call_reject(call);
}

static const hr_expr *resolve_null_test(const hr_call *call) {
    if (hr_type_is_nested(call->args[0]->type)) {
        const hr_expr *is_given = hr_expr_is_given(call->builder, call->args[0]);
        return call->entry->variant ? is_given : hr_expr_call(call->builder, "not", &is_given, 1);
    }
    return hr_call_apply(call, (hr_function){HR_OP("is_valid", call->entry->variant), .nulls = HR_NULL_NEVER},
                         HR_TYPE(HR_BOOLEAN));
}

/* The pairs form a balanced tree, so that any number of arguments stays shallow. */
static const hr_expr *choose_among(const hr_call *call) {
    if (call->count == 1) return call->args[0];
    size_t half = call->count / 2;
    const hr_expr *pair[2] = {
        choose_among(&(hr_call){call->builder, call->entry, call->args, half}),
        choose_among(&(hr_call){call->builder, call->entry, call->args + half, call->count - half}),
    };
    hr_type type = call->args[0]->type;
    hr_function choose = {HR_OP(call->entry->detail, hr_shape_of(type), call->entry->variant), .nulls = HR_NULL_IF_ALL};
    return hr_call_apply(&(hr_call){call->builder, call->entry, pair, 2}, choose, type);
}

static const hr_expr *resolve_choice(const hr_call *call) {
    if (!hr_call_is_uniform(call)) return hr_call_reject(call);
    size_t with_children = 0;
    for (size_t i = 0; hr_type_is_nested(call->args[0]->type) && i < call->count; i++)
        with_children += !hr_is_childless(call->args[i]);
    return with_children > 1 ? hr_coalesce_nested(call->builder, call->args, call->count) : choose_among(call);
}

static const hr_expr *resolve_clip(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (!hr_call_is_uniform(call) || hr_type_is_text(type)) return hr_call_reject(call);
    return hr_call_apply(
        call, (hr_function){HR_OP(hr_type_is_float(type) ? "clip_float" : "clip_whole"), .nulls = HR_NULL_BY_CODE},
        type);
}

static const hr_expr *resolve_require(const hr_call *call) {
    const hr_expr *message = call->args[2];
    if (call->args[1]->type.id != HR_BOOLEAN || message->type.id != HR_STRING || message->kind != HR_EXPR_LITERAL)
        return hr_call_reject(call);
    hr_function function = {HR_OP("require"), .nulls = HR_NULL_BY_CODE, .failure = (hr_status)call->entry->variant};
    function.failure_message =
        hr_builder_format(call->builder, "%.*s", (int)message->literal.size, (const char *)message->literal.bytes);
    const hr_expr *args[] = {call->args[0], call->args[1], call->args[call->count - 1]};
    function.quoted = call->count > 3 ? 3 : 0;
    return hr_call_apply(&(hr_call){call->builder, call->entry, args, call->count - 1}, function, call->args[0]->type);
}

const hr_function_entry hr_logic_functions[] = {
    {"eq", 2, 2, resolve_comparison, .variant = HR_IS_EQUAL, .takes_nested = true},
    {"ne", 2, 2, resolve_comparison, .variant = HR_IS_LESS | HR_IS_GREATER, .takes_nested = true},
    {"lt", 2, 2, resolve_comparison, .variant = HR_IS_LESS, .takes_nested = true},
    {"le", 2, 2, resolve_comparison, .variant = HR_IS_LESS | HR_IS_EQUAL, .takes_nested = true},
    {"gt", 2, 2, resolve_comparison, .variant = HR_IS_GREATER, .takes_nested = true},
    {"ge", 2, 2, resolve_comparison, .variant = HR_IS_GREATER | HR_IS_EQUAL, .takes_nested = true},
    {"eq_missing", 2, 2, resolve_total_comparison, .variant = HR_IS_EQUAL, .takes_nested = true},
    {"ne_missing", 2, 2, resolve_total_comparison, .variant = HR_IS_LESS | HR_IS_GREATER, .takes_nested = true},
    {"and", 2, 2, resolve_bitwise, .variant = '&'},
    {"or", 2, 2, resolve_bitwise, .variant = '|'},
    {"xor", 2, 2, resolve_bitwise, .variant = '^'},
    {"not", 1, 1, resolve_not},
    {"is_null", 1, 1, resolve_null_test, .variant = false, .takes_nested = true},
    {"is_not_null", 1, 1, resolve_null_test, .variant = true, .takes_nested = true},
    {"coalesce", 1, HR_ANY_COUNT, resolve_choice, "coalesce", .takes_nested = true},
    {"least", 1, HR_ANY_COUNT, resolve_choice, "extreme", HR_IS_LESS},
    {"greatest", 1, HR_ANY_COUNT, resolve_choice, "extreme", HR_IS_GREATER},
    {"clip", 3, 3, resolve_clip},
    {"require", 3, 3, resolve_require, .variant = HR_COMPUTE, .takes_nested = true},
    {"require_convertible", 3, 4, resolve_require, .variant = HR_CONVERSION, .takes_nested = true},
    {"require_supported", 3, 3, resolve_require, .variant = HR_UNSUPPORTED, .takes_nested = true},
    {0},
};
