/* Arithmetic on numbers and temporal types, and counts of bits. */
#include "plan/functions/decimal.h"

#include <string.h>

static bool has_decimals(const hr_call *call) {
    return call->args[0]->type.id == HR_DECIMAL && call->args[1]->type.id == HR_DECIMAL;
}

static const char *float_suffix(hr_type type) {
    return type.id == HR_FLOAT32 ? "f" : "";
}

static const hr_expr *apply_wrapping(const hr_call *call, hr_type result) {
    return hr_call_code(call, result, "$r = (%s)((u64)$0 %s (u64)$1);", hr_type_spelling(result), call->entry->detail);
}

static const hr_expr *resolve_operator(const hr_call *call) {
    if (has_decimals(call)) return hr_decimal_arithmetic(call);
    hr_type type = call->args[0]->type;
    if (call->count > 2 || !hr_call_is_uniform(call)) return hr_call_reject(call);
    if (hr_type_is_float(type)) return hr_call_code(call, type, "$r = $0 %s $1;", call->entry->detail);
    if (hr_type_is_integer(type) && call->entry->detail[0] != '/') return apply_wrapping(call, type);
    return hr_call_reject(call);
}

static const hr_expr *resolve_sum_or_difference(const hr_call *call) {
    hr_type a = call->args[0]->type, b = call->args[1]->type;
    if (!hr_type_is_temporal(a)) return resolve_operator(call);
    bool subtracts = call->entry->detail[0] == '-';
    if (a.unit != b.unit) return hr_call_reject(call);
    if (b.id == HR_DURATION) return apply_wrapping(call, a);
    if (!subtracts && a.id == HR_DURATION) return apply_wrapping(call, b);
    if (!subtracts || a.id != b.id || a.id == HR_DATE) return hr_call_reject(call);
    return apply_wrapping(call, (hr_type){HR_DURATION, a.id == HR_TIME ? HR_NANOSECONDS : a.unit});
}

static const hr_expr *divide_by_inverse(const hr_call *call, uint64_t divisor) {
    hr_type type = call->args[0]->type;
    const char *kind = hr_type_is_unsigned(type)                    ? "divide"
                       : strcmp(call->entry->name, "quotient") == 0 ? "quotient"
                                                                    : "floor_divide";
    const hr_expr *args[] = {call->args[0], call->args[1],
                             hr_expr_whole(call->builder, HR_TYPE(HR_UINT64), UINT64_MAX / divisor)};
    return hr_call_code(&(hr_call){call->builder, call->entry, args, 3}, type,
                        "$r = (%s)(%s(u64)hr_%s_by_inverse($0, (u64)$1, $2));", hr_type_spelling(type),
                        call->entry->detail[0] == '%' ? "(u64)$0 - (u64)$1 * " : "", kind);
}

/* The entry's detail is the operator for unsigned integers, and its name that of the function for signed ones. */
static const hr_expr *resolve_integer_division(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (!hr_call_is_uniform(call) || !hr_type_is_integer(type)) return hr_call_reject(call);
    __int128 divisor = 0;
    if (hr_expr_as_whole(call->args[1], &divisor) && divisor > 0) return divide_by_inverse(call, (uint64_t)divisor);
    const char *value = hr_type_is_signed(type) ? hr_builder_format(call->builder, "hr_%s($0, $1)", call->entry->name)
                                                : hr_builder_format(call->builder, "$0 %s $1", call->entry->detail);
    if (!value) return NULL;
    bool may_be_zero = divisor == 0;
    const char *code = hr_builder_format(call->builder, "if ($1 != 0) $r = (%s)(%s);%s", hr_type_spelling(type), value,
                                         may_be_zero ? " else ?r = false;" : "");
    return hr_call_apply(call, (hr_function){.code = code, .adds_nulls = may_be_zero}, type);
}

static const hr_expr *resolve_floored_division(const hr_call *call) {
    if (has_decimals(call)) return hr_decimal_arithmetic(call);
    hr_type type = call->args[0]->type;
    if (!hr_type_is_float(type) || !hr_call_is_uniform(call)) return resolve_integer_division(call);
    return hr_call_code(call, type, "$r = %sfloor%s($0 / $1);", call->entry->detail[0] == '%' ? "$0 - $1 * " : "",
                        float_suffix(type));
}

static const hr_expr *resolve_remainder(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (!hr_type_is_float(type) || !hr_call_is_uniform(call)) return hr_call_reject(call);
    return hr_call_code(call, type, "$r = fmod%s($0, $1);", float_suffix(type));
}

