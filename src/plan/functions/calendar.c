/* The fields of dates and times, and moving about the calendar. */
#include "plan/functions/functions.h"

#include <inttypes.h>

static bool is_instant(hr_type type) {
    return type.id == HR_DATE || type.id == HR_DATETIME;
}

static bool has_int32_from(const hr_call *call, size_t first) {
    for (size_t i = first; i < call->count; i++)
        if (call->args[i]->type.id != HR_INT32) return false;
    return true;
}

/* The entry's detail may read the day as `days`, and `locals` may define more. Outside the calendar a field is null. */
static const hr_expr *apply_field(const hr_call *call, hr_type_id result, const char *locals) {
    hr_type type = call->args[0]->type;
    bool may_leave = type.id != HR_TIME && type.unit != HR_NANOSECONDS;
    if (!locals) return NULL;
    const char *code = hr_builder_format(
        call->builder, "i64 count = hr_floor_divide($0, %" PRId64 "ll); %s{ i32 days = (i32)count; %s $r = (%s)(%s); }",
        hr_ticks_per_day(type), may_leave ? "if (!hr_calendar_has_day(count)) ?r = false; else " : "", locals,
        hr_type_spelling(HR_TYPE(result)), call->entry->detail);
    return hr_call_apply(call, (hr_function){.code = code, .adds_nulls = may_leave}, HR_TYPE(result));
}

static const hr_expr *date_field(const hr_call *call, hr_type_id result) {
    if (!is_instant(call->args[0]->type)) return hr_call_reject(call);
    return apply_field(call, result, "hr_civil_date date = hr_civil_of(days);");
}

static const hr_expr *clock_field(const hr_call *call, hr_type_id result) {
    hr_type type = call->args[0]->type;
    if (type.id != HR_DATETIME && type.id != HR_TIME) return hr_call_reject(call);
    return apply_field(call, result,
                       hr_builder_format(call->builder, "u64 nanoseconds = (u64)hr_time_of_day($0, %" PRId64 "ll);",
                                         hr_ticks_per_day(type)));
}

static const hr_expr *resolve_date_flag(const hr_call *call) {
    return date_field(call, HR_BOOLEAN);
}

static const hr_expr *resolve_date_int8(const hr_call *call) {
    return date_field(call, HR_INT8);
}

static const hr_expr *resolve_date_int16(const hr_call *call) {
    return date_field(call, HR_INT16);
}

static const hr_expr *resolve_date_int32(const hr_call *call) {
    return date_field(call, HR_INT32);
}

static const hr_expr *resolve_clock_int8(const hr_call *call) {
    return clock_field(call, HR_INT8);
}

static const hr_expr *resolve_clock_int32(const hr_call *call) {
    return clock_field(call, HR_INT32);
}

static const hr_expr *resolve_weekday(const hr_call *call) {
    hr_type type = call->args[0]->type;
    if (!is_instant(type)) return hr_call_reject(call);
    /* As in Polars, counting from the first Monday wraps for the four least dates. */
    if (type.id == HR_DATE)
        return hr_call_code(call, HR_TYPE(HR_INT8), "$r = (i8)(((i32)((u32)$0 - 4) %% 7 + 7) %% 7 + 1);");
    return hr_call_code(call, HR_TYPE(HR_INT8), "$r = (i8)hr_weekday(hr_floor_divide($0, %" PRId64 "ll));",
                        hr_ticks_per_day(type));
}

/* `instant` is a dialect expression for a wide instant, and may read `per_day`. */
static const hr_expr *apply_instant(const hr_call *call, hr_type type, const char *instant, const char *message) {
    const char *code = hr_builder_format(
        call->builder, "const i64 per_day = %" PRId64 "ll; i128 exact = %s; $r = (%s)exact; if ($r != exact) $fail;",
        hr_ticks_per_day(type), instant, hr_type_spelling(type));
    return hr_call_apply(call, (hr_function){.code = code, .failure = HR_COMPUTE, .failure_message = message}, type);
}

