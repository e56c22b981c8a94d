/* Rounding floats and decimals to a number of places or of digits. */
#include "plan/functions/decimal.h"

#include <string.h>

/* Past these places, every float is already round. Ten to the power of a little less is not finite. */
enum { FLOAT32_PLACES = 47, FLOAT64_PLACES = 326, MAX_SCALED_PLACES = 299 };

static bool read_count(const hr_call *call, __int128 least, int *count) {
    __int128 value = 0;
    if (call->count > 1 && !(hr_type_is_integer(call->args[1]->type) && hr_expr_as_whole(call->args[1], &value)))
        return false;
    *count = value < INT32_MAX ? (int)value : INT32_MAX;
    return value >= least;
}

/* By repeated squaring, as Polars does: past 22 places that is not the nearest float. */
static double ten_to(int exponent) {
    double power = 1, base = 10;
    for (; exponent; exponent >>= 1) {
        if (exponent & 1) power *= base;
        base *= base;
    }
    return power;
}

static const hr_expr *round_float(const hr_call *call, int places) {
    hr_type type = call->args[0]->type;
    const char *function = call->entry->detail, *held = hr_type_spelling(type);
    if (call->count == 1) return hr_call_code(call, type, "$r = %s%s($0);", function, type.id == HR_FLOAT32 ? "f" : "");
    if (places >= (type.id == HR_FLOAT32 ? FLOAT32_PLACES : FLOAT64_PLACES)) return call->args[0];
    if (places > MAX_SCALED_PLACES)
        return hr_builder_fail(call->builder, HR_UNSUPPORTED, "rounding to %d places", places);
    double factor = ten_to(places);
    const hr_expr *args[] = {call->args[0],
                             hr_expr_literal(call->builder, HR_TYPE(HR_FLOAT64), &factor, sizeof factor)};
    return hr_call_code(&(hr_call){call->builder, call->entry, args, 2}, type,
                        "$r = (%s)hr_finite_or((%s)(%s($0 * $1) / $1), $0);", held, held, function);
}

/* `value` reads `count` as $1. A result that `may_carry` gets one more digit, or a check if there is no room. */
static const hr_expr *round_decimal(const hr_call *call, int count, const char *value, bool may_carry) {
    hr_type type = call->args[0]->type;
    bool is_full = type.precision == HR_MAX_PRECISION;
    type.precision += may_carry && !is_full;
    const hr_expr *args[] = {call->args[0], hr_expr_whole(call->builder, HR_TYPE(HR_INT32), count)};
    return hr_decimal_apply(&(hr_call){call->builder, call->entry, args, 2}, type, value,
                            may_carry && is_full ? "overflow in decimal rounding" : NULL);
}

/* The hr_rounding that does what a function of C's library does. */
static const char *rounding_like(const char *function) {
    if (strcmp(function, "rint") == 0) return "HR_HALF_TO_EVEN";
    if (strcmp(function, "round") == 0) return "HR_HALF_AWAY";
    if (strcmp(function, "trunc") == 0) return "HR_TOWARDS_ZERO";
    return strcmp(function, "floor") == 0 ? "HR_DOWNWARDS" : "HR_UPWARDS";
}

static const hr_expr *resolve_places(const hr_call *call) {
    hr_type type = call->args[0]->type;
    int places;
    if (!read_count(call, 0, &places)) return hr_call_reject(call);
    if (hr_type_is_float(type)) return round_float(call, places);
    if (type.id != HR_DECIMAL && !hr_type_is_integer(type)) return hr_call_reject(call);
    if (places >= type.scale) return call->args[0];
    const char *function = call->entry->detail;
    const char *value = hr_builder_format(call->builder, "hr_decimal_round($0, (u32)$1, %s)", rounding_like(function));
    return round_decimal(call, type.scale - places, value, strcmp(function, "trunc") != 0);
}

static const hr_expr *resolve_significant(const hr_call *call) {
    hr_type type = call->args[0]->type;
    int digits;
    if (call->args[1]->type.id != HR_INT32 || !read_count(call, 1, &digits)) return hr_call_reject(call);
    if (hr_type_is_float(type))
        return hr_call_code(call, type, "$r = (%s)hr_round_significant($0, $1);", hr_type_spelling(type));
    if (type.id != HR_DECIMAL) return hr_call_reject(call);
    return round_decimal(call, digits, "hr_decimal_round_significant($0, $1)", true);
}

const hr_function_entry hr_rounding_functions[] = {
    {"round", 1, 2, resolve_places, "rint"},
    {"round_half_away", 1, 2, resolve_places, "round"},
    {"truncate", 1, 2, resolve_places, "trunc"},
    {"floor", 1, 2, resolve_places, "floor"},
    {"ceil", 1, 2, resolve_places, "ceil"},
    {"round_significant", 2, 2, resolve_significant},
    {0},
};