static const hr_expr *resolve_power(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (hr_type_is_float(type) && hr_call_is_uniform(call))
        return hr_call_code(call, type, "$r = pow%s($0, $1);", float_suffix(type));
    if (!hr_type_is_integer(type) || call->args[1]->type.id != HR_UINT32) return hr_call_reject(call);
    return hr_call_code(call, type, "$r = (%s)hr_wrapping_power((u64)$0, $1);", hr_type_spelling(type));
}

static bool is_signed_whole(hr_type type) {
    return hr_type_is_signed(type) || type.id == HR_DECIMAL || type.id == HR_DURATION;
}

static const hr_expr *resolve_negate(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (hr_type_is_float(type)) return hr_call_code(call, type, "$r = -$0;");
    if (!is_signed_whole(type)) return hr_call_reject(call);
    return hr_call_code(call, type, "$r = (%s)(0 - (u128)$0);", hr_type_spelling(type));
}

static const hr_expr *resolve_abs(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (hr_type_is_unsigned(type)) return call->args[0];
    if (hr_type_is_float(type)) return hr_call_code(call, type, "$r = fabs%s($0);", float_suffix(type));
    if (!is_signed_whole(type)) return hr_call_reject(call);
    return hr_call_code(call, type, "$r = $0 < 0 ? (%s)(0 - (u128)$0) : $0;", hr_type_spelling(type));
}

static const hr_expr *resolve_sign(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (type.id == HR_DECIMAL) {
        if (type.precision == type.scale && type.precision < HR_MAX_PRECISION) type.precision++;
        const char *value = hr_builder_format(call->builder, "hr_decimal_pad(($0 > 0) - ($0 < 0), %d)", type.scale);
        return hr_decimal_apply(call, type, value, type.precision == type.scale ? "overflow in decimal sign" : NULL);
    }
    if (hr_type_is_unsigned(type)) return hr_call_code(call, type, "$r = $0 != 0;");
    if (!hr_type_is_signed(type) && !hr_type_is_float(type)) return hr_call_reject(call);
    return hr_call_code(call, type, "$r = $0 > 0 ? 1 : $0 < 0 ? -1 : $0;");
}

static const hr_expr *resolve_bit_count(const hr_call *call) {
    hr_type type = call->args[0]->type;
    const char *bits = type.id == HR_FLOAT32 ? "hr_bits_of_f32" : type.id == HR_FLOAT64 ? "hr_bits_of_f64" : "";
    if (type.id != HR_BOOLEAN && !hr_type_is_integer(type) && !hr_type_is_float(type)) return hr_call_reject(call);
    return hr_call_code(call, HR_TYPE(HR_UINT32), "$r = %s(%s(u64)%s($0), %d);", call->entry->detail,
                        strstr(call->entry->name, "zeros") ? "~" : "", bits,
                        type.id == HR_BOOLEAN ? 1 : 8 * hr_type_width(type));
}

const hr_function_entry hr_arithmetic_functions[] = {
    {"add", 2, 2, resolve_sum_or_difference, "+"},
    {"subtract", 2, 2, resolve_sum_or_difference, "-"},
    {"multiply", 2, 3, resolve_operator, "*"},
    {"divide", 2, 3, resolve_operator, "/"},
    {"quotient", 2, 2, resolve_integer_division, "/"},
    {"floor_divide", 2, 2, resolve_floored_division, "/"},
    {"modulo", 2, 2, resolve_floored_division, "%"},
    {"remainder", 2, 2, resolve_remainder},
    {"power", 2, 2, resolve_power},
    {"negate", 1, 1, resolve_negate},
    {"abs", 1, 1, resolve_abs},
    {"sign", 1, 1, resolve_sign},
    {"count_ones", 1, 1, resolve_bit_count, "hr_count_set_bits"},
    {"count_zeros", 1, 1, resolve_bit_count, "hr_count_set_bits"},
    {"leading_ones", 1, 1, resolve_bit_count, "hr_count_leading_set_bits"},
    {"leading_zeros", 1, 1, resolve_bit_count, "hr_count_leading_set_bits"},
    {"trailing_ones", 1, 1, resolve_bit_count, "hr_count_trailing_set_bits"},
    {"trailing_zeros", 1, 1, resolve_bit_count, "hr_count_trailing_set_bits"},
    {0},
};
