/* Arithmetic on numbers and temporal types, and counts of bits. */
#include "plan/functions/decimal.h"

#include <string.h>

static bool has_decimals(const hr_call *call) {
    return call->args[0]->type.id == HR_DECIMAL && call->args[1]->type.id == HR_DECIMAL;
}

static const char *for_float(hr_type type, const char *narrow, const char *wide) {
    return type.id == HR_FLOAT32 ? narrow : wide;
}

static const hr_expr *apply_wrapping(const hr_call *call, hr_type result) {
    return HR_CALL_OP(call, result, "combine_whole", call->entry->variant);
}

static const hr_expr *resolve_operator(const hr_call *call) {
    if (has_decimals(call)) return hr_decimal_arithmetic(call);
    hr_type type = call->args[0]->type;
    if (call->count > 2 || !hr_call_is_uniform(call)) return hr_call_reject(call);
    if (hr_type_is_float(type))
        return HR_CALL_OP(call, type, for_float(type, "combine_f32", "combine_f64"), call->entry->variant);
    if (hr_type_is_integer(type) && call->entry->variant != '/') return apply_wrapping(call, type);
    return hr_call_reject(call);
}

static const hr_expr *resolve_sum_or_difference(const hr_call *call) {
    hr_type a = call->args[0]->type, b = call->args[1]->type;
    if (!hr_type_is_temporal(a)) return resolve_operator(call);
    bool subtracts = call->entry->variant == '-';
    if (a.unit != b.unit) return hr_call_reject(call);
    if (b.id == HR_DURATION) return apply_wrapping(call, a);
    if (!subtracts && a.id == HR_DURATION) return apply_wrapping(call, b);
    if (!subtracts || a.id != b.id || a.id == HR_DATE) return hr_call_reject(call);
    return apply_wrapping(call, (hr_type){HR_DURATION, a.id == HR_TIME ? HR_NANOSECONDS : a.unit});
}

static const hr_expr *resolve_integer_division(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (!hr_call_is_uniform(call) || !hr_type_is_integer(type)) return hr_call_reject(call);
    hr_division_kind kind = hr_type_is_unsigned(type)                    ? HR_UNSIGNED_DIVISION
                            : strcmp(call->entry->name, "quotient") == 0 ? HR_TRUNCATED_DIVISION
                                                                         : HR_FLOORED_DIVISION;
    hr_function divide = {HR_OP("divide_whole", call->entry->variant, kind), .adds_nulls = true};
    __int128 divisor = 0;
    if (!hr_expr_as_whole(call->args[1], &divisor)) return hr_call_apply(call, divide, type);
    uint64_t inverse = divisor > 0 ? UINT64_MAX / (uint64_t)divisor : 0;
    const hr_expr *args[] = {call->args[0], call->args[1], hr_expr_whole(call->builder, HR_TYPE(HR_UINT64), inverse)};
    divide.operation = "divide_by_literal";
    return hr_call_apply(&(hr_call){call->builder, call->entry, args, 3}, divide, type);
}

static const hr_expr *resolve_floored_division(const hr_call *call) {
    if (has_decimals(call)) return hr_decimal_arithmetic(call);
    hr_type type = call->args[0]->type;
    if (!hr_type_is_float(type) || !hr_call_is_uniform(call)) return resolve_integer_division(call);
    return HR_CALL_OP(call, type, for_float(type, "floor_divide_f32", "floor_divide_f64"), call->entry->variant);
}

static const hr_expr *resolve_remainder(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (!hr_type_is_float(type) || !hr_call_is_uniform(call)) return hr_call_reject(call);
    return HR_CALL_OP(call, type, "remainder");
}

static const hr_expr *resolve_power(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (hr_type_is_float(type) && hr_call_is_uniform(call))
        return HR_CALL_OP(call, type, for_float(type, "power_f32", "power_f64"));
    if (!hr_type_is_integer(type) || call->args[1]->type.id != HR_UINT32) return hr_call_reject(call);
    return HR_CALL_OP(call, type, "power_whole");
}

static bool is_signed_whole(hr_type type) {
    return hr_type_is_signed(type) || type.id == HR_DECIMAL || type.id == HR_DURATION;
}

static const hr_expr *resolve_negate(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (hr_type_is_float(type)) return HR_CALL_OP(call, type, "negate_float");
    return is_signed_whole(type) ? HR_CALL_OP(call, type, "negate_whole") : hr_call_reject(call);
}

static const hr_expr *resolve_abs(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (hr_type_is_unsigned(type)) return call->args[0];
    if (hr_type_is_float(type)) return HR_CALL_OP(call, type, "abs_float");
    return is_signed_whole(type) ? HR_CALL_OP(call, type, "abs_whole") : hr_call_reject(call);
}

static const hr_expr *resolve_sign(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (type.id == HR_DECIMAL) {
        if (type.precision == type.scale && type.precision < HR_MAX_PRECISION) type.precision++;
        return hr_decimal_apply(call, type, (hr_function){HR_OP("decimal_sign", type.scale)},
                                type.precision == type.scale ? "overflow in decimal sign" : NULL);
    }
    if (hr_type_is_float(type)) return HR_CALL_OP(call, type, "sign_float");
    return hr_type_is_integer(type) ? HR_CALL_OP(call, type, "sign_whole") : hr_call_reject(call);
}

static const hr_expr *resolve_bit_count(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (type.id != HR_BOOLEAN && !hr_type_is_integer(type) && !hr_type_is_float(type)) return hr_call_reject(call);
    return HR_CALL_OP(call, HR_TYPE(HR_UINT32), "count_bits", type.id == HR_BOOLEAN ? 1 : 8 * hr_type_width(type),
                      call->entry->variant, strstr(call->entry->name, "zeros") != NULL);
}

const hr_function_entry hr_arithmetic_functions[] = {
    {"add", 2, 2, resolve_sum_or_difference, .variant = '+'},
    {"subtract", 2, 2, resolve_sum_or_difference, .variant = '-'},
    {"multiply", 2, 3, resolve_operator, .variant = '*'},
    {"divide", 2, 3, resolve_operator, .variant = '/'},
    {"quotient", 2, 2, resolve_integer_division, .variant = '/'},
    {"floor_divide", 2, 2, resolve_floored_division, .variant = '/'},
    {"modulo", 2, 2, resolve_floored_division, .variant = '%'},
    {"remainder", 2, 2, resolve_remainder},
    {"power", 2, 2, resolve_power},
    {"negate", 1, 1, resolve_negate},
    {"abs", 1, 1, resolve_abs},
    {"sign", 1, 1, resolve_sign},
    {"count_ones", 1, 1, resolve_bit_count, .variant = HR_ALL_BITS},
    {"count_zeros", 1, 1, resolve_bit_count, .variant = HR_ALL_BITS},
    {"leading_ones", 1, 1, resolve_bit_count, .variant = HR_LEADING_BITS},
    {"leading_zeros", 1, 1, resolve_bit_count, .variant = HR_LEADING_BITS},
    {"trailing_ones", 1, 1, resolve_bit_count, .variant = HR_TRAILING_BITS},
    {"trailing_zeros", 1, 1, resolve_bit_count, .variant = HR_TRAILING_BITS},
    {0},
};
