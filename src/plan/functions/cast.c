/* Casts among the types that are not text. */
#include "plan/functions/cast.h"

#include "plan/functions/decimal.h"

#include <inttypes.h>

static const hr_expr *apply_cast(hr_builder *builder, const hr_expr *input, hr_type type, hr_function function) {
    function.name = "cast";
    return hr_expr_apply(builder, &function, type, &input, 1);
}

static const char *assign(hr_builder *builder, hr_type type, const char *value) {
    return value ? hr_builder_format(builder, "$r = (%s)(%s);", hr_type_spelling(type), value) : NULL;
}

const hr_expr *hr_cast_always(hr_builder *builder, const hr_expr *input, hr_type type, const char *value) {
    return apply_cast(builder, input, type, (hr_function){.code = assign(builder, type, value)});
}

const hr_expr *hr_cast_where(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode,
                             const char *condition, const char *value) {
    const char *assignment = assign(builder, type, value);
    if (!input || !condition || !assignment) return NULL;
    bool strict = mode == HR_CAST_STRICT;
    hr_function function = {.adds_nulls = !strict};
    function.code =
        hr_builder_format(builder, "if (%s) %s else %s;", condition, assignment, strict ? "$fail" : "?r = false");
    if (strict) {
        function.failure = HR_CONVERSION;
        function.quoted = 1;
        function.failure_message = hr_builder_format(builder, "conversion from %s to %s failed",
                                                     hr_type_name(input->type).text, hr_type_name(type).text);
    }
    return apply_cast(builder, input, type, function);
}

const hr_expr *hr_cast_keeping_value(hr_builder *builder, const hr_expr *input, hr_type type) {
    if (!input || hr_type_equal(input->type, type)) return input;
    return apply_cast(builder, input, type, (hr_function){.code = assign(builder, type, "$0"), .keeps_value = true});
}

static int value_bits(hr_type type) {
    return 8 * hr_type_width(type) - !hr_type_is_unsigned(type);
}

typedef struct {
    __int128 least, greatest;
} range;

static range range_of(hr_type type) {
    if (type.id == HR_BOOLEAN) return (range){0, 1};
    if (type.id == HR_TIME) return (range){0, hr_ticks_per_day(type) - 1};
    if (type.id == HR_DECIMAL)
        return (range){1 - hr_decimal_limit(type.precision), hr_decimal_limit(type.precision) - 1};
    __int128 limit = (__int128)1 << value_bits(type);
    return (range){hr_type_is_unsigned(type) ? 0 : -limit, limit - 1};
}

/* Takes the number that `input` is held as to an integer or a temporal type. */
static const hr_expr *cast_whole(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode) {
    if (!input) return NULL;
    range from = range_of(input->type), to = range_of(type);
    __int128 value;
    if (hr_expr_as_whole(input, &value) && value >= to.least && value <= to.greatest)
        return hr_expr_whole(builder, type, value);
    if (from.least >= to.least && from.greatest <= to.greatest) return hr_cast_keeping_value(builder, input, type);
    if (type.id == HR_TIME) return hr_cast_where(builder, input, type, mode, "(u64)$0 < 86400000000000ull", "$0");
    if (mode == HR_CAST_WRAPPING && input->type.id != HR_DECIMAL) return hr_cast_always(builder, input, type, "$0");
    const char *survives = hr_builder_format(builder, "(i128)(%s)$0 == (i128)$0", hr_type_spelling(type));
    return hr_cast_where(builder, input, type, mode, survives, "$0");
}

static const hr_expr *cast_float(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode) {
    if (type.id == HR_TIME) return cast_whole(builder, cast_float(builder, input, HR_TYPE(HR_INT64), mode), type, mode);
    if (type.id == HR_DECIMAL) {
        const char *value = hr_builder_format(builder, "hr_decimal_of_f64($0, %d)", type.scale);
        if (!value) return NULL;
        const char *fits = hr_builder_format(builder, "hr_decimal_fits(%s, %d)", value, type.precision);
        return hr_cast_where(builder, input, type, mode, fits, value);
    }
    bool saturates = mode == HR_CAST_WRAPPING;
    const char *code = hr_builder_format(builder, "hr_float_%s($0, %d, %s)", saturates ? "saturate" : "fits",
                                         value_bits(type), hr_type_is_unsigned(type) ? "false" : "true");
    return saturates ? hr_cast_always(builder, input, type, code)
                     : hr_cast_where(builder, input, type, mode, code, "$0");
}

