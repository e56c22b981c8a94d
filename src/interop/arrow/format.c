#include "interop/arrow/format.h"

#include "base/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A type is exported as its first entry. */
static const struct {
    hr_type type;
    hr_arrow_format format;
} formats[] = {
    {{HR_BOOLEAN}, {"b", HR_ARROW_BITS}},
    {{HR_BOOLEAN}, {"n", HR_ARROW_NULLS}},
    {{HR_INT8}, {"c"}},
    {{HR_INT16}, {"s"}},
    {{HR_INT32}, {"i"}},
    {{HR_INT64}, {"l"}},
    {{HR_UINT8}, {"C"}},
    {{HR_UINT16}, {"S"}},
    {{HR_UINT32}, {"I"}},
    {{HR_UINT64}, {"L"}},
    {{HR_FLOAT32}, {"f"}},
    {{HR_FLOAT64}, {"g"}},
    {{HR_STRING}, {"vu", HR_ARROW_VIEWS}},
    {{HR_STRING}, {"u", HR_ARROW_OFFSETS_32}},
    {{HR_STRING}, {"U", HR_ARROW_OFFSETS_64}},
    {{HR_BINARY}, {"vz", HR_ARROW_VIEWS}},
    {{HR_BINARY}, {"z", HR_ARROW_OFFSETS_32}},
    {{HR_BINARY}, {"Z", HR_ARROW_OFFSETS_64}},
    {{HR_DATE}, {"tdD"}},
    {{HR_TIME}, {"ttn"}},
    {{HR_DATETIME, HR_MILLISECONDS}, {"tsm:"}},
    {{HR_DATETIME, HR_MICROSECONDS}, {"tsu:"}},
    {{HR_DATETIME, HR_NANOSECONDS}, {"tsn:"}},
    {{HR_DURATION, HR_MILLISECONDS}, {"tDm"}},
    {{HR_DURATION, HR_MICROSECONDS}, {"tDu"}},
    {{HR_DURATION, HR_NANOSECONDS}, {"tDn"}},
    {{HR_LIST_TYPE}, {"+L", HR_ARROW_OFFSETS_64}},
    {{HR_LIST_TYPE}, {"+l", HR_ARROW_OFFSETS_32}},
    {{HR_LIST_TYPE}, {"+m", HR_ARROW_OFFSETS_32}},
    {{HR_LIST_TYPE}, {"+w:", HR_ARROW_STRIDED}},
    {{HR_STRUCT_TYPE}, {"+s", HR_ARROW_STRIDED}},
};

static hr_arrow_layout decimal_layout(hr_type type) {
    return hr_type_storage(type) == HR_STORE_I64 ? HR_ARROW_WIDE : HR_ARROW_FIXED;
}

/* "precision,scale" or "precision,scale,128". */
static bool parse_decimal(const char *text, hr_type *type) {
    char *end = NULL;
    *type = HR_TYPE(HR_DECIMAL);
    type->precision = (int32_t)hr_clamp(strtol(text, &end, 10), -1, INT32_MAX);
    if (*end != ',') return false;
    text = end + 1;
    type->scale = (int32_t)hr_clamp(strtol(text, &end, 10), -1, INT32_MAX);
    return end != text && (*end == '\0' || strcmp(end, ",128") == 0) && hr_type_is_valid(*type);
}

bool hr_arrow_parse_format(const char *format, hr_type *type, hr_arrow_layout *layout) {
    if (strncmp(format, "d:", 2) == 0 && parse_decimal(format + 2, type)) {
        *layout = decimal_layout(*type);
        return true;
    }
    for (size_t i = 0; i < HR_COUNT_OF(formats); i++) {
        const char *known = formats[i].format.text;
        bool more_may_follow = known[strlen(known) - 1] == ':';
        if (strncmp(format, known, strlen(known) + !more_may_follow) != 0) continue;
        *type = formats[i].type;
        *layout = formats[i].format.layout;
        return true;
    }
    return false;
}

hr_arrow_format hr_arrow_format_of(hr_type type) {
    if (hr_type_is_nested(type)) type = HR_TYPE(type.id);
    for (size_t i = 0; i < HR_COUNT_OF(formats); i++)
        if (hr_type_equal(type, formats[i].type)) return formats[i].format;
    hr_arrow_format format = {.layout = decimal_layout(type)};
    (void)snprintf(format.text, sizeof format.text, "d:%d,%d", (int8_t)type.precision, (int8_t)type.scale);
    return format;
}
