/* Dates and times to and from text, by a compiled format (text_calendar_abi.h). */
#pragma once

#include "kernels/functions/calendar.h"
#include "kernels/functions/text_calendar_abi.h"
#include "kernels/functions/text_numbers.h"

HR_TABLE char hr_calendar_names[23][10] = {"January", "February", "March",     "April",    "May",      "June",
                                           "July",    "August",   "September", "October",  "November", "December",
                                           "Monday",  "Tuesday",  "Wednesday", "Thursday", "Friday",   "Saturday",
                                           "Sunday",  "AM",       "PM",        "am",       "pm"};

HR_FN u32 hr_fraction_unit(u32 digits) {
    return digits == 3 ? 1000000 : digits == 6 ? 1000 : 1;
}

HR_FN void hr_fill_fields(i32 *fields, i32 days, i64 nanoseconds) {
    hr_civil_date date = hr_civil_of(days);
    i32 weekday = hr_weekday(days), ordinal = hr_ordinal_day(days), seconds = (i32)(nanoseconds / 1000000000);
    fields[HR_FIELD_YEAR] = date.year;
    fields[HR_FIELD_YEAR_OF_CENTURY] = (date.year % 100 + 100) % 100;
    fields[HR_FIELD_ISO_YEAR] = hr_civil_of(hr_thursday_of(days)).year;
    fields[HR_FIELD_MONTH] = date.month;
    fields[HR_FIELD_DAY] = date.day;
    fields[HR_FIELD_ORDINAL_DAY] = ordinal;
    fields[HR_FIELD_WEEKDAY] = weekday;
    fields[HR_FIELD_WEEKDAY_FROM_SUNDAY] = weekday % 7;
    fields[HR_FIELD_ISO_WEEK] = (hr_ordinal_day(hr_thursday_of(days)) + 6) / 7;
    fields[HR_FIELD_WEEK_FROM_SUNDAY] = (ordinal + 6 - weekday % 7) / 7;
    fields[HR_FIELD_WEEK_FROM_MONDAY] = (ordinal + 7 - weekday) / 7;
    fields[HR_FIELD_HOUR] = seconds / 3600;
    fields[HR_FIELD_HOUR_OF_HALF] = (seconds / 3600 + 11) % 12 + 1;
    fields[HR_FIELD_HALF_OF_DAY] = seconds / (12 * 3600) + 1;
    fields[HR_FIELD_MINUTE] = seconds / 60 % 60;
    fields[HR_FIELD_SECOND] = seconds % 60;
    fields[HR_FIELD_NANOSECOND] = (i32)(nanoseconds % 1000000000);
}

HR_FN void hr_put_field(hr_text_writer *out, hr_format_item item, i32 value) {
    u32 width = item.width, number = (u32)(value < 0 ? -value : value);
    if (item.form == HR_FORM_BYTE) {
        hr_put_byte(out, item.detail);
        return;
    }
    if (item.form == HR_FORM_NAME) {
        const char *name = hr_calendar_names[item.detail + value - 1];
        for (u32 i = 0; name[i] && (width == 0 || i < width); i++) hr_put_byte(out, (u32)name[i]);
        return;
    }
    if (item.form == HR_FORM_YEAR) {
        if (value < 0 || value > 9999) hr_put_byte(out, value < 0 ? '-' : '+');
    } else if (item.form == HR_FORM_NUMBER) {
        for (u32 count = hr_count_digits(number); item.detail && count < width; count++) hr_put_byte(out, item.detail);
        width = 1;
    } else {
        if (width == 0 && number == 0) return;
        if (width == 0) width = number % 1000000 == 0 ? 3 : number % 1000 == 0 ? 6 : 9;
        if (item.form == HR_FORM_POINT_FRACTION) hr_put_byte(out, '.');
        number /= hr_fraction_unit(width);
    }
    hr_put_digits(out, number, width);
}

/* `days` is in the calendar, and `nanoseconds` within a day. */
HR_SLOW_FN str hr_print_instant(const hr_launch_state *launch, i32 days, i64 nanoseconds, str format) {
    const hr_format_item *items = (const hr_format_item *)format.bytes;
    i32 fields[HR_FIELD_COUNT];
    hr_fill_fields(fields, days, nanoseconds);
    hr_text_writer out = hr_new_text_writer();
    do
        for (u32 i = 0; i < format.size / sizeof(hr_format_item); i++)
            hr_put_field(&out, items[i], fields[items[i].field]);
    while (hr_start_writing(&out, launch));
    return hr_written_text(out);
}

