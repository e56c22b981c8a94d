/* Host tables as Arrow streams, laid out as awkwardly as the format allows. */
#pragma once

#include "host_table.h"

#include "interop/arrow/format.h"

#include <errno.h>

/* A stream of one column, or of structs if it has several. Everything lies in the table's arena. */
typedef struct {
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    HR_LIST(struct ArrowArray) batches;
    size_t given;
    int unreleased; /* the stream, and the batches that it has given */
    bool fails;
} host_stream;

static inline void set_bit(u8 *bitmap, int64_t index, bool value) {
    bitmap[index / 8] = (u8)((bitmap[index / 8] & ~(1 << index % 8)) | value << index % 8);
}

/* Full of junk, and not aligned. */
static inline u8 *new_buffer(host_table *table, int64_t bytes) {
    return (u8 *)memset(table_alloc(table, bytes + 1, 1), 0xA5, (size_t)bytes + 1) + 1;
}

static inline void lay_out_numbers(host_table *table, hr_type type, const cell *cells, struct ArrowArray *array) {
    int64_t width = type.id == HR_DECIMAL ? 16 : hr_type_width(type);
    u8 *values = new_buffer(table, (array->offset + array->length) * width);
    array->buffers[array->n_buffers++] = values;
    for (int64_t row = 0, at = array->offset; row < array->length; row++, at++) {
        cell value = cells[row];
        if (!value.bytes) continue;
        if (type.id == HR_BOOLEAN) {
            set_bit(values, at, value.bytes[0]);
        } else {
            memset(values + at * width, value.bytes[value.size - 1] < 0x80 ? 0 : 0xFF, (size_t)width);
            memcpy(values + at * width, value.bytes, value.size);
        }
    }
}

/* Long text is dealt at random between two buffers. */
static inline void lay_out_views(host_table *table, const cell *cells, struct ArrowArray *array) {
    int64_t long_bytes = long_bytes_of(cells, array->length), *sizes = table_alloc(table, 2, sizeof *sizes);
    u8 *views = new_buffer(table, (array->offset + array->length) * 16);
    u8 *data[2] = {new_buffer(table, long_bytes), new_buffer(table, long_bytes)};
    for (int64_t row = 0; row < array->length; row++) {
        if (!cells[row].bytes) continue;
        u32 buffer = random_below(4) == 0;
        hr_view view = view_of_cell(cells[row], data[buffer], &sizes[buffer]);
        if (view.size > HR_INLINE_BYTES) view.segment = buffer;
        memcpy(views + (array->offset + row) * 16, &view, sizeof view);
    }
    array->buffers[array->n_buffers++] = views;
    for (int i = 0; long_bytes && i < 2; i++) array->buffers[array->n_buffers++] = data[i];
    array->buffers[array->n_buffers++] = sizes;
}

static inline void lay_out_offsets(host_table *table, int64_t width, const cell *cells, struct ArrowArray *array) {
    u8 *offsets = new_buffer(table, (array->offset + array->length + 1) * width);
    u8 *data = new_buffer(table, long_bytes_of(cells, array->length) + (array->length + 1) * 20);
    for (int64_t row = 0, end = 3; row <= array->length; row++) {
        memcpy(offsets + (array->offset + row) * width, &end, (size_t)width);
        if (row == array->length) break;
        if (cells[row].bytes) memcpy(data + end, cells[row].bytes, cells[row].size);
        end += cells[row].bytes ? (int64_t)cells[row].size : random_below(20);
    }
    array->buffers[array->n_buffers++] = offsets;
    array->buffers[array->n_buffers++] = data;
}

