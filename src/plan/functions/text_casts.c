/* Casts to and from text. */
#include "base/numbers.h"
#include "kernels/functions/text_floats_abi.h"
#include "plan/functions/text.h"

#include <string.h>

/* Room for five to the 342nd power, and 128 bits more. Least significant limb first. */
enum { LIMBS = 16 };

static hr_leading_bits leading_bits(const u64 *limbs) {
    int top = LIMBS - 1;
    while (limbs[top] == 0) top--;
    int shift = __builtin_clzll(limbs[top]);
    return (hr_leading_bits){(u64)(((u128)limbs[top] << 64 | limbs[top - 1]) << shift >> 64),
                             (u64)(((u128)limbs[top - 1] << 64 | limbs[top - 2]) << shift >> 64)};
}

/* Powers of five have the same leading bits as those of ten. */
const hr_expr *hr_powers_of_ten(hr_builder *builder) {
    hr_leading_bits powers[HR_GREATEST_FLOAT_POWER - HR_LEAST_FLOAT_POWER + 1];
    u64 rising[LIMBS] = {[2] = 1}, falling[LIMBS] = {[LIMBS - 1] = 1ULL << 63};
    for (int power = 0; power <= HR_GREATEST_FLOAT_POWER; power++) {
        powers[power - HR_LEAST_FLOAT_POWER] = leading_bits(rising);
        u128 carry = 0;
        for (int i = 0; i < LIMBS; i++, carry >>= 64) rising[i] = (u64)(carry += (u128)rising[i] * 5);
    }
    for (int power = -1; power >= HR_LEAST_FLOAT_POWER; power--) {
        u128 rest = 0;
        for (int i = LIMBS - 1; i >= 0; i--, rest %= 5) falling[i] = (u64)((rest = rest << 64 | falling[i]) / 5);
        powers[power - HR_LEAST_FLOAT_POWER] = leading_bits(falling);
    }
    return hr_expr_table(builder, hr_builder_copy(builder, powers, 1, sizeof powers), sizeof powers, 0);
}

/* An operation that involves a float also takes the powers of ten. */
static const hr_expr *apply_cast(hr_builder *builder, hr_function function, const hr_expr *input, hr_type type) {
    function.name = "cast";
    bool has_float = hr_type_is_float(input->type) || hr_type_is_float(type);
    const hr_expr *args[] = {input, has_float ? hr_powers_of_ten(builder) : NULL};
    return hr_expr_apply(builder, &function, type, args, 1 + has_float);
}

static const hr_expr *decline_cast(hr_builder *builder, hr_type from, hr_type to) {
    return hr_builder_fail(builder, HR_UNSUPPORTED, "a cast from %s to %s", hr_type_name(from).text,
                           hr_type_name(to).text);
}

static hr_function printing(hr_type type) {
    if (type.id == HR_BOOLEAN) return (hr_function){HR_OP("print_boolean")};
    if (hr_type_is_integer(type)) return (hr_function){HR_OP("print_integer")};
    if (type.id == HR_DECIMAL) return (hr_function){HR_OP("print_decimal", type.scale)};
    return (hr_function){HR_OP("print_float", type.id == HR_FLOAT32)};
}

static const hr_expr *cast_to_string(hr_builder *builder, const hr_expr *input) {
    hr_type string = HR_TYPE(HR_STRING);
    if (input->type.id == HR_BINARY) {
        hr_function check = {HR_OP("check_utf8"), .failure = HR_COMPUTE, .failure_message = "invalid utf8"};
        return apply_cast(builder, check, input, string);
    }
    if (input->type.id == HR_DURATION) return decline_cast(builder, input->type, string);
    if (hr_type_is_temporal(input->type)) return hr_cast_temporal_to_string(builder, input);
    return apply_cast(builder, printing(input->type), input, string);
}

hr_function hr_parsing_function(hr_builder *builder, hr_function function, hr_status failure, hr_type result) {
    function.adds_nulls = failure == HR_OK;
    function.failure = failure;
    function.quoted = 1;
    if (failure != HR_OK)
        function.failure_message =
            hr_builder_format(builder, "conversion from String to %s failed", hr_type_name(result).text);
    return function;
}

static hr_function parsing(hr_type type) {
    if (hr_type_is_integer(type)) return (hr_function){HR_OP("parse_integer", hr_shape_of(type))};
    if (type.id == HR_DECIMAL) return (hr_function){HR_OP("parse_decimal", type.precision, type.scale)};
    return (hr_function){HR_OP("parse_float", type.id == HR_FLOAT32)};
}

const hr_expr *hr_cast_text(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode) {
    if (type.id == HR_STRING) return cast_to_string(builder, input);
    if (input->type.id != HR_STRING || type.id == HR_BOOLEAN || hr_type_is_temporal(type))
        return decline_cast(builder, input->type, type);
    if (type.id == HR_BINARY) return apply_cast(builder, (hr_function){HR_OP("same")}, input, type);
    hr_status failure = mode == HR_CAST_STRICT ? HR_CONVERSION : HR_OK;
    return apply_cast(builder, hr_parsing_function(builder, parsing(type), failure, type), input, type);
}

/* The third argument only gives the result's type. */
const hr_expr *hr_resolve_to_integer(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    hr_type type = call->args[2]->type;
    if (!hr_type_is_integer(type)) return hr_call_reject(call);
    bool strict = call->entry->variant;
    hr_function function = {call->entry->name, HR_OP("parse_in_base", hr_shape_of(type), strict), .adds_nulls = !strict,
                            .failure = HR_COMPUTE, .quoted = 1};
    function.failure_message = "to_integer met a base outside 2 to 36, or text that is not an integer of its type";
    return hr_expr_apply(call->builder, &function, type, call->args, 2);
}
