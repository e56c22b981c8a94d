/* Casts among the types that are not text. */
#include "plan/functions/cast.h"

#include "plan/functions/decimal.h"

const hr_expr *hr_cast_always(hr_builder *builder, const hr_expr *input, hr_type type, hr_function function) {
    function.name = "cast";
    return hr_expr_apply(builder, &function, type, &input, 1);
}

const hr_expr *hr_cast_where(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode,
                             hr_function function) {
    if (!input) return NULL;
    function.adds_nulls = mode != HR_CAST_STRICT;
    if (mode == HR_CAST_STRICT) {
        function.failure = HR_CONVERSION;
        function.quoted = 1;
        function.failure_message = hr_builder_format(builder, "conversion from %s to %s failed",
                                                     hr_type_name(input->type).text, hr_type_name(type).text);
    }
    return hr_cast_always(builder, input, type, function);
}

const hr_expr *hr_cast_keeping_value(hr_builder *builder, const hr_expr *input, hr_type type) {
    if (!input || hr_type_equal(input->type, type)) return input;
    return hr_cast_always(builder, input, type, (hr_function){HR_OP("whole"), .keeps_value = true});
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
    if (mode == HR_CAST_WRAPPING && input->type.id != HR_DECIMAL && type.id != HR_TIME)
        return hr_cast_always(builder, input, type, (hr_function){HR_OP("whole")});
    hr_function within = {HR_OP("whole_within", (int64_t)to.least, (int64_t)(uint64_t)to.greatest)};
    return hr_cast_where(builder, input, type, mode, within);
}

static const hr_expr *cast_float(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode) {
    if (type.id == HR_TIME) return cast_whole(builder, cast_float(builder, input, HR_TYPE(HR_INT64), mode), type, mode);
    if (type.id == HR_DECIMAL)
        return hr_cast_where(builder, input, type, mode,
                             (hr_function){HR_OP("float_to_decimal", type.scale, type.precision)});
    bool saturates = mode == HR_CAST_WRAPPING;
    hr_function function = {
        HR_OP(saturates ? "saturate" : "float_to_whole", value_bits(type), !hr_type_is_unsigned(type))};
    return saturates ? hr_cast_always(builder, input, type, function)
                     : hr_cast_where(builder, input, type, mode, function);
}

static const hr_expr *cast_to_float(hr_builder *builder, const hr_expr *input, hr_type type) {
    hr_type from = input->type;
    hr_function function = {HR_OP(type.id == HR_FLOAT32 ? "whole_to_f32" : "whole_to_f64", !hr_type_is_unsigned(from))};
    if (hr_type_is_float(from)) function = (hr_function){HR_OP("float")};
    if (from.id == HR_DECIMAL) function = (hr_function){HR_OP("decimal_to_float", from.scale, type.id == HR_FLOAT32)};
    return hr_cast_always(builder, input, type, function);
}

static const hr_expr *cast_decimal(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode) {
    if (type.id == HR_DECIMAL) return hr_decimal_rescale(builder, input, type, mode);
    const hr_expr *whole = hr_decimal_rescale(builder, input, hr_decimal_type(HR_MAX_PRECISION, 0), mode);
    return cast_whole(builder, whole ? hr_decimal_narrow(builder, whole) : NULL, type,
                      mode == HR_CAST_STRICT ? mode : HR_CAST_OR_NULL);
}

/* Instants round down, and durations towards zero. */
static const hr_expr *change_unit(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode) {
    int64_t from = hr_ticks_per_day(input->type), to = hr_ticks_per_day(type);
    if (from == to) return hr_cast_keeping_value(builder, input, type);
    if (from > to) {
        hr_function coarsen = {HR_OP("coarsen", from / to, type.id != HR_DURATION)};
        if (range_of(input->type).greatest / (from / to) <= range_of(type).greatest)
            return hr_cast_always(builder, input, type, coarsen);
        return cast_whole(builder, hr_cast_always(builder, input, HR_TYPE(HR_INT64), coarsen), type, mode);
    }
    hr_function refine = {HR_OP("refine", to / from)};
    if (range_of(input->type).least * (to / from) >= INT64_MIN) return hr_cast_always(builder, input, type, refine);
    return hr_cast_where(builder, input, type, mode, refine);
}

static const hr_expr *cast_temporal(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode) {
    if (type.id != HR_TIME) return change_unit(builder, input, type, mode);
    return hr_cast_always(builder, input, type, (hr_function){HR_OP("time_of_day", hr_ticks_per_day(input->type))});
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
    bool is_flat = hr_type_is_flat(from) && hr_type_is_flat(type);
    if (is_flat && (hr_type_is_text(from) || hr_type_is_text(type))) return hr_cast_text(builder, input, type, mode);
    if (!is_flat || !is_castable(from, type))
        return hr_builder_fail(builder, HR_INVALID, "there is no cast from %s to %s", hr_type_name(from).text,
                               hr_type_name(type).text);
    const char *not_zero = hr_type_is_float(from) ? "float_is_not_zero" : "whole_is_not_zero";
    if (type.id == HR_BOOLEAN) return hr_cast_always(builder, input, type, (hr_function){HR_OP(not_zero)});
    if (hr_type_is_float(type)) return cast_to_float(builder, input, type);
    if (from.id == HR_DECIMAL) return cast_decimal(builder, input, type, mode);
    if (hr_type_is_float(from)) return cast_float(builder, input, type, mode);
    if (type.id == HR_DECIMAL) return hr_decimal_rescale(builder, input, type, mode);
    if (hr_type_is_temporal(from) && hr_type_is_temporal(type)) return cast_temporal(builder, input, type, mode);
    return cast_whole(builder, input, type, mode);
}
