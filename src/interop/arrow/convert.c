#include "interop/arrow/convert.h"

#include "base/numbers.h"
#include "kernels/column_abi.h"

#include <string.h>

/* Arrow only recommends alignment, so every load goes through memcpy. */
static inline int64_t load_i64(const void *buffer, int64_t index) {
    int64_t value;
    memcpy(&value, (const u8 *)buffer + index * 8, sizeof value);
    return value;
}

static inline int32_t load_i32(const void *buffer, int64_t index) {
    int32_t value;
    memcpy(&value, (const u8 *)buffer + index * 4, sizeof value);
    return value;
}

/* A missing bitmap is all ones. */
static inline bool bit_at(const u8 *bitmap, int64_t index) {
    return !bitmap || (bitmap[index >> 3] >> (index & 7) & 1);
}

static void unpack_bits(const u8 *bitmap, int64_t start, int64_t count, u8 *out) {
    if (!bitmap) {
        memset(out, 1, (size_t)count);
        return;
    }
    int64_t i = 0;
    for (; i < count && (start + i) % 8 != 0; i++) out[i] = bit_at(bitmap, start + i);
    for (; i + 8 <= count; i += 8) {
        /* Each byte of the word keeps one bit of its own, and the addition carries that bit to the byte's top. */
        u64 spread = bitmap[(start + i) / 8] * 0x0101010101010101ULL & 0x8040201008040201ULL;
        u64 bytes = (spread + 0x7F7F7F7F7F7F7F7FULL) >> 7 & 0x0101010101010101ULL;
        memcpy(out + i, &bytes, sizeof bytes);
    }
    for (; i < count; i++) out[i] = bit_at(bitmap, start + i);
}

/* False if a value does not fit. */
static bool narrow_decimals(hr_arrow_piece piece, u8 *out) {
    const u8 *validity = hr_arrow_validity(piece.array), *values = piece.array->buffers[1];
    for (int64_t i = 0; i < piece.rows; i++) {
        int64_t index = piece.start + i, low = load_i64(values, 2 * index);
        if (load_i64(values, 2 * index + 1) != (low < 0 ? -1 : 0) && bit_at(validity, index)) return false;
        memcpy(out + i * 8, &low, sizeof low);
    }
    return true;
}

/* A text array's buffers, gathered so that loops over its rows keep them in registers. */
typedef struct {
    hr_arrow_layout layout;
    const u8 *validity, *entries; /* views or offsets */
    const void *const *data;
    const void *data_sizes;
    int64_t data_count;
} text_array;

static text_array open_text(hr_arrow_layout layout, const struct ArrowArray *array) {
    return (text_array){.layout = layout,
                        .validity = hr_arrow_validity(array),
                        .entries = array->buffers[1],
                        .data = array->buffers + 2,
                        .data_sizes = array->buffers[array->n_buffers - 1],
                        .data_count = array->n_buffers - 3};
}

typedef struct {
    const u8 *bytes;
    int64_t size;
} text;

static const text NO_TEXT = {NULL, 0}, MALFORMED_TEXT = {NULL, -1};

static inline text viewed_text(const text_array *array, int64_t index) {
    const u8 *view = array->entries + index * (int64_t)sizeof(hr_view);
    int64_t size = load_i32(view, 0);
    if (size <= HR_INLINE_BYTES) return (text){view + 4, size};
    int64_t buffer = load_i32(view, 2), offset = (u32)load_i32(view, 3);
    if (buffer < 0 || buffer >= array->data_count || offset + size > load_i64(array->data_sizes, buffer))
        return MALFORMED_TEXT;
    return (text){(const u8 *)array->data[buffer] + offset, size};
}

/* Empty for a null row, whose entry may hold anything. The size is negative if the entry is malformed. */
static inline text text_at(const text_array *array, int64_t index) {
    if (!bit_at(array->validity, index)) return NO_TEXT;
    if (array->layout == HR_ARROW_VIEWS) return viewed_text(array, index);
    bool large = array->layout == HR_ARROW_OFFSETS_64;
    int64_t start = large ? load_i64(array->entries, index) : load_i32(array->entries, index);
    int64_t end = large ? load_i64(array->entries, index + 1) : load_i32(array->entries, index + 1);
    if (start == end) return NO_TEXT;
    if (start < 0 || end < start || end - start > INT32_MAX || !array->data[0]) return MALFORMED_TEXT;
    return (text){(const u8 *)array->data[0] + start, end - start};
}

