/* Operations on dates and times. */
#pragma once

#include "kernels/functions/text_calendar.h"
#include "kernels/operations/operation.h"

HR_FN i32 hr_date_field(i32 days, i64 field) {
    hr_civil_date date = hr_civil_of(field == HR_ISO_YEAR ? hr_thursday_of(days) : days);
    switch (field) {
    case HR_MILLENNIUM: return hr_span_of_years(date.year, 1000);
    case HR_CENTURY: return hr_span_of_years(date.year, 100);
    case HR_IS_LEAP_YEAR: return hr_year_is_leap(date.year);
    case HR_QUARTER: return (date.month + 2) / 3;
    case HR_MONTH: return date.month;
    case HR_DAYS_IN_MONTH: return hr_month_length(date.year, date.month);
    case HR_WEEK: return (hr_ordinal_day(hr_thursday_of(days)) + 6) / 7;
    case HR_DAY: return date.day;
    case HR_ORDINAL_DAY: return hr_ordinal_day(days);
    default: return date.year;
    }
}

HR_FN u32 hr_clock_field(u64 nanoseconds, i64 field) {
    if (field == HR_HOUR) return (u32)(nanoseconds / 3600000000000ull);
    if (field == HR_MINUTE) return (u32)(nanoseconds / 60000000000ull) % 60;
    if (field == HR_SECOND) return (u32)(nanoseconds / 1000000000) % 60;
    u32 fraction = (u32)(nanoseconds % 1000000000);
    return field == HR_MILLISECOND ? fraction / 1000000 : field == HR_MICROSECOND ? fraction / 1000 : fraction;
}

HR_OPERATION i32 hr_op_calendar_field(i64 instant, hr_failure *failed, hr_fixed per_day, hr_fixed field,
                                      hr_fixed may_leave_calendar) {
    i64 days = per_day == 1 ? instant : hr_floor_divide(instant, per_day);
    *failed = may_leave_calendar && !hr_calendar_has_day(days);
    if (*failed) return 0;
    if (field < HR_HOUR) return hr_date_field((i32)days, field);
    return (i32)hr_clock_field((u64)hr_time_of_day(instant, per_day), field);
}

/* As in Polars, counting a date from the first Monday wraps for the four least. */
HR_OPERATION i32 hr_op_weekday(i64 instant, hr_fixed per_day) {
    return per_day == 1 ? ((i32)((u32)instant - 4) % 7 + 7) % 7 + 1 : hr_weekday(hr_floor_divide(instant, per_day));
}

HR_FN i64 hr_narrow_instant(i128 exact, i64 per_day, bool *failed) {
    i64 instant = per_day == 1 ? (i32)exact : (i64)exact;
    *failed = instant != exact;
    return instant;
}

HR_HEAVY_OPERATION i64 hr_op_day_of_its_month(i64 instant, hr_failure *failed, hr_fixed per_day, hr_fixed day) {
    return hr_narrow_instant(hr_move_months(instant, per_day, 0, (i32)day), per_day, failed);
}

HR_HEAVY_OPERATION i64 hr_op_add_months(i64 instant, i32 months, hr_failure *failed, hr_fixed per_day) {
    return hr_narrow_instant(hr_move_months(instant, per_day, months, 0), per_day, failed);
}

HR_HEAVY_OPERATION i64 hr_op_floor_months(i64 instant, i32 months, hr_failure *failed, hr_fixed per_day) {
    return hr_narrow_instant(hr_floor_months(instant, per_day, months), per_day, failed);
}

HR_HEAVY_OPERATION i64 hr_op_make_date(i32 year, i32 month, i32 day, hr_failure *failed) {
    return hr_narrow_instant(hr_instant_of_parts(year, month, day, 0, 1), 1, failed);
}

HR_HEAVY_OPERATION i64 hr_op_make_datetime(i32 year, i32 month, i32 day, i32 hour, i32 minute, i32 second,
                                           i32 nanosecond, hr_failure *failed, hr_fixed per_day) {
    i128 exact = hr_is_clock_time(hour, minute, second, nanosecond)
                     ? hr_instant_of_parts(year, month, day, hr_clock_time(hour, minute, second, nanosecond), per_day)
                     : hr_no_instant();
    return hr_narrow_instant(exact, per_day, failed);
}

HR_HEAVY_OPERATION str hr_op_print_instant(const hr_launch_state *launch, i64 instant, str format, hr_failure *failed,
                                           hr_fixed per_day) {
    i64 days = hr_floor_divide(instant, per_day);
    *failed = !hr_calendar_has_day(days);
    return *failed ? hr_str(0, 0) : hr_print_instant(launch, (i32)days, hr_time_of_day(instant, per_day), format);
}

/* Past the range of its unit, a datetime wraps, as in Polars. */
HR_HEAVY_OPERATION i64 hr_op_parse_instant(str text, str format, hr_failure *failed, hr_fixed per_day, hr_fixed is_time,
                                           hr_fixed rigid, hr_fixed loose) {
    i32 days = 0;
    i64 nanoseconds = 0;
    *failed = !hr_parse_instant(text, format, rigid != 0, loose != 0, &days, &nanoseconds) ||
              (is_time && nanoseconds >= per_day);
    if (*failed) return 0;
    if (is_time || per_day == 1) return is_time ? nanoseconds : days;
    return (i64)((u64)(i64)days * (u64)per_day + (u64)hr_floor_divide(nanoseconds, 86400000000000ll / per_day));
}
