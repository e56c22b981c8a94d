/* The members of a lookup, from Arrow, so that a long list costs its caller nothing for each. */
#include "interop/arrow/convert.h"
#include "kernels/column_abi.h"
#include "plan/functions/lookup.h"

#include <stdlib.h>
#include <string.h>

static bool bit_at(const uint8_t *bits, int64_t index) {
    return bits[index / 8] >> index % 8 & 1;
}

static bool is_valid_at(const struct ArrowArray *array, int64_t index) {
    return !hr_arrow_validity(array) || bit_at(hr_arrow_validity(array), index);
}

static hr_member member_at(const hr_arrow_column *column, const struct ArrowArray *array, int64_t index) {
    static const uint8_t flags[] = {false, true};
    if (column->layout == HR_ARROW_NULLS || !is_valid_at(array, index)) return (hr_member){0};
    const uint8_t *values = array->buffers[1];
    size_t width = (size_t)hr_type_width(column->type);
    switch (column->layout) {
    case HR_ARROW_FIXED: return (hr_member){values + (size_t)index * width, width};
    case HR_ARROW_BITS: return (hr_member){&flags[bit_at(values, index)], width};
    case HR_ARROW_WIDE: return (hr_member){values + (size_t)index * sizeof(__int128), width};
    default: break;
    }
    int64_t size = hr_arrow_text(column->layout, array, index, &values);
    return size > 0 ? (hr_member){values, (size_t)size} : (hr_member){"", 0};
}

/* A nested member is two numbers, of which `bound` picks one: where its children start, and where they end. */
static const hr_expr *look_up_flat(hr_builder *builder, const char *name, const hr_expr *input,
                                   const hr_arrow_column *column, int64_t rows, int bound) {
    hr_member *items = malloc(((size_t)rows + 1) * (sizeof *items + sizeof(int64_t)));
    if (!items) return hr_builder_fail(builder, HR_NO_MEMORY, "out of host memory");
    int64_t *bounds = (int64_t *)(items + rows);
    for (size_t i = 0; i < column->pieces.count; i++) {
        hr_arrow_piece piece = column->pieces.items[i];
        for (int64_t row = 0, at = piece.first_row; row < piece.rows; row++, at++) {
            if (column->children) bounds[at] = hr_arrow_first_child(column, piece, row + bound);
            items[at] = !column->children ? member_at(column, piece.array, piece.start + row)
                        : is_valid_at(piece.array, piece.start + row) ? (hr_member){&bounds[at], sizeof *bounds}
                                                                      : (hr_member){0};
        }
    }
    hr_type type = column->children ? HR_TYPE(HR_INT64) : column->type;
    const hr_expr *found = hr_look_up(builder, name, input, &(hr_members){type, items, (size_t)rows});
    free(items);
    return found;
}

static const hr_expr *chosen(hr_builder *builder, const hr_expr *position, const hr_arrow_column *column,
                             int64_t rows) {
    position = hr_expr_cast(builder, position, HR_TYPE(HR_INT32), HR_CAST_WRAPPING);
    const hr_expr *start = position ? look_up_flat(builder, "choose", position, column, rows, 0) : NULL;
    const struct hr_arrow_columns *children = column->children;
    if (!children || !start) return start;
    if (column->type.id == HR_LIST_TYPE) {
        const hr_expr *end = look_up_flat(builder, "choose", position, column, rows, 1);
        const hr_expr *at = HR_CALL_OF(builder, "items_position", HR_CALL_OF(builder, "subtract", end, start));
        return HR_CALL_OF(
            builder, "items_list", at,
            chosen(builder, HR_CALL_OF(builder, "add", start, at), children->columns.items, children->rows));
    }
    const hr_expr **fields = hr_builder_alloc(builder, children->columns.count, sizeof(const hr_expr *));
    for (size_t i = 0; fields && i < children->columns.count; i++)
        fields[i] = chosen(builder, start, &children->columns.items[i], children->rows);
    return hr_expr_only_if(builder, HR_CALL_OF(builder, "is_not_null", start),
                           hr_expr_call(builder, "struct", fields, children->columns.count));
}

const hr_expr *hr_expr_look_up(hr_builder *builder, const char *name, const hr_expr *input,
                               struct ArrowArrayStream *members, int64_t rows) {
    const struct hr_arrow_columns *table = hr_arrow_read_all(builder, &members, 1, rows);
    if (!table || !hr_builder_accepts(builder, input) || !hr_builder_accepts(builder, name)) return NULL;
    if (table->columns.count != 1) return hr_builder_fail(builder, HR_INVALID, "a lookup's members are one column");
    const hr_arrow_column *column = table->columns.items;
    if (!column->children) return look_up_flat(builder, name, input, column, rows, 0);
    if (strcmp(name, "choose") == 0 && input->type.id == HR_INT32) return chosen(builder, input, column, rows);
    return hr_builder_fail(builder, HR_INVALID, "nested members can only be chosen among, by an Int32");
}
