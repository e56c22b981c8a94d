/* From packed values to nested Arrow arrays, on the host. */
#include "interop/arrow/convert.h"
#include "interop/arrow/shape.h"
#include "kernels/column_abi.h"

#include <string.h>

/* An offsets buffer starts with a zero, which is written along with the first end. */
static bool add_offset(hr_shape *shape, int64_t end) {
    size_t width = shape->layout == HR_ARROW_OFFSETS_64 ? sizeof(int64_t) : sizeof(int32_t);
    if (!shape->values.size) hr_write_bytes(&shape->values, &(int64_t){0}, width);
    hr_write_bytes(&shape->values, &end, width);
    return width == sizeof end || end <= INT32_MAX;
}

static bool add_text(hr_shape *shape, str text) {
    if (shape->layout != HR_ARROW_VIEWS) {
        hr_write_bytes(&shape->heap, text.bytes, text.size);
        return add_offset(shape, (int64_t)shape->heap.size);
    }
    hr_view view = {.size = text.size};
    bool is_long = text.size > HR_INLINE_BYTES;
    if (text.size) memcpy((u8 *)&view + sizeof view.size, text.bytes, is_long ? sizeof view.prefix : text.size);
    if (is_long) {
        view.offset = (u32)shape->heap.size;
        hr_write_bytes(&shape->heap, text.bytes, text.size);
    }
    hr_write_bytes(&shape->values, &view, sizeof view);
    return shape->heap.size <= INT32_MAX;
}

static void add_fixed(hr_shape *shape, bool valid, str value) {
    u8 bytes[sizeof(__int128)] = {0};
    if (valid) memcpy(bytes, value.bytes, shape->width);
    bool widens = shape->layout == HR_ARROW_WIDE;
    if (widens && bytes[shape->width - 1] >> 7) memset(bytes + shape->width, -1, sizeof bytes - shape->width);
    if (shape->layout == HR_ARROW_BITS)
        hr_append_bit(&shape->values, shape->rows - 1, bytes[0]);
    else
        hr_write_bytes(&shape->values, bytes, widens ? sizeof bytes : shape->width);
}

/* These two give false if the bytes do not fit the shape, or the array outgrows its offsets. */
static bool add_value(hr_shape *shape, bool valid, str value);

/* Takes an item off the front of `rest`. */
static bool add_item(hr_shape *shape, str *rest) {
    u32 mark = 0, head = shape->width ? 1 : sizeof mark;
    if (rest->size < head) return false;
    memcpy(&mark, rest->bytes, head);
    str value = {rest->bytes + head, shape->width ? (u32)shape->width : mark - (mark > 0)};
    if (value.size > rest->size - head) return false;
    *rest = (str){value.bytes + value.size, rest->size - head - value.size};
    return add_value(shape, mark != 0, value);
}

static bool add_value(hr_shape *shape, bool valid, str value) {
    hr_shape_add_row(shape, valid && shape->kind != HR_SHAPE_NULL);
    if (shape->kind == HR_SHAPE_NULL) return true;
    if (shape->kind == HR_SHAPE_FLAT) {
        if (shape->width) add_fixed(shape, valid, value);
        return shape->width || add_text(shape, value);
    }
    if (shape->kind == HR_SHAPE_LIST) {
        while (value.size)
            if (!add_item(shape->children, &value)) return false;
        return add_offset(shape, shape->children->rows);
    }
    bool is_struct = shape->kind == HR_SHAPE_STRUCT;
    for (int64_t i = 0; i < (is_struct ? shape->child_count : shape->array_size); i++) {
        hr_shape *child = &shape->children[is_struct ? i : 0];
        if (!(valid ? add_item(child, &value) : add_value(child, false, value))) return false;
    }
    return value.size == 0;
}

static hr_status unpack_batch(const hr_shape *from, const struct ArrowArray *batch, hr_shape *to, hr_error *err) {
    if (from->kind != HR_SHAPE_FLAT || from->type.id != HR_BINARY || to->kind < HR_SHAPE_LIST)
        return hr_fail(err, HR_INVALID, "only binary values can be unpacked, and only to lists and structs");
    const u8 *validity = hr_arrow_validity(batch);
    for (int64_t index = batch->offset; index < batch->offset + batch->length; index++) {
        const u8 *bytes;
        int64_t size = hr_arrow_text(from->layout, batch, index, &bytes);
        if (size < 0 || !add_value(to, !validity || (validity[index / 8] >> (index % 8) & 1), (str){bytes, (u32)size}))
            return hr_fail(err, HR_INVALID, "packed values do not fit their type, or hold over 2 GiB of text");
    }
    return HR_OK;
}

hr_status hr_arrow_unpack(struct ArrowArrayStream *packed, struct ArrowArrayStream *like, struct ArrowArrayStream *out,
                          hr_error *err) {
    return hr_convert_stream(packed, like, unpack_batch, out, err);
}