/* Polars reads a text in up to two ways. The rigid way wants every field at its full width, every byte as the format
 * has it, and defaults for what the format lacks. The loose way skips whitespace, takes short numbers and either case,
 * and needs a whole date. */
typedef struct {
    str text;
    u32 at;
    bool rigid;
} hr_date_reader;

HR_FN bool hr_accept_byte(hr_date_reader *reader, u32 byte) {
    bool found = reader->at < reader->text.size && reader->text.bytes[reader->at] == byte;
    reader->at += found;
    return found;
}

HR_FN void hr_skip_spaces(hr_date_reader *reader) {
    for (u32 at = reader->at; at < reader->text.size && hr_is_space(hr_next_char(reader->text, &at));) reader->at = at;
}

/* Gives the number of digits read. The value stops growing once it has nine of them. */
HR_FN u32 hr_read_digits(hr_date_reader *reader, u32 most, i32 *value) {
    u32 count = 0;
    for (*value = 0; count < most && reader->at < reader->text.size; count++, reader->at++) {
        u32 digit = (u32)reader->text.bytes[reader->at] - '0';
        if (digit > 9) break;
        if (*value < 100000000) *value = *value * 10 + (i32)digit;
    }
    return count;
}

HR_FN bool hr_read_number(hr_date_reader *reader, hr_format_item item, i32 *value) {
    if (!reader->rigid) hr_skip_spaces(reader);
    u32 end = reader->at + item.width;
    bool is_short_year = reader->rigid && item.field == HR_FIELD_YEAR_OF_CENTURY;
    bool negative = (item.form == HR_FORM_YEAR || is_short_year) && hr_accept_byte(reader, '-');
    bool unbounded = !reader->rigid && item.form == HR_FORM_YEAR && (negative || hr_accept_byte(reader, '+'));
    if (hr_read_digits(reader, unbounded ? ~0u : end - reader->at, value) == 0) return false;
    if (negative) *value = -*value;
    /* The rigid way passes over whatever follows a short year's first digit. */
    if (is_short_year && end <= reader->text.size) reader->at = end;
    return !reader->rigid || reader->at == end;
}

HR_FN bool hr_read_fraction(hr_date_reader *reader, hr_format_item item, i32 *value) {
    *value = 0;
    if (item.form == HR_FORM_POINT_FRACTION && !hr_accept_byte(reader, '.')) return true;
    u32 count = hr_read_digits(reader, item.width ? item.width : 9, value);
    for (u32 i = count; i < 9; i++) *value *= 10;
    if (item.width) return count == item.width;
    i32 ignored;
    hr_read_digits(reader, ~0u, &ignored);
    return count > 0;
}

/* A name's first three letters; then, unless it must be short, all the rest or none. */
HR_FN bool hr_read_name(hr_date_reader *reader, hr_format_item item, i32 *value) {
    i32 count = item.field == HR_FIELD_MONTH ? 12 : item.field == HR_FIELD_WEEKDAY ? 7 : 2;
    u32 any_case = reader->rigid ? 0 : 32, left = reader->text.size - reader->at;
    for (*value = 1; *value <= count; ++*value) {
        const char *name = hr_calendar_names[item.detail + *value - 1];
        u32 same = 0;
        while (name[same] && same < left && !((reader->text.bytes[reader->at + same] ^ (u32)name[same]) & ~any_case))
            same++;
        if (same < 3 && name[same]) continue;
        reader->at += same < 3 || (item.width == 0 && !name[same]) ? same : 3;
        return true;
    }
    return false;
}

HR_FN bool hr_read_offset(hr_date_reader *reader, hr_format_item item, i32 *value) {
    *value = 0;
    hr_skip_spaces(reader);
    if (reader->at == reader->text.size) return false;
    u32 sign = hr_next_char(reader->text, &reader->at);
    if (item.detail && (sign | 32) == 'z') return true;
    i32 hours = 0, minutes = 0;
    if ((sign != '+' && sign != '-' && sign != 0x2212) || hr_read_digits(reader, 2, &hours) != 2) return false;
    do hr_skip_spaces(reader);
    while (hr_accept_byte(reader, ':'));
    bool ends_early = item.detail && reader->at == reader->text.size;
    if (!ends_early && hr_read_digits(reader, 2, &minutes) != 2) return false;
    *value = (sign == '+' ? 1 : -1) * (60 * hours + minutes);
    return hours < 24 && minutes < 60;
}

