#include "plan/functions/decimal.h"

#include "base/numbers.h"
#include "plan/functions/cast.h"

#include <stdlib.h>
#include <string.h>

__int128 hr_decimal_limit(int precision) {
    __int128 limit = 1;
    while (precision-- > 0) limit *= 10;
    return limit;
}

static bool fits(__int128 value, int precision) {
    return precision >= 0 && value > -hr_decimal_limit(precision) && value < hr_decimal_limit(precision);
}

int hr_decimal_digits(hr_type type) {
    static const int integers[] = {[HR_INT8] = 3,  [HR_INT16] = 5,  [HR_INT32] = 10,  [HR_INT64] = 19,
                                   [HR_UINT8] = 3, [HR_UINT16] = 5, [HR_UINT32] = 10, [HR_UINT64] = 20};
    return type.id == HR_DECIMAL ? type.precision : integers[type.id];
}

/* There are only three sizes of literal, so that a change of value seldom changes the kernel. */
static const hr_expr *narrow_literal(hr_builder *builder, const hr_expr *literal, __int128 value) {
    int scale = literal->type.scale;
    for (int digits = HR_MAX_NARROW_PRECISION / 2; digits <= HR_MAX_NARROW_PRECISION; digits *= 2)
        if (digits >= scale && digits < hr_decimal_digits(literal->type) && fits(value, digits))
            return hr_expr_whole(builder, hr_decimal_type(digits, scale), value);
    return literal;
}

const hr_expr *hr_decimal_narrow(hr_builder *builder, const hr_expr *expr) {
    __int128 value;
    if (hr_expr_as_whole(expr, &value)) return narrow_literal(builder, expr, value);
    while (expr->kind == HR_EXPR_CALL && expr->function.keeps_value) {
        hr_type inner = expr->args[0]->type;
        if (inner.id != HR_DECIMAL && !hr_type_is_integer(inner)) break;
        expr = expr->args[0];
    }
    return expr;
}

/* NULL unless `expr` is a literal that `type` holds exactly. */
static const hr_expr *rescale_literal(hr_builder *builder, const hr_expr *expr, hr_type type) {
    __int128 value;
    if (type.id != HR_DECIMAL || !hr_expr_as_whole(expr, &value)) return NULL;
    int added = type.scale - expr->type.scale;
    if (added < 0 && value % hr_decimal_limit(-added) != 0) return NULL;
    value /= hr_decimal_limit(-added);
    if (!fits(value, type.precision - (int)hr_max(added, 0))) return NULL;
    return hr_expr_whole(builder, type, value * hr_decimal_limit(added));
}

const hr_expr *hr_decimal_rescale(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode) {
    const hr_expr *literal = rescale_literal(builder, input, type);
    if (literal) return literal;
    input = hr_decimal_narrow(builder, input);
    if (!input) return NULL;
    int added = type.scale - input->type.scale;
    int needed = hr_decimal_digits(input->type) + added + (added < 0); /* rounding may carry */
    if (needed <= type.precision) {
        hr_function rescale = {HR_OP(added < 0 ? "drop_digits" : "pad_decimal", abs(added))};
        if (added) input = hr_cast_always(builder, input, hr_decimal_type(needed, type.scale), rescale);
        return hr_cast_keeping_value(builder, input, type);
    }
    hr_function within = {HR_OP(added < 0 ? "drop_digits_within" : "pad_decimal_within", abs(added), type.precision)};
    return hr_cast_where(builder, input, type, mode, within);
}

static int larger_scale(const hr_expr *const pair[2]) {
    return (int)hr_max(pair[0]->type.scale, pair[1]->type.scale);
}

/* The digits that hold either at the larger scale. */
static int common_digits(const hr_expr *const pair[2]) {
    hr_type a = pair[0]->type, b = pair[1]->type;
    return (int)hr_max(hr_decimal_digits(a) - a.scale, hr_decimal_digits(b) - b.scale) + larger_scale(pair);
}

static bool narrow_both(hr_builder *builder, const hr_expr *pair[2]) {
    for (int i = 0; i < 2; i++) pair[i] = hr_decimal_narrow(builder, pair[i]);
    return pair[0] && pair[1];
}

