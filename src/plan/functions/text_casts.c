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
static const hr_expr *powers_of_ten(hr_builder *builder) {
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

/* The widths of the fraction and the exponent, as arguments. */
static const char *float_layout(hr_type type) {
    return type.id == HR_FLOAT32 ? "23, 8" : "52, 11";
}

/* Code that involves a float gets the powers of ten as $1. */
static const hr_expr *apply_cast(hr_builder *builder, hr_function function, const hr_expr *input, hr_type type) {
    bool has_float = hr_type_is_float(input->type) || hr_type_is_float(type);
    const hr_expr *args[] = {input, has_float ? powers_of_ten(builder) : NULL};
    return hr_expr_apply(builder, &function, type, args, 1 + has_float);
}

static const hr_expr *decline_cast(hr_builder *builder, hr_type from, hr_type to) {
    return hr_builder_fail(builder, HR_UNSUPPORTED, "a cast from %s to %s", hr_type_name(from).text,
                           hr_type_name(to).text);
}

static const char *printing_code(hr_builder *builder, hr_type type) {
    if (type.id == HR_BOOLEAN) return "$r = hr_print_boolean($launch, $0);";
    if (hr_type_is_signed(type)) return "$r = hr_print_integer($launch, (u64)$0, $0 < 0);";
    if (hr_type_is_unsigned(type)) return "$r = hr_print_integer($launch, $0, false);";
    if (type.id == HR_DECIMAL) return hr_builder_format(builder, "$r = hr_print_decimal($launch, $0, %d);", type.scale);
    return hr_builder_format(builder, "$r = hr_print_float($launch, hr_bits_of_%s($0), %s, $1);",
                             hr_type_spelling(type), float_layout(type));
}

static const hr_expr *cast_to_string(hr_builder *builder, const hr_expr *input) {
    hr_type string = HR_TYPE(HR_STRING);
    if (input->type.id == HR_BINARY) {
        hr_function function = hr_text_function("cast", "if (hr_is_utf8($0)) $r = $0; else $fail;");
        function.failure = HR_COMPUTE;
        function.failure_message = "invalid utf8";
        return apply_cast(builder, function, input, string);
    }
    if (input->type.id == HR_DURATION) return decline_cast(builder, input->type, string);
    if (hr_type_is_temporal(input->type)) return hr_cast_temporal_to_string(builder, input);
    return apply_cast(builder, hr_text_function("cast", printing_code(builder, input->type)), input, string);
}

hr_function hr_parsing_function(hr_builder *builder, const char *name, const char *parse, hr_status failure,
                                hr_type result) {
    if (!parse) return (hr_function){0};
    const char *code = failure == HR_OK ? hr_builder_format(builder, "bool parsed; %s ?r = parsed;", parse)
                                        : hr_builder_format(builder, "bool parsed; %s if (!parsed) $fail;", parse);
    hr_function function = hr_text_function(name, code);
    function.failure = failure;
    function.quoted = 1;
    if (failure != HR_OK)
        function.failure_message =
            hr_builder_format(builder, "conversion from String to %s failed", hr_type_name(result).text);
    return function;
}

static const char *integer_parsing_code(hr_builder *builder, hr_type type, const char *base) {
    bool is_signed = hr_type_is_signed(type);
    return hr_builder_format(builder,
                             "u64 bits = 0; parsed = hr_parse_integer($0, %s, ~0ull >> %d, %d, &bits); $r = (%s)bits;",
                             base, 64 - 8 * hr_type_width(type) + is_signed, is_signed, hr_type_spelling(type));
}

static const char *parsing_code(hr_builder *builder, hr_type type) {
    if (hr_type_is_integer(type)) return integer_parsing_code(builder, type, "10");
    if (type.id == HR_DECIMAL)
        return hr_builder_format(builder,
                                 "i128 value = 0; parsed = hr_parse_decimal($0, %d, %d, &value); "
                                 "if (parsed) $r = (%s)value;",
                                 type.precision, type.scale, hr_type_spelling(type));
    return hr_builder_format(builder,
                             "u64 bits = 0; parsed = hr_parse_float($0, %s, $1, &bits); $r = hr_%s_of_bits((u%d)bits);",
                             float_layout(type), hr_type_spelling(type), 8 * hr_type_width(type));
}

const hr_expr *hr_cast_text(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode) {
    if (type.id == HR_STRING) return cast_to_string(builder, input);
    if (input->type.id != HR_STRING || type.id == HR_BOOLEAN || hr_type_is_temporal(type))
        return decline_cast(builder, input->type, type);
    if (type.id == HR_BINARY) return apply_cast(builder, hr_text_function("cast", "$r = $0;"), input, type);
    hr_status failure = mode == HR_CAST_STRICT ? HR_CONVERSION : HR_OK;
    return apply_cast(builder, hr_parsing_function(builder, "cast", parsing_code(builder, type), failure, type), input,
                      type);
}

/* The third argument only gives the result's type. A base outside 2 to 36 fails, strict or not. */
const hr_expr *hr_resolve_to_integer(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    hr_builder *builder = call->builder;
    hr_type type = call->args[2]->type;
    if (!hr_type_is_integer(type)) return hr_call_reject(call);
    bool strict = strcmp(hr_after_signature(call), "strict") == 0;
    const char *parse = integer_parsing_code(builder, type, "$1");
    if (parse) parse = hr_builder_format(builder, "if ($1 - 2u > 34) $fail; %s", parse);
    hr_function function = hr_parsing_function(builder, call->entry->name, parse, strict ? HR_COMPUTE : HR_OK, type);
    function.failure = HR_COMPUTE;
    function.quoted = 1;
    function.failure_message = "to_integer met a base outside 2 to 36, or text that is not an integer of its type";
    return hr_expr_apply(builder, &function, type, call->args, 2);
}
