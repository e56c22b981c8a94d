/* The fields of dates and times, and moving about the calendar. */
#include "plan/functions/functions.h"

static bool is_instant(hr_type type) {
    return type.id == HR_DATE || type.id == HR_DATETIME;
}

static bool has_int32_from(const hr_call *call, size_t first) {
    for (size_t i = first; i < call->count; i++)
        if (call->args[i]->type.id != HR_INT32) return false;
    return true;
}

static hr_type_id type_of_field(int64_t field) {
    if (field <= HR_ISO_YEAR || field >= HR_MILLISECOND) return HR_INT32;
    return field == HR_IS_LEAP_YEAR ? HR_BOOLEAN : field == HR_ORDINAL_DAY ? HR_INT16 : HR_INT8;
}

/* Outside the calendar a field is null. */
static const hr_expr *resolve_field(const hr_call *call) {
    hr_type type = call->args[0]->type;
    int64_t field = call->entry->variant;
    if (type.id != HR_DATETIME && type.id != (field < HR_HOUR ? HR_DATE : HR_TIME)) return hr_call_reject(call);
    bool may_leave = type.id != HR_TIME && type.unit != HR_NANOSECONDS;
    hr_function function = {HR_OP("calendar_field", hr_ticks_per_day(type), field, may_leave), .adds_nulls = may_leave};
    return hr_call_apply(call, function, HR_TYPE(type_of_field(field)));
}

static const hr_expr *resolve_weekday(const hr_call *call) {
    hr_type type = call->args[0]->type;
    return is_instant(type) ? HR_CALL_OP(call, HR_TYPE(HR_INT8), "weekday", hr_ticks_per_day(type))
                            : hr_call_reject(call);
}

static const hr_expr *apply_instant(const hr_call *call, hr_type type, const char *message) {
    hr_function function = {HR_OP(call->entry->detail, hr_ticks_per_day(type), call->entry->variant),
                            .failure = HR_COMPUTE, .failure_message = message};
    return hr_call_apply(call, function, type);
}

static const hr_expr *resolve_move(const hr_call *call) {
    if (!is_instant(call->args[0]->type) || !has_int32_from(call, 1)) return hr_call_reject(call);
    return apply_instant(call, call->args[0]->type, "a date is out of the calendar's range");
}

static const hr_expr *resolve_make_date(const hr_call *call) {
    if (!has_int32_from(call, 0)) return hr_call_reject(call);
    return apply_instant(call, HR_TYPE(HR_DATE), "Invalid date components supplied");
}

static const hr_expr *resolve_make_datetime(const hr_call *call) {
    if (!has_int32_from(call, 0)) return hr_call_reject(call);
    return apply_instant(call, (hr_type){HR_DATETIME, (hr_time_unit)call->entry->variant},
                         "Invalid date or time components supplied");
}

const hr_function_entry hr_calendar_functions[] = {
    {"millennium", 1, 1, resolve_field, .variant = HR_MILLENNIUM},
    {"century", 1, 1, resolve_field, .variant = HR_CENTURY},
    {"year", 1, 1, resolve_field, .variant = HR_YEAR},
    {"iso_year", 1, 1, resolve_field, .variant = HR_ISO_YEAR},
    {"is_leap_year", 1, 1, resolve_field, .variant = HR_IS_LEAP_YEAR},
    {"quarter", 1, 1, resolve_field, .variant = HR_QUARTER},
    {"month", 1, 1, resolve_field, .variant = HR_MONTH},
    {"days_in_month", 1, 1, resolve_field, .variant = HR_DAYS_IN_MONTH},
    {"week", 1, 1, resolve_field, .variant = HR_WEEK},
    {"day", 1, 1, resolve_field, .variant = HR_DAY},
    {"ordinal_day", 1, 1, resolve_field, .variant = HR_ORDINAL_DAY},
    {"hour", 1, 1, resolve_field, .variant = HR_HOUR},
    {"minute", 1, 1, resolve_field, .variant = HR_MINUTE},
    {"second", 1, 1, resolve_field, .variant = HR_SECOND},
    {"millisecond", 1, 1, resolve_field, .variant = HR_MILLISECOND},
    {"microsecond", 1, 1, resolve_field, .variant = HR_MICROSECOND},
    {"nanosecond", 1, 1, resolve_field, .variant = HR_NANOSECOND},
    {"weekday", 1, 1, resolve_weekday},
    {"month_start", 1, 1, resolve_move, "day_of_its_month", 1},
    {"month_end", 1, 1, resolve_move, "day_of_its_month", 31},
    {"add_months", 2, 2, resolve_move, "add_months"},
    {"floor_months", 2, 2, resolve_move, "floor_months"},
    {"make_date", 3, 3, resolve_make_date, "make_date"},
    {"make_datetime_ms", 7, 7, resolve_make_datetime, "make_datetime", HR_MILLISECONDS},
    {"make_datetime_us", 7, 7, resolve_make_datetime, "make_datetime", HR_MICROSECONDS},
    {"make_datetime_ns", 7, 7, resolve_make_datetime, "make_datetime", HR_NANOSECONDS},
    {0},
};
