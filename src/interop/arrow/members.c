/* The members of a lookup, from Arrow, so that a long list costs its caller nothing for each. */
#include "interop/arrow/columns.h"
#include "kernels/column_abi.h"
#include "plan/functions/lookup.h"

#include <stdlib.h>

static bool bit_at(const uint8_t *bits, int64_t index) {
    return bits[index / 8] >> index % 8 & 1;
}

static hr_member text_between(const struct ArrowArray *array, int64_t start, int64_t end) {
    return (hr_member){end > start ? (const char *)array->buffers[2] + start : "", (size_t)(end - start)};
}

static hr_member text_of_view(const struct ArrowArray *array, const hr_view *view) {
    if (view->size <= HR_INLINE_BYTES) return (hr_member){&view->prefix, view->size};
    return (hr_member){(const char *)array->buffers[2 + view->segment] + view->offset, view->size};
}

static hr_member member_at(const hr_arrow_column *column, const struct ArrowArray *array, int64_t index) {
    static const uint8_t flags[] = {false, true};
    const uint8_t *validity = hr_arrow_validity(array), *values = array->buffers[1];
    const int32_t *offsets = array->buffers[1];
    const int64_t *long_offsets = array->buffers[1];
    size_t width = (size_t)hr_type_width(column->type);
    if (validity && !bit_at(validity, index)) return (hr_member){0};
    switch (column->layout) {
    case HR_ARROW_FIXED: return (hr_member){values + (size_t)index * width, width};
    case HR_ARROW_BITS: return (hr_member){&flags[bit_at(values, index)], width};
    case HR_ARROW_WIDE: return (hr_member){values + (size_t)index * sizeof(__int128), width};
    case HR_ARROW_VIEWS: return text_of_view(array, (const hr_view *)values + index);
    case HR_ARROW_OFFSETS_32: return text_between(array, offsets[index], offsets[index + 1]);
    case HR_ARROW_OFFSETS_64: return text_between(array, long_offsets[index], long_offsets[index + 1]);
    }
    return (hr_member){0};
}

const hr_expr *hr_expr_look_up(hr_builder *builder, const char *name, const hr_expr *input,
                               struct ArrowArrayStream *members, int64_t rows) {
    const struct hr_arrow_columns *table = hr_arrow_read_all(builder, &members, 1, rows);
    if (!table || !hr_builder_accepts(builder, input) || !hr_builder_accepts(builder, name)) return NULL;
    if (table->columns.count != 1) return hr_builder_fail(builder, HR_INVALID, "a lookup's members are one column");
    const hr_arrow_column *column = table->columns.items;
    hr_member *items = malloc(((size_t)rows + 1) * sizeof *items);
    if (!items) return hr_builder_fail(builder, HR_NO_MEMORY, "out of host memory");
    for (size_t i = 0; i < column->pieces.count; i++) {
        hr_arrow_piece piece = column->pieces.items[i];
        for (int64_t row = 0; row < piece.rows; row++)
            items[piece.first_row + row] = member_at(column, piece.array, piece.start + row);
    }
    const hr_expr *found = hr_look_up(builder, name, input, &(hr_members){column->type, items, (size_t)rows});
    free(items);
    return found;
}
