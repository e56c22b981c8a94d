#include "formats/parquet/arrow_schema.h"

#include <string.h>

/* A position in the message. Zero stands for something absent, and whatever lies out of bounds reads as zero. */
typedef uint64_t place;

static size_t decode_base64(uint8_t *text, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t written = 0;
    uint32_t pending = 0, bits = 0;
    for (size_t i = 0; i < size; i++) {
        const char *digit = memchr(digits, text[i], sizeof digits - 1);
        if (!digit) break;
        pending = pending << 6 | (uint32_t)(digit - digits);
        bits += 6;
        if (bits < 8) continue;
        bits -= 8;
        text[written++] = (uint8_t)(pending >> bits);
    }
    return written;
}

static uint32_t load(hr_bytes message, place at, size_t width) {
    uint32_t value = 0;
    if (at < message.size && width <= message.size - at) memcpy(&value, message.bytes + at, width);
    return value;
}

static place follow(hr_bytes message, place at) {
    return at ? at + load(message, at, 4) : 0;
}

/* A table starts with the distance back to a list of its members' offsets. */
static place member(hr_bytes message, place table, size_t index) {
    place offsets = table - (place)(int32_t)load(message, table, 4);
    size_t entry = 4 + 2 * index;
    uint32_t offset = table && entry < load(message, offsets, 2) ? load(message, offsets + entry, 2) : 0;
    return offset ? table + offset : 0;
}

static uint32_t number(hr_bytes message, place table, size_t index, size_t width, uint32_t otherwise) {
    place at = member(message, table, index);
    return at ? load(message, at, width) : otherwise;
}

static place child(hr_bytes message, place table, size_t index) {
    return follow(message, member(message, table, index));
}

static hr_bytes string(hr_bytes message, place table, size_t index) {
    place at = child(message, table, index);
    size_t size = load(message, at, 4);
    return at && at + 4 + size <= message.size ? (hr_bytes){message.bytes + at + 4, size} : (hr_bytes){0};
}

static hr_meaning in_unit(hr_meaning_kind kind, uint32_t unit) {
    static const int64_t ticks[] = {1, 1000, 1000000, 1000000000};
    return unit < 4 ? (hr_meaning){kind, .ticks_per_second = ticks[unit]} : (hr_meaning){HR_MEANS_UNREADABLE};
}

static hr_meaning meaning_of_field(hr_bytes message, place field) {
    enum { FIELD_TYPE_ID = 2, FIELD_TYPE };
    enum {
        NOTHING = 1,
        INT,
        FLOAT,
        BINARY,
        UTF8,
        BOOL,
        DECIMAL,
        DATE,
        TIME,
        TIMESTAMP,
        FIXED_BINARY = 15,
        DURATION = 18
    };
    enum { LARGE_BINARY = 19, LARGE_UTF8, BINARY_VIEW = 23, UTF8_VIEW, MILLISECOND = 1, HALF = 0 };
    place type = child(message, field, FIELD_TYPE);
    hr_meaning meaning = {HR_MEANS_UNREADABLE};
    switch (number(message, field, FIELD_TYPE_ID, 1, 0)) {
    case INT:
        return (hr_meaning){HR_MEANS_INTEGER, .bits = number(message, type, 0, 4, 0),
                            .is_signed = number(message, type, 1, 1, 0)};
    case FLOAT: return number(message, type, 0, 2, HALF) == HALF ? meaning : (hr_meaning){HR_MEANS_NOTHING_MORE};
    case NOTHING: return (hr_meaning){HR_MEANS_NULL};
    case BOOL: return (hr_meaning){HR_MEANS_NOTHING_MORE};
    case BINARY:
    case FIXED_BINARY:
    case LARGE_BINARY:
    case BINARY_VIEW: return (hr_meaning){HR_MEANS_BINARY};
    case UTF8:
    case LARGE_UTF8:
    case UTF8_VIEW: return (hr_meaning){HR_MEANS_STRING};
    case DECIMAL:
        return (hr_meaning){HR_MEANS_DECIMAL, .precision = number(message, type, 0, 4, 0),
                            .scale = number(message, type, 1, 4, 0)};
    case DATE:
        return number(message, type, 0, 2, MILLISECOND) ? in_unit(HR_MEANS_DATE, MILLISECOND)
                                                        : (hr_meaning){HR_MEANS_DATE};
    case TIME: return in_unit(HR_MEANS_TIME, number(message, type, 0, 2, MILLISECOND));
    case DURATION: return in_unit(HR_MEANS_DURATION, number(message, type, 0, 2, MILLISECOND));
    case TIMESTAMP:
        meaning = in_unit(HR_MEANS_TIMESTAMP, number(message, type, 0, 2, 0));
        meaning.time_zone = string(message, type, 1);
        return meaning;
    default: return meaning;
    }
}

hr_bytes hr_open_arrow_schema(uint8_t *text, size_t size) {
    enum { FRAME_BYTES = 8 };
    hr_bytes message = {text, decode_base64(text, size)};
    bool is_framed = message.size >= FRAME_BYTES && load(message, 0, 4) == UINT32_MAX;
    return is_framed ? (hr_bytes){text + FRAME_BYTES, message.size - FRAME_BYTES} : message;
}

static place listed(hr_bytes message, place list, size_t index) {
    return list && index < load(message, list, 4) ? follow(message, list + 4 + 4 * index) : 0;
}

/* Gives the leaves that are left to find, or a negative number if there are too many. */
static int64_t add_leaves(hr_bytes message, place field, int depth, hr_meaning *end, int64_t left) {
    enum { FIELD_DICTIONARY = 4, FIELD_CHILDREN };
    if (left <= 0 || depth > HR_MOST_NESTING) return -1;
    place children = child(message, field, FIELD_CHILDREN);
    if (!listed(message, children, 0)) {
        end[-left] = meaning_of_field(message, field);
        end[-left].is_dictionary = member(message, field, FIELD_DICTIONARY);
        return left - 1;
    }
    for (size_t i = 0; left >= 0 && listed(message, children, i); i++)
        left = add_leaves(message, listed(message, children, i), depth + 1, end, left);
    return left;
}

void hr_read_arrow_leaves(hr_bytes message, size_t column, hr_bytes name, hr_meaning *leaves, size_t count) {
    enum { MESSAGE_HEADER = 2, SCHEMA_FIELDS = 1, FIELD_NAME = 0 };
    place field =
        listed(message, child(message, child(message, load(message, 0, 4), MESSAGE_HEADER), SCHEMA_FIELDS), column);
    if (hr_bytes_equal(string(message, field, FIELD_NAME), name) &&
        add_leaves(message, field, 0, leaves + count, (int64_t)count) == 0)
        return;
    for (size_t i = 0; i < count; i++) leaves[i] = (hr_meaning){HR_MEANS_UNREADABLE};
}
