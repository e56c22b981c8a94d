/* Rounding floats and decimals to a number of places or of digits. */
#include "plan/functions/decimal.h"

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
    if (call->count == 1) return HR_CALL_OP(call, type, "round_float", call->entry->variant);
    if (places >= (type.id == HR_FLOAT32 ? FLOAT32_PLACES : FLOAT64_PLACES)) return call->args[0];
    if (places > MAX_SCALED_PLACES)
        return hr_builder_fail(call->builder, HR_UNSUPPORTED, "rounding to %d places", places);
    double factor = ten_to(places);
    const hr_expr *args[] = {call->args[0],
                             hr_expr_literal(call->builder, HR_TYPE(HR_FLOAT64), &factor, sizeof factor)};
    hr_call scaled = {call->builder, call->entry, args, 2};
    return HR_CALL_OP(&scaled, type, "round_places", call->entry->variant, type.id == HR_FLOAT32);
}

/* `count` is the second argument. A result that `may_carry` gets one more digit, or a check if there is no room. */
static const hr_expr *round_decimal(const hr_call *call, int count, const char *operation, bool may_carry) {
    hr_type type = call->args[0]->type;
    bool is_full = type.precision == HR_MAX_PRECISION;
    type.precision += may_carry && !is_full;
    const hr_expr *args[] = {call->args[0], hr_expr_whole(call->builder, HR_TYPE(HR_INT32), count)};
    return hr_decimal_apply(&(hr_call){call->builder, call->entry, args, 2}, type,
                            (hr_function){HR_OP(operation, call->entry->variant)},
                            may_carry && is_full ? "overflow in decimal rounding" : NULL);
}

static const hr_expr *resolve_places(const hr_call *call) {
    hr_type type = call->args[0]->type;
    int places;
    if (!read_count(call, 0, &places)) return hr_call_reject(call);
    if (hr_type_is_float(type)) return round_float(call, places);
    if (type.id != HR_DECIMAL && !hr_type_is_integer(type)) return hr_call_reject(call);
    if (places >= type.scale) return call->args[0];
    return round_decimal(call, type.scale - places, "round_decimal", call->entry->variant != HR_TOWARDS_ZERO);
}

static const hr_expr *resolve_significant(const hr_call *call) {
    hr_type type = call->args[0]->type;
    int digits;
    if (call->args[1]->type.id != HR_INT32 || !read_count(call, 1, &digits)) return hr_call_reject(call);
    if (hr_type_is_float(type)) return HR_CALL_OP(call, type, "round_significant");
    if (type.id != HR_DECIMAL) return hr_call_reject(call);
    return round_decimal(call, digits, "round_decimal_significant", true);
}

const hr_function_entry hr_rounding_functions[] = {
    {"round", 1, 2, resolve_places, .variant = HR_HALF_TO_EVEN},
    {"round_half_away", 1, 2, resolve_places, .variant = HR_HALF_AWAY},
    {"truncate", 1, 2, resolve_places, .variant = HR_TOWARDS_ZERO},
    {"floor", 1, 2, resolve_places, .variant = HR_DOWNWARDS},
    {"ceil", 1, 2, resolve_places, .variant = HR_UPWARDS},
    {"round_significant", 2, 2, resolve_significant},
    {0},
};
