/* strftime and strptime. A format is compiled here, and reaches the kernel as a literal. */
#include "base/numbers.h"
#include "kernels/functions/text_calendar_abi.h"
#include "plan/functions/text.h"

#include <string.h>

#define FIELD(name) (1U << HR_FIELD_##name)
enum { DATE_FIELDS = FIELD(HOUR) - 1, TIME_FIELDS = FIELD(OFFSET) - FIELD(HOUR) };

typedef struct {
    const char *spelling; /* after the percent sign */
    bool rigid;           /* Polars' rigid parser knows it */
    hr_format_item item;
    const char *expansion; /* for one that stands for several */
} directive;

static const directive directives[] = {
    {"Y", true, {HR_FORM_YEAR, HR_FIELD_YEAR, 4}},
    {"G", false, {HR_FORM_YEAR, HR_FIELD_ISO_YEAR, 4}},
    {"y", true, {HR_FORM_NUMBER, HR_FIELD_YEAR_OF_CENTURY, 2, '0'}},
    {"m", true, {HR_FORM_NUMBER, HR_FIELD_MONTH, 2, '0'}},
    {"d", true, {HR_FORM_NUMBER, HR_FIELD_DAY, 2, '0'}},
    {"e", false, {HR_FORM_NUMBER, HR_FIELD_DAY, 2, ' '}},
    {"j", false, {HR_FORM_NUMBER, HR_FIELD_ORDINAL_DAY, 3, '0'}},
    {"u", false, {HR_FORM_NUMBER, HR_FIELD_WEEKDAY, 1}},
    {"w", false, {HR_FORM_NUMBER, HR_FIELD_WEEKDAY_FROM_SUNDAY, 1}},
    {"V", false, {HR_FORM_NUMBER, HR_FIELD_ISO_WEEK, 2, '0'}},
    {"U", false, {HR_FORM_NUMBER, HR_FIELD_WEEK_FROM_SUNDAY, 2, '0'}},
    {"W", false, {HR_FORM_NUMBER, HR_FIELD_WEEK_FROM_MONDAY, 2, '0'}},
    {"H", true, {HR_FORM_NUMBER, HR_FIELD_HOUR, 2, '0'}},
    {"k", false, {HR_FORM_NUMBER, HR_FIELD_HOUR, 2, ' '}},
    {"I", false, {HR_FORM_NUMBER, HR_FIELD_HOUR_OF_HALF, 2, '0'}},
    {"l", false, {HR_FORM_NUMBER, HR_FIELD_HOUR_OF_HALF, 2, ' '}},
    {"M", true, {HR_FORM_NUMBER, HR_FIELD_MINUTE, 2, '0'}},
    {"S", true, {HR_FORM_NUMBER, HR_FIELD_SECOND, 2, '0'}},
    {"f", false, {HR_FORM_NUMBER, HR_FIELD_NANOSECOND, 9, '0'}},
    {"b", true, {HR_FORM_NAME, HR_FIELD_MONTH, 3, HR_MONTH_NAMES}},
    {"h", false, {HR_FORM_NAME, HR_FIELD_MONTH, 3, HR_MONTH_NAMES}},
    {"B", true, {HR_FORM_NAME, HR_FIELD_MONTH, 0, HR_MONTH_NAMES}},
    {"a", false, {HR_FORM_NAME, HR_FIELD_WEEKDAY, 3, HR_WEEKDAY_NAMES}},
    {"A", false, {HR_FORM_NAME, HR_FIELD_WEEKDAY, 0, HR_WEEKDAY_NAMES}},
    {"p", false, {HR_FORM_NAME, HR_FIELD_HALF_OF_DAY, 0, HR_UPPER_HALF_NAMES}},
    {"P", false, {HR_FORM_NAME, HR_FIELD_HALF_OF_DAY, 0, HR_LOWER_HALF_NAMES}},
    {"3f", true, {HR_FORM_FRACTION, HR_FIELD_NANOSECOND, 3}},
    {"6f", true, {HR_FORM_FRACTION, HR_FIELD_NANOSECOND, 6}},
    {"9f", true, {HR_FORM_FRACTION, HR_FIELD_NANOSECOND, 9}},
    {".f", false, {HR_FORM_POINT_FRACTION, HR_FIELD_NANOSECOND, 0}},
    {".3f", false, {HR_FORM_POINT_FRACTION, HR_FIELD_NANOSECOND, 3}},
    {".6f", false, {HR_FORM_POINT_FRACTION, HR_FIELD_NANOSECOND, 6}},
    {".9f", false, {HR_FORM_POINT_FRACTION, HR_FIELD_NANOSECOND, 9}},
    {"z", false, {HR_FORM_OFFSET, HR_FIELD_OFFSET}},
    {":z", false, {HR_FORM_OFFSET, HR_FIELD_OFFSET}},
    {"#z", false, {HR_FORM_OFFSET, HR_FIELD_OFFSET, .detail = 1}},
    {"%", false, {HR_FORM_BYTE, .detail = '%'}},
    {"n", false, {HR_FORM_BYTE, .detail = '\n'}},
    {"t", false, {HR_FORM_BYTE, .detail = '\t'}},
    {"D", true, .expansion = "%m/%d/%y"},
    {"x", false, .expansion = "%m/%d/%y"},
    {"F", true, .expansion = "%Y-%m-%d"},
    {"R", true, .expansion = "%H:%M"},
    {"T", true, .expansion = "%H:%M:%S"},
    {"X", true, .expansion = "%H:%M:%S"},
    {"r", false, .expansion = "%I:%M:%S %p"},
    {"c", false, .expansion = "%a %b %e %H:%M:%S %Y"},
};

