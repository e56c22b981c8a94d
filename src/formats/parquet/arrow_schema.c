#include "formats/parquet/arrow_schema.h"

#include "formats/flatbuffer.h"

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

static hr_meaning in_unit(hr_meaning_kind kind, int64_t unit) {
    static const int64_t ticks[] = {1, 1000, 1000000, 1000000000};
    return unit < 4 ? (hr_meaning){kind, .ticks_per_second = ticks[unit]} : (hr_meaning){HR_MEANS_UNREADABLE};
}

static hr_meaning meaning_of_field(hr_bytes message, hr_place field) {
    enum { MILLISECOND = 1, HALF = 0 };
    hr_place type = hr_flat_child(message, field, HR_FIELD_TYPE);
    hr_meaning meaning = {HR_MEANS_UNREADABLE};
    switch (hr_flat_number(message, field, HR_FIELD_TYPE_ID, 1, 0)) {
    case HR_FLAT_INT:
        return (hr_meaning){HR_MEANS_INTEGER, .bits = hr_flat_number(message, type, 0, 4, 0),
                            .is_signed = hr_flat_number(message, type, 1, 1, 0)};
    case HR_FLAT_FLOAT:
        return hr_flat_number(message, type, 0, 2, HALF) == HALF ? meaning : (hr_meaning){HR_MEANS_NOTHING_MORE};
    case HR_FLAT_NULL: return (hr_meaning){HR_MEANS_NULL};
    case HR_FLAT_BOOL: return (hr_meaning){HR_MEANS_NOTHING_MORE};
    case HR_FLAT_BINARY:
    case HR_FLAT_FIXED_BINARY:
    case HR_FLAT_LARGE_BINARY:
    case HR_FLAT_BINARY_VIEW: return (hr_meaning){HR_MEANS_BINARY};
    case HR_FLAT_UTF8:
    case HR_FLAT_LARGE_UTF8:
    case HR_FLAT_UTF8_VIEW: return (hr_meaning){HR_MEANS_STRING};
    case HR_FLAT_DECIMAL:
        return (hr_meaning){HR_MEANS_DECIMAL, .precision = hr_flat_number(message, type, 0, 4, 0),
                            .scale = hr_flat_number(message, type, 1, 4, 0)};
    case HR_FLAT_DATE:
        return hr_flat_number(message, type, 0, 2, MILLISECOND) ? in_unit(HR_MEANS_DATE, MILLISECOND)
                                                                : (hr_meaning){HR_MEANS_DATE};
    case HR_FLAT_TIME: return in_unit(HR_MEANS_TIME, hr_flat_number(message, type, 0, 2, MILLISECOND));
    case HR_FLAT_DURATION: return in_unit(HR_MEANS_DURATION, hr_flat_number(message, type, 0, 2, MILLISECOND));
    case HR_FLAT_TIMESTAMP:
        meaning = in_unit(HR_MEANS_TIMESTAMP, hr_flat_number(message, type, 0, 2, 0));
        meaning.time_zone = hr_flat_string(message, type, 1);
        return meaning;
    default: return meaning;
    }
}

hr_bytes hr_open_arrow_schema(uint8_t *text, size_t size) {
    enum { FRAME_BYTES = 8 };
    hr_bytes message = {text, decode_base64(text, size)};
    bool is_framed = message.size >= FRAME_BYTES && hr_flat_load(message, 0, 4) == UINT32_MAX;
    return is_framed ? (hr_bytes){text + FRAME_BYTES, message.size - FRAME_BYTES} : message;
}

/* Gives the leaves that are left to find, or a negative number if there are too many. */
static int64_t add_leaves(hr_bytes message, hr_place field, int depth, hr_meaning *end, int64_t left) {
    if (left <= 0 || depth > HR_MOST_NESTING) return -1;
    hr_place children = hr_flat_child(message, field, HR_FIELD_CHILDREN);
    if (!hr_flat_listed(message, children, 0)) {
        end[-left] = meaning_of_field(message, field);
        end[-left].is_dictionary = hr_flat_member(message, field, HR_FIELD_DICTIONARY);
        return left - 1;
    }
    for (size_t i = 0; left >= 0 && hr_flat_listed(message, children, i); i++)
        left = add_leaves(message, hr_flat_listed(message, children, i), depth + 1, end, left);
    return left;
}

void hr_read_arrow_leaves(hr_bytes message, size_t column, hr_bytes name, hr_meaning *leaves, size_t count) {
    enum { MESSAGE_HEADER = 2, SCHEMA_FIELDS = 1 };
    hr_place field = hr_flat_listed(
        message, hr_flat_child(message, hr_flat_child(message, hr_flat_root(message), MESSAGE_HEADER), SCHEMA_FIELDS),
        column);
    if (hr_bytes_equal(hr_flat_string(message, field, HR_FIELD_NAME), name) &&
        add_leaves(message, field, 0, leaves + count, (int64_t)count) == 0)
        return;
    for (size_t i = 0; i < count; i++) leaves[i] = (hr_meaning){HR_MEANS_UNREADABLE};
}
