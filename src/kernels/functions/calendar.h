/* The proleptic Gregorian calendar, for the years -262143 to 262142. Days count from 1970-01-01.
 *
 * An instant is a date or a datetime: a count of ticks, of which a day has `per_day`. */
#pragma once

#include "kernels/functions/integer.h"

/* Sums run on years that start in March, so that a leap day comes last, and from so far back that none is negative. */
enum {
    HR_DAYS_IN_400_YEARS = 146097,
    HR_YEARS_BEFORE_ZERO = 400 * 700,
    HR_DAYS_BEFORE_1970 = HR_DAYS_IN_400_YEARS * 700 + 719468
};

typedef struct {
    i32 year, month, day;
} hr_civil_date;

HR_FN bool hr_calendar_has_day(i64 days) {
    return days >= -96465292 && days <= 95026236;
}

HR_FN bool hr_calendar_has_year(i64 year) {
    return year >= -262143 && year <= 262142;
}

HR_FN hr_civil_date hr_civil_of(i32 days) {
    u32 quarter_days = 4 * ((u32)days + HR_DAYS_BEFORE_1970) + 3;
    u32 century = quarter_days / HR_DAYS_IN_400_YEARS, within_century = quarter_days % HR_DAYS_IN_400_YEARS | 3;
    u32 day_of_year = within_century % 1461 / 4, month = (5 * day_of_year + 2) / 153;
    hr_civil_date date;
    date.year = (i32)(100 * century + within_century / 1461 + (month >= 10)) - HR_YEARS_BEFORE_ZERO;
    date.month = (i32)(month < 10 ? month + 3 : month - 9);
    date.day = (i32)(day_of_year - (153 * month + 2) / 5 + 1);
    return date;
}

HR_FN i32 hr_days_of(i32 year, i32 month, i32 day) {
    u32 years = (u32)year + HR_YEARS_BEFORE_ZERO - (month <= 2), months = (u32)(month <= 2 ? month + 9 : month - 3);
    u32 leap_days = years / 4 - years / 100 + years / 400;
    return (i32)(365 * years + leap_days + (153 * months + 2) / 5 + (u32)day - 1 - HR_DAYS_BEFORE_1970);
}

HR_FN bool hr_year_is_leap(i32 year) {
    return year % (year % 100 ? 4 : 400) == 0;
}

HR_FN i32 hr_month_length(i32 year, i32 month) {
    return month == 2 ? 28 + hr_year_is_leap(year) : 30 + ((month + (month >= 8)) & 1);
}

HR_FN bool hr_is_civil_date(i32 year, i32 month, i32 day) {
    return hr_calendar_has_year(year) && month >= 1 && month <= 12 && day >= 1 && day <= hr_month_length(year, month);
}

/* Monday is 1. */
HR_FN i32 hr_weekday(i64 days) {
    return (i32)hr_modulo(days + 3, 7) + 1;
}

HR_FN i32 hr_ordinal_day(i32 days) {
    return days - hr_days_of(hr_civil_of(days).year, 1, 1) + 1;
}

/* An ISO week belongs to the year of its Thursday. */
HR_FN i32 hr_thursday_of(i32 days) {
    return days + 4 - hr_weekday(days);
}

/* Centuries and millennia start with a year that ends in 1. */
HR_FN i32 hr_span_of_years(i32 year, i32 length) {
    return (i32)hr_floor_divide(year - 1, length) + 1;
}

HR_FN i64 hr_time_of_day(i64 instant, i64 per_day) {
    return hr_modulo(instant, per_day) * (86400000000000ll / per_day);
}

/* The 59th second may run on through a leap second. */
HR_FN bool hr_is_clock_time(i32 hour, i32 minute, i32 second, i32 nanosecond) {
    return (u32)hour < 24 && (u32)minute < 60 && (u32)second < 60 &&
           (u32)nanosecond < (second == 59 ? 2000000000u : 1000000000u);
}

HR_FN i64 hr_clock_time(i32 hour, i32 minute, i32 second, i32 nanosecond) {
    return ((hour * 60 + minute) * 60 + second) * 1000000000ll + nanosecond;
}

/* The functions below give a wide instant, which fits no type when the calendar cannot hold it. */
HR_FN i128 hr_no_instant(void) {
    return (i128)1 << 64;
}

HR_FN i128 hr_instant_of_parts(i32 year, i32 month, i32 day, i64 nanoseconds, i64 per_day) {
    if (!hr_is_civil_date(year, month, day)) return hr_no_instant();
    return (i128)hr_days_of(year, month, day) * per_day + nanoseconds / (86400000000000ll / per_day);
}

/* Moves by whole months, to `day` or the month's last if that is earlier. Day zero keeps the instant's own. */
HR_FN i128 hr_move_months(i64 instant, i64 per_day, i32 months, i32 day) {
    i64 days = hr_floor_divide(instant, per_day);
    if (!hr_calendar_has_day(days)) return hr_no_instant();
    hr_civil_date from = hr_civil_of((i32)days);
    i64 target = 12ll * from.year + from.month - 1 + months, year = hr_floor_divide(target, 12);
    if (!hr_calendar_has_year(year)) return hr_no_instant();
    i32 month = (i32)(target - 12 * year) + 1, last = hr_month_length((i32)year, month), wanted = day ? day : from.day;
    return instant + (i128)(hr_days_of((i32)year, month, wanted < last ? wanted : last) - days) * per_day;
}

/* The start of the instant's period, where periods of `months` count from 1970. */
HR_FN i128 hr_floor_months(i64 instant, i64 per_day, i32 months) {
    i64 days = hr_floor_divide(instant, per_day);
    if (!hr_calendar_has_day(days) || months <= 0) return hr_no_instant();
    hr_civil_date date = hr_civil_of((i32)days);
    i64 excess = hr_modulo(12ll * (date.year - 1970) + date.month - 1, months);
    return hr_move_months(days, 1, (i32)-excess, 1) * per_day;
}