typedef struct {
    HR_LIST(hr_format_item) items;
    unsigned fields;
    bool repeats_field, needs_loose_parser;
} compiled_format;

static bool add_item(hr_builder *builder, compiled_format *format, hr_format_item item) {
    if (item.form != HR_FORM_BYTE) {
        format->repeats_field |= format->fields >> item.field & 1;
        format->fields |= 1U << item.field;
    }
    return HR_PUSH(&builder->arena, format->items, item) ||
           hr_builder_fail(builder, HR_NO_MEMORY, "out of host memory");
}

static const directive *find_directive(const char *text) {
    for (size_t i = 0; i < HR_COUNT_OF(directives); i++)
        if (strncmp(text, directives[i].spelling, strlen(directives[i].spelling)) == 0) return &directives[i];
    return NULL;
}

static bool compile_format(hr_builder *builder, const char *text, compiled_format *format) {
    while (*text) {
        if (*text++ != '%') {
            if (!add_item(builder, format, (hr_format_item){HR_FORM_BYTE, .detail = (u8)text[-1]})) return false;
            continue;
        }
        const char *padding = *text && strchr("-_0", *text) ? text++ : NULL;
        const directive *found = find_directive(text);
        if (!found || (padding && found->item.form != HR_FORM_NUMBER))
            return hr_builder_fail(builder, HR_UNSUPPORTED, "the format directive at \"%%%.3s\"",
                                   padding ? padding : text);
        text += strlen(found->spelling);
        format->needs_loose_parser |= padding || !found->rigid;
        hr_format_item item = found->item;
        if (padding) item.detail = *padding == '-' ? 0 : *padding == '_' ? ' ' : '0';
        if (!(found->expansion ? compile_format(builder, found->expansion, format) : add_item(builder, format, item)))
            return false;
    }
    return true;
}

/* NULL, with the call declined, if it holds a NUL. */
static const char *format_text(const hr_call *call) {
    const hr_expr *format = call->args[1];
    if (strlen(format->literal.bytes) == format->literal.size) return format->literal.bytes;
    return hr_builder_fail(call->builder, HR_UNSUPPORTED, "a format with a NUL character");
}

static const hr_expr *apply_format(hr_builder *builder, hr_function function, hr_type result, const hr_expr *input,
                                   const compiled_format *format) {
    const void *items = format->items.count ? (const void *)format->items.items : "";
    const hr_expr *args[] = {input, hr_expr_table(builder, items, format->items.count * sizeof(hr_format_item), 0)};
    return hr_expr_apply(builder, &function, result, args, 2);
}

static bool is_printable(hr_type type) {
    return type.id == HR_DATE || type.id == HR_DATETIME || type.id == HR_TIME;
}

static int fraction_digits(hr_type type) {
    return type.unit == HR_MILLISECONDS ? 3 : type.unit == HR_MICROSECONDS ? 6 : 9;
}

