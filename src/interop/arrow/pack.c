/* From nested Arrow arrays to packed values, on the host. */
#include "interop/arrow/convert.h"
#include "interop/arrow/shape.h"

#include <math.h>
#include <string.h>

static bool bit_at(const uint8_t *bitmap, int64_t index) {
    return !bitmap || (bitmap[index >> 3] >> (index & 7) & 1);
}

static bool fits_shape(const hr_shape *shape, const struct ArrowArray *array) {
    bool has_values = shape->kind == HR_SHAPE_FLAT || shape->kind == HR_SHAPE_LIST;
    bool has_heap = shape->kind == HR_SHAPE_FLAT && !shape->width && shape->layout != HR_ARROW_VIEWS;
    if (array->offset < 0 || array->n_children != shape->child_count) return false;
    if (has_values && array->length > 0 && (array->n_buffers < 2 + has_heap || !array->buffers[1])) return false;
    for (int64_t i = 0; i < shape->child_count; i++)
        if (!fits_shape(&shape->children[i], array->children[i])) return false;
    return true;
}

static int64_t offset_at(const hr_shape *shape, const struct ArrowArray *array, int64_t index) {
    int64_t large = 0;
    int32_t small = 0;
    if (shape->layout == HR_ARROW_OFFSETS_64)
        memcpy(&large, (const uint8_t *)array->buffers[1] + index * 8, sizeof large);
    else
        memcpy(&small, (const uint8_t *)array->buffers[1] + index * 4, sizeof small);
    return large + small;
}

static void make_nan_usual(uint8_t *value, size_t width) {
    double wide = 0;
    float narrow = 0;
    memcpy(width == sizeof wide ? (void *)&wide : (void *)&narrow, value, width);
    if (isnan(wide)) memcpy(value, &(uint64_t){0x7FF8000000000000ULL}, sizeof wide);
    if (isnan(narrow)) memcpy(value, &(uint32_t){0x7FC00000U}, sizeof narrow);
}

static void put_fixed_item(const hr_shape *shape, const struct ArrowArray *array, int64_t index, hr_writer *out) {
    uint8_t item[1 + sizeof(__int128)] = {shape->kind == HR_SHAPE_FLAT && bit_at(hr_arrow_validity(array), index)};
    size_t stride = shape->layout == HR_ARROW_WIDE ? sizeof(__int128) : shape->width;
    if (item[0] && shape->layout == HR_ARROW_BITS)
        item[1] = bit_at(array->buffers[1], index);
    else if (item[0])
        memcpy(item + 1, (const uint8_t *)array->buffers[1] + (size_t)index * stride, shape->width);
    if (hr_type_is_float(shape->type)) make_nan_usual(item + 1, shape->width);
    hr_write_bytes(out, item, 1 + shape->width);
}

/* These two give false if the array is malformed, or the value too long. An index counts the array's offset. */
static bool put_items(const hr_shape *shape, const struct ArrowArray *array, int64_t first, int64_t end,
                      hr_writer *out);

static bool put_value(const hr_shape *shape, const struct ArrowArray *array, int64_t index, hr_writer *out) {
    if (shape->kind == HR_SHAPE_FLAT) {
        const uint8_t *bytes;
        int64_t size = hr_arrow_text(shape->layout, array, index, &bytes);
        if (size > 0) hr_write_bytes(out, bytes, (size_t)size);
        return size >= 0;
    }
    int64_t size = shape->kind == HR_SHAPE_ARRAY ? shape->array_size : 1;
    int64_t first = shape->kind == HR_SHAPE_LIST ? offset_at(shape, array, index) : index * size;
    int64_t end = shape->kind == HR_SHAPE_LIST ? offset_at(shape, array, index + 1) : first + size;
    for (int64_t i = 0; i < shape->child_count; i++)
        if (!put_items(&shape->children[i], array->children[i], first, end, out)) return false;
    return true;
}

static bool put_items(const hr_shape *shape, const struct ArrowArray *array, int64_t first, int64_t end,
                      hr_writer *out) {
    if (first < 0 || end > array->length) return false;
    for (int64_t index = array->offset + first; index < array->offset + end; index++) {
        if (shape->width) {
            put_fixed_item(shape, array, index, out);
            continue;
        }
        size_t head = out->size;
        hr_write_bytes(out, &(uint32_t){0}, sizeof(uint32_t));
        if (!bit_at(hr_arrow_validity(array), index)) continue;
        if (!put_value(shape, array, index, out)) return false;
        uint32_t mark = (uint32_t)(out->size - head - sizeof mark + 1);
        if (!out->failed) memcpy(out->text + head, &mark, sizeof mark);
    }
    return true;
}

static hr_status pack_batch(const hr_shape *from, const struct ArrowArray *batch, hr_shape *to, hr_error *err) {
    if (from->kind < HR_SHAPE_LIST) return hr_fail(err, HR_INVALID, "only lists and structs can be packed");
    bool fits = fits_shape(from, batch);
    if (!to->values.size) hr_write_bytes(&to->values, &(int64_t){0}, sizeof(int64_t));
    for (int64_t index = batch->offset; fits && index < batch->offset + batch->length; index++) {
        bool valid = bit_at(hr_arrow_validity(batch), index);
        size_t start = to->heap.size;
        fits = !valid || put_value(from, batch, index, &to->heap);
        if (to->heap.size - start > INT32_MAX) return hr_fail(err, HR_UNSUPPORTED, "a nested value of 2 GiB or more");
        hr_shape_add_row(to, valid);
        hr_write_bytes(&to->values, &(int64_t){(int64_t)to->heap.size}, sizeof(int64_t));
    }
    return fits ? HR_OK : hr_fail(err, HR_INVALID, "an Arrow array does not fit its schema");
}

hr_status hr_arrow_pack(struct ArrowArrayStream *nested, struct ArrowArrayStream *out, hr_error *err) {
    return hr_convert_stream(nested, NULL, pack_batch, out, err);
}