static bool rescale_both(hr_builder *builder, const hr_expr *pair[2], hr_type type) {
    for (int i = 0; i < 2; i++) pair[i] = hr_decimal_rescale(builder, pair[i], type, HR_CAST_STRICT);
    return pair[0] && pair[1];
}

bool hr_decimal_align(hr_builder *builder, const hr_expr *pair[2]) {
    if (!narrow_both(builder, pair)) return false;
    /* A column that stays bare can be checked against a file's statistics. */
    for (int i = 0; i < 2; i++) {
        const hr_expr *literal = rescale_literal(builder, pair[i], pair[1 - i]->type);
        if (!literal) continue;
        pair[i] = literal;
        return true;
    }
    int digits = common_digits(pair);
    return digits <= HR_MAX_PRECISION && rescale_both(builder, pair, hr_decimal_type(digits, larger_scale(pair)));
}

int hr_decimal_pad_of(const hr_expr *const pair[2], int side) {
    return larger_scale(pair) - pair[side]->type.scale;
}

const hr_expr *hr_decimal_apply(const hr_call *call, hr_type result, hr_function function, const char *overflow) {
    if (!overflow) return hr_call_apply(call, function, result);
    const hr_expr *exact = hr_call_apply(call, function, hr_decimal_type(HR_MAX_PRECISION, result.scale));
    hr_function fit = {HR_OP("fit_decimal", result.precision), .failure = HR_COMPUTE, .failure_message = overflow};
    return hr_call_apply(&(hr_call){call->builder, call->entry, &exact, 1}, fit, result);
}

const hr_expr *hr_decimal_arithmetic(const hr_call *call) {
    hr_builder *builder = call->builder;
    const hr_expr *pair[2] = {call->args[0], call->args[1]};
    if (!narrow_both(builder, pair)) return NULL;
    const char *name = call->entry->name;
    const char *overflow = "division by zero Decimal, or overflow in decimal division";
    int a_pad = hr_decimal_pad_of(pair, 0), b_pad = hr_decimal_pad_of(pair, 1);
    hr_function function = {HR_OP("combine_wide", call->entry->variant)};
    int scale = larger_scale(pair), digits = HR_MAX_PRECISION + 1;
    hr_type a = pair[0]->type, b = pair[1]->type;
    __int128 asked = scale;
    if (call->count > 2 && !(hr_expr_as_whole(call->args[2], &asked) && asked >= 0 && asked <= HR_MAX_PRECISION))
        return hr_call_reject(call);
    scale = (int)asked;

    if (strcmp(name, "add") == 0 || strcmp(name, "subtract") == 0) {
        digits = common_digits(pair) + 1;
        overflow = "overflow in decimal addition or subtraction";
        if (digits > HR_MAX_PRECISION)
            function = (hr_function){HR_OP("add_decimals", a_pad, b_pad, call->entry->variant == '-')};
        else if (!rescale_both(builder, pair, hr_decimal_type(digits, scale)))
            return NULL;
    } else if (strcmp(name, "modulo") == 0) {
        function = (hr_function){HR_OP("decimal_modulo", a_pad, b_pad)};
    } else if (strcmp(name, "floor_divide") == 0) {
        function = (hr_function){HR_OP("floor_divide_decimals", a_pad, b_pad, scale)};
    } else {
        bool multiplies = strcmp(name, "multiply") == 0;
        int shift = multiplies ? a.scale + b.scale - scale : scale + b.scale - a.scale;
        if (shift < 0 || (multiplies && shift > HR_MAX_PRECISION)) return hr_call_reject(call);
        if (multiplies) {
            digits = hr_decimal_digits(a) + hr_decimal_digits(b) - shift;
            overflow = "overflow in decimal multiplication";
        }
        if (shift || digits > HR_MAX_PRECISION)
            function = (hr_function){HR_OP(multiplies ? "multiply_decimals" : "divide_decimals", shift)};
    }

    hr_call narrowed = {builder, call->entry, pair, 2};
    hr_type result = hr_decimal_type(HR_MAX_PRECISION, scale);
    if (digits > HR_MAX_PRECISION) return hr_decimal_apply(&narrowed, result, function, overflow);
    return hr_cast_keeping_value(builder, hr_decimal_apply(&narrowed, hr_decimal_type(digits, scale), function, NULL),
                                 result);
}