static const hr_expr *print(hr_builder *builder, const char *name, const hr_expr *input, const char *text) {
    compiled_format format = {0};
    if (!text || !compile_format(builder, text, &format)) return NULL;
    hr_type type = input->type;
    if (format.fields & (FIELD(OFFSET) | (type.id == HR_DATE ? TIME_FIELDS : type.id == HR_TIME ? DATE_FIELDS : 0)))
        return hr_builder_fail(builder, HR_UNSUPPORTED, "a format with fields that %s lacks", hr_type_name(type).text);
    hr_function function = {name, HR_OP("print_instant", hr_ticks_per_day(type)), .failure = HR_COMPUTE};
    function.failure_message = "a date is outside the years that can be written";
    return apply_format(builder, function, HR_TYPE(HR_STRING), input, &format);
}

const hr_expr *hr_cast_temporal_to_string(hr_builder *builder, const hr_expr *input) {
    hr_type type = input->type;
    const char *text = type.id == HR_DATE   ? "%F"
                       : type.id == HR_TIME ? "%T"
                                            : hr_builder_format(builder, "%%F %%T%%.%df", fraction_digits(type));
    return print(builder, "cast", input, text);
}

const hr_expr *hr_resolve_strftime(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    if (!is_printable(call->args[0]->type)) return hr_call_reject(call);
    return print(call->builder, call->entry->name, call->args[0], format_text(call));
}

/* Polars checks a format by its spelling, and so refuses some that mean the same as others that it takes. The last
 * test is for whitespace beyond ASCII, which starts with one of those bytes. */
static bool has_plain_spelling(const char *text, unsigned fields) {
    bool has_stray_seconds = strstr(text, "%R") && fields & FIELD(SECOND);
    return !has_stray_seconds && !strstr(text, "%0") && !strstr(text, "%%") && !strpbrk(text, "\xC2\xE1\xE2\xE3");
}

static bool is_whole_time(unsigned fields) {
    unsigned clock = fields & TIME_FIELDS & ~(FIELD(SECOND) | FIELD(NANOSECOND));
    bool has_minutes =
        clock == (FIELD(HOUR) | FIELD(MINUTE)) || clock == (FIELD(HOUR_OF_HALF) | FIELD(HALF_OF_DAY) | FIELD(MINUTE));
    return has_minutes && (fields & FIELD(SECOND) || !(fields & FIELD(NANOSECOND)));
}

static bool is_whole_date(unsigned fields) {
    unsigned years = fields & (FIELD(YEAR) | FIELD(YEAR_OF_CENTURY));
    unsigned rest = fields & DATE_FIELDS & ~years & ~FIELD(WEEKDAY);
    return (years == FIELD(YEAR) || years == FIELD(YEAR_OF_CENTURY)) &&
           (rest == (FIELD(MONTH) | FIELD(DAY)) || rest == FIELD(ORDINAL_DAY));
}

/* Whether the fields settle a value of the type, each in one way. */
static bool can_parse(const compiled_format *format, hr_type type) {
    unsigned fields = format->fields;
    if (format->repeats_field) return false;
    if (fields & FIELD(OFFSET)) return type.id == HR_DATETIME && is_whole_date(fields) && is_whole_time(fields);
    if (type.id == HR_TIME) return !(fields & DATE_FIELDS) && is_whole_time(fields);
    bool has_two_years = fields & FIELD(YEAR) && fields & FIELD(YEAR_OF_CENTURY);
    bool has_date = is_whole_date(fields) || (!format->needs_loose_parser && !has_two_years);
    return has_date && (!(fields & TIME_FIELDS) || is_whole_time(fields));
}

/* The third argument only gives the result's type. */
const hr_expr *hr_resolve_strptime(const hr_call *call) {
    if (!hr_fits_signature(call)) return NULL;
    hr_builder *builder = call->builder;
    hr_type type = call->args[2]->type;
    if (!is_printable(type)) return hr_call_reject(call);
    compiled_format format = {0};
    const char *text = format_text(call);
    if (!text || !compile_format(builder, text, &format)) return NULL;
    if (!has_plain_spelling(text, format.fields) || !can_parse(&format, type))
        return hr_builder_fail(builder, HR_UNSUPPORTED, "parsing %s with the format \"%.100s\"",
                               hr_type_name(type).text, text);
    bool rigid = type.id != HR_TIME && !format.needs_loose_parser;
    bool loose = type.id == HR_TIME || is_whole_date(format.fields);
    hr_function parse = {call->entry->name,
                         HR_OP("parse_instant", hr_ticks_per_day(type), type.id == HR_TIME, rigid, loose)};
    hr_status failure = call->entry->variant ? HR_CONVERSION : HR_OK;
    return apply_format(builder, hr_parsing_function(builder, parse, failure, type), type, call->args[0], &format);
}