static inline struct ArrowArray new_array(host_table *table, const host_column *column, hr_arrow_layout text_layout,
                                          int64_t first, int64_t rows) {
    const cell *cells = column->cells + first;
    struct ArrowArray array = {.length = rows, .offset = random_below(20), .n_buffers = 1};
    array.buffers = (const void **)table_alloc(table, 5, sizeof(void *));
    u8 *validity = new_buffer(table, (array.offset + rows) / 8 + 1);
    for (int64_t row = 0; row < rows; row++) {
        set_bit(validity, array.offset + row, cells[row].bytes);
        array.null_count += !cells[row].bytes;
    }
    if (array.null_count) array.buffers[0] = validity;
    if (array.null_count && random_below(2)) array.null_count = -1; /* not counted */
    if (!hr_type_is_text(column->type))
        lay_out_numbers(table, column->type, cells, &array);
    else if (text_layout == HR_ARROW_VIEWS)
        lay_out_views(table, cells, &array);
    else
        lay_out_offsets(table, text_layout == HR_ARROW_OFFSETS_32 ? 4 : 8, cells, &array);
    return array;
}

static inline struct ArrowSchema new_field(host_table *table, hr_type type, hr_arrow_layout text_layout) {
    hr_arrow_format format = hr_arrow_format_of(type);
    const char *text = hr_arena_string(&table->arena, format.text);
    if (hr_type_is_text(type) && text_layout == HR_ARROW_OFFSETS_32) text = type.id == HR_STRING ? "u" : "z";
    if (hr_type_is_text(type) && text_layout == HR_ARROW_OFFSETS_64) text = type.id == HR_STRING ? "U" : "Z";
    return (struct ArrowSchema){.format = text, .name = "field"};
}

static inline int give_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    *out = ((host_stream *)stream->private_data)->schema;
    return 0;
}

static inline void release_given_batch(struct ArrowArray *batch) {
    ((host_stream *)batch->private_data)->unreleased--;
    batch->release = NULL;
}

static inline int give_batch(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    host_stream *self = stream->private_data;
    *out = (struct ArrowArray){0};
    if (self->given == self->batches.count) return self->fails ? EIO : 0;
    *out = self->batches.items[self->given++];
    out->release = release_given_batch;
    out->private_data = self;
    self->unreleased++;
    return 0;
}

static inline const char *give_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return "the producer broke";
}

static inline void release_host_stream(struct ArrowArrayStream *stream) {
    ((host_stream *)stream->private_data)->unreleased--;
    stream->release = NULL;
}

/* The struct has an offset of its own, which applies to its children. */
static inline struct ArrowArray new_struct(host_table *table, const host_column *columns, int64_t count,
                                           hr_arrow_layout text_layout, int64_t first, int64_t rows) {
    struct ArrowArray batch = {.length = rows, .offset = hr_min(first, 3), .n_buffers = 1, .n_children = count};
    batch.buffers = (const void **)table_alloc(table, 1, sizeof(void *));
    batch.children = (struct ArrowArray **)table_alloc(table, count, sizeof(void *));
    for (int64_t i = 0; i < count; i++) {
        batch.children[i] = table_alloc(table, 1, sizeof batch);
        *batch.children[i] = new_array(table, &columns[i], text_layout, first - batch.offset, rows + batch.offset);
    }
    return batch;
}

/* Batches have up to `batch_rows` rows, at random, and may be empty; with zero there is just one. */
static inline host_stream *new_stream(host_table *table, const host_column *columns, int64_t count,
                                      hr_arrow_layout text_layout, int64_t batch_rows) {
    host_stream *self = table_alloc(table, 1, sizeof *self);
    *self = (host_stream){{give_schema, give_batch, give_error, release_host_stream, self}, .unreleased = 1};
    self->schema = (struct ArrowSchema){.format = "+s", .n_children = count};
    self->schema.children = (struct ArrowSchema **)table_alloc(table, count, sizeof(void *));
    for (int64_t i = 0; i < count; i++) {
        self->schema.children[i] = table_alloc(table, 1, sizeof self->schema);
        *self->schema.children[i] = new_field(table, columns[i].type, text_layout);
    }
    if (count == 1) self->schema = *self->schema.children[0];
    for (int64_t first = 0, rows; first < table->rows; first += rows) {
        rows = batch_rows ? hr_min(random_below(batch_rows + 1), table->rows - first) : table->rows;
        struct ArrowArray batch = count == 1 ? new_array(table, columns, text_layout, first, rows)
                                             : new_struct(table, columns, count, text_layout, first, rows);
        assert_true(HR_PUSH(&table->arena, self->batches, batch));
    }
    return self;
}
