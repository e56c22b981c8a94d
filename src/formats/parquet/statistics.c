#include "formats/parquet/statistics.h"

#include <math.h>
#include <string.h>

int hr_compare_bounds(hr_type type, const hr_bound *a, const hr_bound *b) {
    if (hr_type_is_float(type)) {
        if (isnan(a->real) || isnan(b->real)) return (isnan(a->real) != 0) - (isnan(b->real) != 0);
        return (a->real > b->real) - (a->real < b->real);
    }
    if (!hr_type_is_text(type)) return (a->whole > b->whole) - (a->whole < b->whole);
    size_t common = a->text.size < b->text.size ? a->text.size : b->text.size;
    int order = common ? memcmp(a->text.bytes, b->text.bytes, common) : 0;
    return order ? order : (a->text.size > b->text.size) - (a->text.size < b->text.size);
}

static bool read_real(hr_bytes stored, double *out) {
    float narrow;
    memcpy(stored.size == sizeof narrow ? (void *)&narrow : (void *)out, stored.bytes, stored.size);
    if (stored.size == sizeof narrow) *out = narrow;
    return !isnan(*out);
}

/* Decoding wraps a value that its type cannot hold, and then the bounds say nothing. */
static bool fits(const hr_field *field, __int128 value) {
    if (field->conversion.width == sizeof value) return true;
    __int128 count = (__int128)1 << 8 * field->conversion.width;
    __int128 least = hr_type_is_unsigned(field->type) ? 0 : -count / 2;
    return value >= least && value < least + count;
}

static __int128 whole_of(const hr_field *field, hr_bytes stored) {
    bool is_big_endian = field->conversion.kind == HR_CONVERT_DECIMAL;
    bool is_negative = !hr_type_is_unsigned(field->type) && stored.bytes[is_big_endian ? 0 : stored.size - 1] >= 128;
    u128 bits = is_negative ? ~(u128)0 : 0;
    for (size_t i = 0; i < stored.size; i++) bits = bits << 8 | stored.bytes[is_big_endian ? i : stored.size - 1 - i];
    return (__int128)bits / field->conversion.divisor * field->conversion.factor;
}

static bool read_bound(const hr_field *field, hr_bytes stored, hr_bound *out) {
    if (!stored.bytes) return false;
    if (hr_type_is_text(field->type)) {
        out->text = stored;
        return true;
    }
    size_t width = field->type.id == HR_BOOLEAN ? 1 : field->conversion.stored_width;
    if (stored.size != width || width == 0 || field->physical == HR_PHYSICAL_INT96) return false;
    if (hr_type_is_float(field->type)) return read_real(stored, &out->real);
    out->whole = whole_of(field, stored);
    return fits(field, out->whole);
}

/* Like Polars, it ignores the format's first pair of bounds, and all that is said of a dictionary's values. */
void hr_read_statistics(hr_thrift *reader, const hr_field *field, hr_statistics_trust trust, hr_column_chunk *chunk) {
    hr_bytes low = {0}, high = {0};
    int64_t null_count = -1;
    HR_EACH_FIELD(reader, id) {
        switch (id) {
        case 3: null_count = hr_thrift_integer(reader); break;
        case 5: high = hr_thrift_bytes(reader); break;
        case 6: low = hr_thrift_bytes(reader); break;
        default: hr_thrift_skip(reader);
        }
    }
    if (field->is_dictionary) return;
    /* Writers once ordered everything as signed, which is right only for signed numbers. */
    bool is_signed = field->physical < HR_PHYSICAL_BYTES && !hr_type_is_unsigned(field->type);
    bool is_ordered = is_signed || (trust.has_order && (field->type.id != HR_DECIMAL || trust.orders_decimals));
    bool has_bounds = is_ordered && read_bound(field, low, &chunk->low) && read_bound(field, high, &chunk->high);
    if (has_bounds && hr_compare_bounds(field->type, &chunk->low, &chunk->high) > 0) return;
    chunk->is_bounded = has_bounds;
    chunk->null_count = null_count;
}