HR_FN bool hr_read_item(hr_date_reader *reader, hr_format_item item, i32 *fields) {
    if (item.form == HR_FORM_NAME) return hr_read_name(reader, item, &fields[item.field]);
    if (item.form == HR_FORM_OFFSET) return hr_read_offset(reader, item, &fields[item.field]);
    if (item.form >= HR_FORM_FRACTION) return hr_read_fraction(reader, item, &fields[item.field]);
    if (item.form != HR_FORM_BYTE) return hr_read_number(reader, item, &fields[item.field]);
    if (reader->rigid || item.detail >= 0x80 || !hr_is_space(item.detail)) return hr_accept_byte(reader, item.detail);
    hr_skip_spaces(reader);
    return true;
}

#define HR_NO_FIELD (-0x7FFFFFFF)

HR_FN i32 hr_field_or(const i32 *fields, u32 field, i32 otherwise) {
    return fields[field] == HR_NO_FIELD ? otherwise : fields[field];
}

HR_FN bool hr_date_of_fields(const i32 *fields, i32 *days) {
    i32 short_year = fields[HR_FIELD_YEAR_OF_CENTURY], ordinal = hr_field_or(fields, HR_FIELD_ORDINAL_DAY, 1);
    i32 year = hr_field_or(fields, HR_FIELD_YEAR, 1);
    if (short_year != HR_NO_FIELD) year = short_year + (short_year < 70 ? 2000 : 1900);
    i32 month = hr_field_or(fields, HR_FIELD_MONTH, 1), day = hr_field_or(fields, HR_FIELD_DAY, 1);
    if (!hr_is_civil_date(year, month, day) || ordinal < 1 || ordinal > 365 + hr_year_is_leap(year)) return false;
    *days = hr_days_of(year, month, day) + ordinal - 1;
    return fields[HR_FIELD_WEEKDAY] == HR_NO_FIELD || fields[HR_FIELD_WEEKDAY] == hr_weekday(*days);
}

HR_FN bool hr_time_of_fields(const i32 *fields, bool allows_leap_second, i64 *nanoseconds) {
    i32 hour = hr_field_or(fields, HR_FIELD_HOUR, 0), of_half = hr_field_or(fields, HR_FIELD_HOUR_OF_HALF, 12);
    i32 minute = hr_field_or(fields, HR_FIELD_MINUTE, 0), second = hr_field_or(fields, HR_FIELD_SECOND, 0);
    hour += of_half % 12 + 12 * (hr_field_or(fields, HR_FIELD_HALF_OF_DAY, 1) - 1);
    *nanoseconds = hr_clock_time(hour, minute, second, hr_field_or(fields, HR_FIELD_NANOSECOND, 0));
    *nanoseconds -= hr_field_or(fields, HR_FIELD_OFFSET, 0) * 60000000000ll;
    return hour < 24 && of_half >= 1 && of_half <= 12 && minute < 60 && second < 60 + allows_leap_second;
}

/* Tries the rigid way and then the loose way, of those allowed. A leap second or an offset from UTC can take
 * *nanoseconds outside the day. */
HR_SLOW_FN bool hr_parse_instant(str text, str format, bool rigid, bool loose, i32 *days, i64 *nanoseconds) {
    const hr_format_item *items = (const hr_format_item *)format.bytes;
    u32 count = format.size / sizeof(hr_format_item);
    for (u32 way = !rigid; way < 1u + loose; way++) {
        hr_date_reader reader;
        reader.text = text;
        reader.at = 0;
        reader.rigid = way == 0;
        i32 fields[HR_FIELD_COUNT];
        for (u32 i = 0; i < HR_FIELD_COUNT; i++) fields[i] = HR_NO_FIELD;
        bool negative = reader.rigid && count > 0 && items[0].form == HR_FORM_YEAR && hr_accept_byte(&reader, '-');
        u32 read = 0;
        while (read < count && hr_read_item(&reader, items[read], fields)) read++;
        if (read < count || reader.at != text.size) continue;
        if (negative) fields[HR_FIELD_YEAR] = -fields[HR_FIELD_YEAR];
        if (hr_date_of_fields(fields, days) && hr_time_of_fields(fields, !reader.rigid, nanoseconds)) return true;
    }
    return false;
}