static const hr_expr *cast_decimal(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode) {
    if (type.id == HR_DECIMAL) return hr_decimal_rescale(builder, input, type, mode);
    if (hr_type_is_float(type))
        return hr_cast_always(
            builder, input, type,
            hr_builder_format(builder, "hr_decimal_to_float($0, %d, %d)", input->type.scale, type.id == HR_FLOAT32));
    const hr_expr *whole = hr_decimal_rescale(builder, input, hr_decimal_type(HR_MAX_PRECISION, 0), mode);
    return cast_whole(builder, whole ? hr_decimal_narrow(builder, whole) : NULL, type,
                      mode == HR_CAST_STRICT ? mode : HR_CAST_OR_NULL);
}

/* Instants round down, and durations towards zero. */
static const hr_expr *change_unit(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode) {
    int64_t from = hr_ticks_per_day(input->type), to = hr_ticks_per_day(type);
    if (from == to) return hr_cast_keeping_value(builder, input, type);
    if (from > to) {
        const char *value = hr_builder_format(builder, "%s($0, %" PRId64 "ll)",
                                              type.id == HR_DURATION ? "hr_quotient" : "hr_floor_divide", from / to);
        if (range_of(input->type).greatest / (from / to) <= range_of(type).greatest)
            return hr_cast_always(builder, input, type, value);
        return cast_whole(builder, hr_cast_always(builder, input, HR_TYPE(HR_INT64), value), type, mode);
    }
    const char *value = hr_builder_format(builder, "$0 * %" PRId64 "ll", to / from);
    if (range_of(input->type).least * (to / from) >= INT64_MIN) return hr_cast_always(builder, input, type, value);
    const char *fits = hr_builder_format(builder, "hr_product_fits($0, %" PRId64 "ll)", to / from);
    return hr_cast_where(builder, input, type, mode, fits, value);
}

static const hr_expr *cast_temporal(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode) {
    if (type.id != HR_TIME) return change_unit(builder, input, type, mode);
    return hr_cast_always(
        builder, input, type,
        hr_builder_format(builder, "hr_time_of_day($0, %" PRId64 "ll)", hr_ticks_per_day(input->type)));
}

static bool is_castable(hr_type from, hr_type to) {
    if (hr_type_is_integer(from) || hr_type_is_float(from) || hr_type_is_integer(to) || hr_type_is_float(to))
        return true;
    switch (from.id) {
    case HR_BOOLEAN: return hr_type_is_temporal(to);
    case HR_DECIMAL: return !hr_type_is_temporal(to);
    case HR_DATE: return to.id == HR_DATETIME;
    case HR_DATETIME: return hr_type_is_temporal(to) && to.id != HR_DURATION;
    default: return to.id == HR_DURATION;
    }
}

const hr_expr *hr_expr_cast(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode) {
    if (!hr_builder_accepts(builder, input)) return NULL;
    if (!hr_type_is_valid(type) || (unsigned)mode > HR_CAST_WRAPPING)
        return hr_builder_fail(builder, HR_INVALID, "a cast's type or mode is not valid");
    hr_type from = input->type;
    if (hr_type_equal(from, type)) return input;
    if (hr_type_is_text(from) || hr_type_is_text(type)) return hr_cast_text(builder, input, type, mode);
    if (!is_castable(from, type))
        return hr_builder_fail(builder, HR_INVALID, "there is no cast from %s to %s", hr_type_name(from).text,
                               hr_type_name(type).text);
    if (type.id == HR_BOOLEAN) return hr_cast_always(builder, input, type, "$0 != 0");
    if (from.id == HR_DECIMAL) return cast_decimal(builder, input, type, mode);
    if (hr_type_is_float(type)) return hr_cast_always(builder, input, type, "$0");
    if (hr_type_is_float(from)) return cast_float(builder, input, type, mode);
    if (type.id == HR_DECIMAL) return hr_decimal_rescale(builder, input, type, mode);
    if (hr_type_is_temporal(from) && hr_type_is_temporal(type)) return cast_temporal(builder, input, type, mode);
    return cast_whole(builder, input, type, mode);
}