static const hr_expr *resolve_move(const hr_call *call) {
    if (!is_instant(call->args[0]->type) || !has_int32_from(call, 1)) return hr_call_reject(call);
    return apply_instant(call, call->args[0]->type, call->entry->detail, "a date is out of the calendar's range");
}

static const hr_expr *resolve_make_date(const hr_call *call) {
    if (!has_int32_from(call, 0)) return hr_call_reject(call);
    return apply_instant(call, HR_TYPE(HR_DATE), "hr_instant_of_parts($0, $1, $2, 0, per_day)",
                         "Invalid date components supplied");
}

static const hr_expr *resolve_make_datetime(const hr_call *call) {
    if (!has_int32_from(call, 0)) return hr_call_reject(call);
    char unit = call->entry->detail[0];
    hr_type type = {HR_DATETIME, unit == 'm' ? HR_MILLISECONDS : unit == 'u' ? HR_MICROSECONDS : HR_NANOSECONDS};
    return apply_instant(call, type,
                         "hr_is_clock_time($3, $4, $5, $6) ? "
                         "hr_instant_of_parts($0, $1, $2, hr_clock_time($3, $4, $5, $6), per_day) : hr_no_instant()",
                         "Invalid date or time components supplied");
}

const hr_function_entry hr_calendar_functions[] = {
    {"millennium", 1, 1, resolve_date_int32, "hr_span_of_years(date.year, 1000)"},
    {"century", 1, 1, resolve_date_int32, "hr_span_of_years(date.year, 100)"},
    {"year", 1, 1, resolve_date_int32, "date.year"},
    {"iso_year", 1, 1, resolve_date_int32, "hr_civil_of(hr_thursday_of(days)).year"},
    {"is_leap_year", 1, 1, resolve_date_flag, "hr_year_is_leap(date.year)"},
    {"quarter", 1, 1, resolve_date_int8, "(date.month + 2) / 3"},
    {"month", 1, 1, resolve_date_int8, "date.month"},
    {"days_in_month", 1, 1, resolve_date_int8, "hr_month_length(date.year, date.month)"},
    {"week", 1, 1, resolve_date_int8, "(hr_ordinal_day(hr_thursday_of(days)) + 6) / 7"},
    {"weekday", 1, 1, resolve_weekday},
    {"day", 1, 1, resolve_date_int8, "date.day"},
    {"ordinal_day", 1, 1, resolve_date_int16, "hr_ordinal_day(days)"},
    {"hour", 1, 1, resolve_clock_int8, "nanoseconds / 3600000000000ull"},
    {"minute", 1, 1, resolve_clock_int8, "(u32)(nanoseconds / 60000000000ull) % 60"},
    {"second", 1, 1, resolve_clock_int8, "(u32)(nanoseconds / 1000000000) % 60"},
    {"millisecond", 1, 1, resolve_clock_int32, "(u32)(nanoseconds % 1000000000) / 1000000"},
    {"microsecond", 1, 1, resolve_clock_int32, "(u32)(nanoseconds % 1000000000) / 1000"},
    {"nanosecond", 1, 1, resolve_clock_int32, "nanoseconds % 1000000000"},
    {"month_start", 1, 1, resolve_move, "hr_move_months($0, per_day, 0, 1)"},
    {"month_end", 1, 1, resolve_move, "hr_move_months($0, per_day, 0, 31)"},
    {"add_months", 2, 2, resolve_move, "hr_move_months($0, per_day, $1, 0)"},
    {"floor_months", 2, 2, resolve_move, "hr_floor_months($0, per_day, $1)"},
    {"make_date", 3, 3, resolve_make_date},
    {"make_datetime_ms", 7, 7, resolve_make_datetime, "ms"},
    {"make_datetime_us", 7, 7, resolve_make_datetime, "us"},
    {"make_datetime_ns", 7, 7, resolve_make_datetime, "ns"},
    {0},
};