int64_t hr_arrow_text(hr_arrow_layout layout, const struct ArrowArray *array, int64_t index, const uint8_t **bytes) {
    text_array opened = open_text(layout, array);
    text value = text_at(&opened, index);
    *bytes = value.bytes;
    return value.size;
}

/* False if an entry is malformed. */
static bool make_views(const hr_arrow_column *column, hr_arrow_piece piece, int64_t *heap_offset, u8 *out) {
    text_array array = open_text(column->layout, piece.array);
    int64_t offset = *heap_offset;
    for (int64_t i = 0; i < piece.rows; i++, out += sizeof(hr_view)) {
        text value = text_at(&array, piece.start + i);
        if (value.size < 0) return false;
        hr_view view = {.size = (u32)value.size};
        if (value.size > HR_INLINE_BYTES) {
            view.prefix = (u32)load_i32(value.bytes, 0);
            view.segment = (u32)(offset >> HR_SEGMENT_BITS);
            view.offset = (u32)(offset & ((1 << HR_SEGMENT_BITS) - 1));
            offset += value.size;
        }
        memcpy(out, &view, sizeof view);
        if (value.size == 0 || value.size > HR_INLINE_BYTES) continue;
        if (array.layout == HR_ARROW_VIEWS)
            memcpy(out + 4, value.bytes, HR_INLINE_BYTES); /* already padded, and a constant size is faster */
        else
            memcpy(out + 4, value.bytes, (size_t)value.size);
    }
    *heap_offset = offset;
    return true;
}

/* Takes the strip's next rows that lie in one array. False at the end. */
static bool take_piece(hr_arrow_strip *strip, hr_arrow_piece *piece) {
    if (strip->first == strip->end) return false;
    *piece = hr_arrow_piece_at(strip->column, strip->first, strip->end);
    strip->first += piece->rows;
    return true;
}

/* Likewise, but only as many as fit the sender's slot, and it gives their room there. NULL at the end, or on failure.
 */
static u8 *claim_piece(hr_sender *sender, int64_t width, hr_arrow_strip *strip, hr_arrow_piece *piece) {
    if (!take_piece(strip, piece)) return NULL;
    u8 *room = hr_sender_claim(sender, width, &piece->rows);
    strip->first = piece->first_row + piece->rows;
    return room;
}

int64_t hr_arrow_long_bytes(hr_arrow_strip strip) {
    int64_t bytes = 0;
    for (hr_arrow_piece piece; take_piece(&strip, &piece);) {
        text_array array = open_text(strip.column->layout, piece.array);
        if (array.layout == HR_ARROW_VIEWS && array.data_count <= 0) continue;
        for (int64_t i = 0; i < piece.rows; i++) {
            int64_t size = text_at(&array, piece.start + i).size;
            bytes += size > HR_INLINE_BYTES ? size : 0;
        }
    }
    return bytes;
}

static int64_t guess_long_bytes(hr_arrow_strip strip) {
    enum { SAMPLES = 16, SAMPLE_ROWS = 64 };
    int64_t rows = strip.end - strip.first, step = hr_max(rows / SAMPLES, SAMPLE_ROWS), bytes = 0, sampled = 0;
    for (int64_t first = strip.first; first < strip.end; first += step) {
        int64_t end = hr_min(first + SAMPLE_ROWS, strip.end);
        bytes += hr_arrow_long_bytes((hr_arrow_strip){strip.column, first, end});
        sampled += end - first;
    }
    return (int64_t)((double)bytes / (double)sampled * (double)rows);
}

int64_t hr_arrow_guess_indirect_bytes(hr_arrow_strip strip) {
    if (strip.first >= strip.end || !hr_type_is_indirect(strip.column->type)) return 0;
    const struct hr_arrow_columns *children = strip.column->children;
    if (!children) return guess_long_bytes(strip);
    hr_arrow_strip own = {children->columns.items, hr_arrow_children_before(strip.column, strip.first),
                          hr_arrow_children_before(strip.column, strip.end)};
    int64_t bytes = 0;
    for (; own.column < children->columns.items + children->columns.count; own.column++)
        bytes += hr_max(own.end - own.first, 0) * (hr_type_width(own.column->type) + own.column->nullable) +
                 hr_arrow_guess_indirect_bytes(own);
    return bytes;
}

