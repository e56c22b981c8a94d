#include "formats/ipc/fields.h"

#include "base/numbers.h"

enum { SECOND, MILLISECOND, NANOSECOND = 3, VIEW_BITS = 128 };

static int bits_if(bool fits, hr_type type) {
    return fits ? 8 * hr_type_width(type) : 0;
}

int hr_ipc_value_bits(hr_bytes footer, hr_place field, hr_type type) {
    hr_place own = hr_flat_child(footer, field, HR_FIELD_TYPE);
    int64_t kind = hr_flat_number(footer, field, HR_FIELD_TYPE_ID, 1, 0), bits = 8 * (int64_t)hr_type_width(type);
    int64_t unit = hr_flat_number(footer, own, 0, 2, kind == HR_FLAT_TIMESTAMP ? SECOND : MILLISECOND);
    if (hr_flat_member(footer, field, HR_FIELD_DICTIONARY)) return 0;
    switch (kind) {
    case HR_FLAT_BOOL: return type.id == HR_BOOLEAN;
    case HR_FLAT_INT:
        return bits_if(hr_type_is_integer(type) && hr_flat_number(footer, own, 0, 4, 0) == bits &&
                           hr_flat_number(footer, own, 1, 1, 0) == hr_type_is_signed(type),
                       type);
    case HR_FLAT_FLOAT:
        return bits_if(hr_type_is_float(type) && hr_flat_number(footer, own, 0, 2, 0) == bits / 32, type);
    case HR_FLAT_DECIMAL:
        return type.id == HR_DECIMAL && hr_flat_number(footer, own, 0, 4, 0) == type.precision &&
                       hr_flat_number(footer, own, 1, 4, 0) == type.scale &&
                       hr_flat_number(footer, own, 2, 4, 128) == 128
                   ? 128
                   : 0;
    case HR_FLAT_DATE: return bits_if(type.id == HR_DATE && unit == 0, type);
    case HR_FLAT_TIME: return bits_if(type.id == HR_TIME && unit == NANOSECOND, type);
    case HR_FLAT_TIMESTAMP: return bits_if(type.id == HR_DATETIME && unit == type.unit, type);
    case HR_FLAT_DURATION: return bits_if(type.id == HR_DURATION && unit == type.unit, type);
    case HR_FLAT_UTF8: return type.id == HR_STRING ? 32 : 0;
    case HR_FLAT_BINARY: return type.id == HR_BINARY ? 32 : 0;
    case HR_FLAT_LARGE_UTF8: return type.id == HR_STRING ? 64 : 0;
    case HR_FLAT_LARGE_BINARY: return type.id == HR_BINARY ? 64 : 0;
    case HR_FLAT_UTF8_VIEW: return type.id == HR_STRING ? VIEW_BITS : 0;
    case HR_FLAT_BINARY_VIEW: return type.id == HR_BINARY ? VIEW_BITS : 0;
    default: return 0;
    }
}

static void sign(hr_ipc_tally *tally, int64_t number) {
    tally->steps++;
    tally->signature = (tally->signature ^ tally->signature >> 32 ^ (uint64_t)number) * 0x9E3779B97F4A7C15;
}

static void sign_text(hr_ipc_tally *tally, hr_bytes text) {
    for (size_t i = 0; i < text.size; i++) sign(tally, text.bytes[i]);
    sign(tally, -1);
}

bool hr_ipc_count_field(hr_bytes footer, hr_place field, int depth, hr_ipc_tally *tally) {
    static const uint8_t buffers[] = {
        [HR_FLAT_INT] = 2,        [HR_FLAT_FLOAT] = 2,        [HR_FLAT_BINARY] = 3,       [HR_FLAT_UTF8] = 3,
        [HR_FLAT_BOOL] = 2,       [HR_FLAT_DECIMAL] = 2,      [HR_FLAT_DATE] = 2,         [HR_FLAT_TIME] = 2,
        [HR_FLAT_TIMESTAMP] = 2,  [HR_FLAT_INTERVAL] = 2,     [HR_FLAT_LIST] = 2,         [HR_FLAT_STRUCT] = 1,
        [HR_FLAT_FIXED_LIST] = 1, [HR_FLAT_FIXED_BINARY] = 2, [HR_FLAT_MAP] = 2,          [HR_FLAT_DURATION] = 2,
        [HR_FLAT_LARGE_LIST] = 2, [HR_FLAT_LARGE_UTF8] = 3,   [HR_FLAT_LARGE_BINARY] = 3, [HR_FLAT_BINARY_VIEW] = 2,
        [HR_FLAT_UTF8_VIEW] = 2};
    size_t kind = (size_t)hr_flat_number(footer, field, HR_FIELD_TYPE_ID, 1, 0);
    bool is_coded = hr_flat_member(footer, field, HR_FIELD_DICTIONARY);
    /* Fields may be shared, so a small footer could stand for a vast tree. */
    if (depth > HR_MOST_NESTING || tally->steps > footer.size || kind >= HR_COUNT_OF(buffers)) return false;
    tally->nodes++;
    tally->buffers += is_coded ? 2 : buffers[kind];
    tally->viewed += !is_coded && kind >= HR_FLAT_BINARY_VIEW;
    sign(tally, (int64_t)(2 * kind + is_coded));
    sign_text(tally, hr_flat_string(footer, field, HR_FIELD_NAME));
    if (kind == HR_FLAT_TIMESTAMP)
        sign_text(tally, hr_flat_string(footer, hr_flat_child(footer, field, HR_FIELD_TYPE), 1));
    hr_place children = is_coded ? 0 : hr_flat_child(footer, field, HR_FIELD_CHILDREN);
    for (size_t i = 0; i < hr_flat_count(footer, children, 4); i++)
        if (!hr_ipc_count_field(footer, hr_flat_listed(footer, children, i), depth + 1, tally)) return false;
    return buffers[kind] || kind == HR_FLAT_NULL;
}