/* False if the offsets do not rise. Those at the ends of each array are known to be within the children. */
static bool make_ranges(const hr_arrow_column *column, hr_arrow_piece piece, int64_t first_child, u8 *out) {
    int64_t start = hr_arrow_first_child(column, piece, 0);
    bool rises = start >= first_child;
    for (int64_t i = 0; i < piece.rows; i++) {
        int64_t end = hr_arrow_first_child(column, piece, i + 1);
        hr_range range = HR_RANGE((u32)((u64)start - (u64)first_child), (u32)((u64)end - (u64)first_child));
        memcpy(out + i * (int64_t)sizeof range, &range, sizeof range);
        rises &= end >= start;
        start = end;
    }
    return rises && start <= column->children->rows;
}

void hr_arrow_send_validity(hr_sender *sender, hr_arrow_strip strip) {
    hr_arrow_piece piece;
    for (u8 *out; (out = claim_piece(sender, 1, &strip, &piece));) {
        if (strip.column->layout == HR_ARROW_NULLS)
            memset(out, 0, (size_t)piece.rows);
        else
            unpack_bits(hr_arrow_validity(piece.array), piece.start, piece.rows, out);
    }
}

#define COPY_AT_MOST(type)                                                                                             \
    for (int64_t i = 0; i < rows; i++) {                                                                               \
        type code;                                                                                                     \
        memcpy(&code, codes + i * (int64_t)sizeof code, sizeof code);                                                  \
        code = code < last ? code : (type)last;                                                                        \
        memcpy(out + i * (int64_t)sizeof code, &code, sizeof code);                                                    \
    }

/* A null row may hold any code, and kernels read its entry all the same. */
static void copy_codes(const u8 *restrict codes, int64_t rows, int64_t width, u32 last, u8 *restrict out) {
    if (width == 1) COPY_AT_MOST(u8)
    if (width == 2) COPY_AT_MOST(u16)
    if (width == 4) COPY_AT_MOST(u32)
}

static hr_status convert_values(const hr_arrow_column *column, hr_arrow_piece piece, int64_t *heap_offset, u8 *out,
                                hr_error *err) {
    if (column->children)
        return make_ranges(column, piece, *heap_offset, out)
                   ? HR_OK
                   : hr_fail(err, HR_INVALID, "an Arrow list's offsets do not rise");
    const u8 *values = column->layout == HR_ARROW_NULLS ? NULL : piece.array->buffers[1];
    int64_t width = hr_type_width(column->type);
    switch (column->layout) {
    case HR_ARROW_NULLS:
    case HR_ARROW_STRIDED: memset(out, 0, (size_t)piece.rows); break;
    case HR_ARROW_FIXED:
        if (column->dictionary)
            copy_codes(values + piece.start * width, piece.rows, width, (u32)column->dictionary->rows - 1, out);
        else
            memcpy(out, values + piece.start * width, (size_t)(piece.rows * width));
        break;
    case HR_ARROW_BITS: unpack_bits(values, piece.start, piece.rows, out); break;
    case HR_ARROW_WIDE:
        if (narrow_decimals(piece, out)) break;
        return hr_fail(err, HR_UNSUPPORTED, "a value has more digits than %s allows", hr_type_name(column->type).text);
    case HR_ARROW_VIEWS:
    case HR_ARROW_OFFSETS_32:
    case HR_ARROW_OFFSETS_64:
        if (make_views(column, piece, heap_offset, out)) break;
        return hr_fail(err, HR_INVALID, "an Arrow array has text that lies outside its buffers, or is over 2 GiB long");
    }
    return HR_OK;
}

void hr_arrow_send_values(hr_sender *sender, hr_arrow_strip strip, int64_t heap_offset) {
    hr_arrow_piece piece;
    for (u8 *out; (out = claim_piece(sender, hr_type_width(strip.column->type), &strip, &piece));)
        hr_scope_note(sender->scope, convert_values(strip.column, piece, &heap_offset, out, sender->scope->err));
}

void hr_arrow_send_heap(hr_sender *sender, hr_arrow_strip strip) {
    text pending = NO_TEXT; /* texts usually lie end to end, and then go in one copy */
    for (hr_arrow_piece piece; take_piece(&strip, &piece);) {
        text_array array = open_text(strip.column->layout, piece.array);
        for (int64_t i = 0; i < piece.rows; i++) {
            text value = text_at(&array, piece.start + i);
            if (value.size <= HR_INLINE_BYTES) continue;
            if (pending.bytes && pending.bytes + pending.size == value.bytes) {
                pending.size += value.size;
                continue;
            }
            hr_sender_write(sender, pending.bytes, pending.size);
            pending = value;
        }
    }
    hr_sender_write(sender, pending.bytes, pending.size);
}
