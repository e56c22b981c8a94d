#include "interop/arrow/columns.h"

#include "base/numbers.h"
#include "interop/arrow/arrow.h"
#include "interop/arrow/convert.h"
#include "plan/functions/nested.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

hr_arrow_piece hr_arrow_piece_at(const hr_arrow_column *column, int64_t row, int64_t end) {
    size_t low = 0;
    for (size_t high = column->pieces.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (column->pieces.items[middle].first_row <= row)
            low = middle;
        else
            high = middle;
    }
    const hr_arrow_piece *whole = &column->pieces.items[low];
    return (hr_arrow_piece){.array = whole->array,
                            .start = whole->start + row - whole->first_row,
                            .first_row = row,
                            .rows = hr_min(whole->first_row + whole->rows, end) - row,
                            .child_shift = whole->child_shift};
}

int64_t hr_arrow_first_child(const hr_arrow_column *column, hr_arrow_piece piece, int64_t row) {
    int64_t index = piece.start + row, large = 0;
    int32_t small = 0;
    if (column->layout == HR_ARROW_STRIDED)
        large = index * column->stride;
    else if (column->layout == HR_ARROW_OFFSETS_64)
        memcpy(&large, (const char *)piece.array->buffers[1] + index * 8, sizeof large);
    else
        memcpy(&small, (const char *)piece.array->buffers[1] + index * 4, sizeof small);
    return (int64_t)((uint64_t)large + (uint64_t)small + (uint64_t)piece.child_shift);
}

int64_t hr_arrow_children_before(const hr_arrow_column *column, int64_t row) {
    hr_arrow_piece piece = hr_arrow_piece_at(column, row, row);
    return hr_clamp(hr_arrow_first_child(column, piece, 0), 0, column->children->rows);
}

/* Reads one stream into the columns from `first_column` on. */
typedef struct {
    hr_builder *builder;
    struct hr_arrow_columns *table;
    struct ArrowArrayStream *stream;
    size_t first_column;
    hr_status stream_failure;
    bool is_struct;
    int64_t rows;
} stream_reader;

static bool stream_failed(const stream_reader *reader) {
    const char *why = reader->stream->get_last_error ? reader->stream->get_last_error(reader->stream) : NULL;
    return hr_builder_fail(reader->builder, reader->stream_failure, "an Arrow stream failed: %s",
                           why ? why : "it gave no reason");
}

static bool array_is_malformed(const stream_reader *reader) {
    return hr_builder_fail(reader->builder, HR_INVALID, "an Arrow array does not fit its schema");
}

static bool out_of_memory(const stream_reader *reader) {
    return hr_builder_fail(reader->builder, HR_NO_MEMORY, "out of host memory");
}

static bool add_column(stream_reader *reader, struct hr_arrow_columns *table, const struct ArrowSchema *field,
                       int depth);

static bool add_children(stream_reader *reader, hr_arrow_column *column, const struct ArrowSchema *field, int depth) {
    hr_builder *builder = reader->builder;
    size_t count = (size_t)field->n_children;
    column->stride = column->type.id == HR_STRUCT_TYPE    ? 1
                     : column->layout == HR_ARROW_STRIDED ? strtol(field->format + 3, NULL, 10)
                                                          : 0;
    if (count == 0 || depth == HR_MOST_NESTING || column->stride < 0 || column->stride > INT32_MAX)
        return hr_builder_fail(builder, HR_UNSUPPORTED, "a nested type that is empty, or more than %d deep",
                               HR_MOST_NESTING);
    column->children = hr_builder_alloc(builder, 1, sizeof *column->children);
    hr_type *types = hr_builder_alloc(builder, count, sizeof *types);
    for (size_t i = 0; i < count; i++) {
        if (!column->children || !types || !add_column(reader, column->children, field->children[i], depth + 1))
            return false;
        types[i] = column->children->columns.items[i].type;
    }
    column->type = hr_builder_nest(builder, column->type.id, types, count);
    return builder->status == HR_OK;
}

static bool add_column(stream_reader *reader, struct hr_arrow_columns *table, const struct ArrowSchema *field,
                       int depth) {
    hr_arrow_column column = {0};
    if (field->dictionary || !hr_arrow_parse_format(field->format, &column.type, &column.layout))
        return hr_builder_fail(reader->builder, HR_UNSUPPORTED, "column '%s' has the Arrow format '%s'%s",
                               field->name ? field->name : "", field->format,
                               field->dictionary ? " with a dictionary" : "");
    if (hr_type_is_nested(column.type) && !add_children(reader, &column, field, depth)) return false;
    return HR_PUSH(&reader->builder->arena, table->columns, column) || out_of_memory(reader);
}

static bool read_schema(stream_reader *reader) {
    struct ArrowSchema schema = {0};
    if (reader->stream->get_schema(reader->stream, &schema) != 0) return stream_failed(reader);
    reader->is_struct = strcmp(schema.format, "+s") == 0;
    bool added = reader->is_struct || add_column(reader, reader->table, &schema, 0);
    for (int64_t i = 0; reader->is_struct && added && i < schema.n_children; i++)
        added = add_column(reader, reader->table, schema.children[i], 0);
    if (schema.release) schema.release(&schema);
    return added;
}

static bool has_buffers(const struct ArrowArray *array, const hr_arrow_column *column) {
    if (column->children && (size_t)array->n_children != column->children->columns.count) return false;
    switch (column->layout) {
    case HR_ARROW_FIXED:
    case HR_ARROW_BITS:
    case HR_ARROW_WIDE: return array->n_buffers == 2 && array->buffers[1];
    case HR_ARROW_OFFSETS_32:
    case HR_ARROW_OFFSETS_64: return array->n_buffers == (column->children ? 2 : 3) && array->buffers[1];
    case HR_ARROW_VIEWS: return array->n_buffers >= 2 && array->buffers[1];
    case HR_ARROW_NULLS:
    case HR_ARROW_STRIDED: return true;
    }
    return false;
}

/* `piece` has the rows to skip in place of its start. */
static bool add_piece(stream_reader *reader, hr_arrow_column *column, hr_arrow_piece piece) {
    const struct ArrowArray *array = piece.array;
    if (piece.rows == 0) return true;
    if (array->offset < 0 || piece.start < 0 || piece.rows < 0 || array->length - piece.start < piece.rows ||
        !has_buffers(array, column))
        return array_is_malformed(reader);
    column->nullable |= column->layout == HR_ARROW_NULLS || hr_arrow_validity(array);
    piece.start += array->offset;
    struct hr_arrow_columns *children = column->children;
    if (children) {
        int64_t first = hr_arrow_first_child(column, piece, 0), end = hr_arrow_first_child(column, piece, piece.rows);
        if (first < 0 || end < first) return array_is_malformed(reader);
        for (size_t i = 0; i < children->columns.count; i++)
            if (!add_piece(reader, &children->columns.items[i],
                           (hr_arrow_piece){array->children[i], first, children->rows, end - first}))
                return false;
        piece.child_shift = children->rows - first;
        children->rows += end - first;
    }
    return HR_PUSH(&reader->builder->arena, column->pieces, piece) || out_of_memory(reader);
}

static bool add_batch(stream_reader *reader, const struct ArrowArray *batch) {
    if (batch->length < 0) return array_is_malformed(reader);
    if (batch->length == 0) return true;
    hr_arrow_column *columns = reader->table->columns.items;
    if (!reader->is_struct)
        return add_piece(reader, &columns[reader->first_column],
                         (hr_arrow_piece){batch, 0, reader->rows, batch->length});
    if ((size_t)batch->n_children != reader->table->columns.count - reader->first_column)
        return array_is_malformed(reader);
    if (hr_arrow_validity(batch))
        return hr_builder_fail(reader->builder, HR_UNSUPPORTED, "an Arrow struct array has null rows");
    for (int64_t i = 0; i < batch->n_children; i++)
        if (!add_piece(reader, &columns[reader->first_column + (size_t)i],
                       (hr_arrow_piece){batch->children[i], batch->offset, reader->rows, batch->length}))
            return false;
    return true;
}

static void release_array(void *data) {
    struct ArrowArray *array = data;
    if (array->release) array->release(array);
}

/* Takes a batch that the stream has given. */
static bool keep_batch(stream_reader *reader, struct ArrowArray *batch) {
    if (!hr_builder_keep(reader->builder, release_array, batch) || !add_batch(reader, batch)) return false;
    reader->rows += batch->length;
    return true;
}

static bool read_batches(stream_reader *reader) {
    for (;;) {
        struct ArrowArray *batch = hr_builder_alloc(reader->builder, 1, sizeof *batch);
        if (!batch) return false;
        if (reader->stream->get_next(reader->stream, batch) != 0) return stream_failed(reader);
        if (!batch->release) break;
        if (!keep_batch(reader, batch)) return false;
    }
    if (reader->rows == reader->table->rows) return true;
    return hr_builder_fail(reader->builder, HR_INVALID, "an Arrow stream has %lld rows, not %lld",
                           (long long)reader->rows, (long long)reader->table->rows);
}

/* A row counts for a byte even if it has no columns. */
static int64_t bytes_of_rows(const struct hr_arrow_columns *table, int64_t first, int64_t end) {
    int64_t bytes = end - first;
    for (size_t i = 0; i < table->columns.count; i++) {
        const hr_arrow_column *column = &table->columns.items[i];
        bytes += (end - first) * hr_type_width(column->type);
        bytes += hr_arrow_guess_indirect_bytes((hr_arrow_strip){column, first, end});
    }
    return bytes;
}

const struct hr_arrow_columns *hr_arrow_read_window(hr_builder *builder, struct ArrowArrayStream *stream, int64_t bytes,
                                                    bool *ended) {
    enum { BYTES_PER_BATCH = 1024 }; /* what even an empty one holds */
    struct hr_arrow_columns *table = hr_builder_alloc(builder, 1, sizeof *table);
    stream_reader reader = {builder, table, stream, .stream_failure = HR_IO};
    if (!table || !read_schema(&reader)) return NULL;
    while (bytes > 0) {
        struct ArrowArray *batch = hr_builder_alloc(builder, 1, sizeof *batch);
        if (!batch) return NULL;
        int code = stream->get_next(stream, batch);
        *ended = code == 0 && !batch->release;
        if (code == EAGAIN || *ended) break;
        if (code != 0 ? !stream_failed(&reader) : !keep_batch(&reader, batch)) return NULL;
        bytes -= BYTES_PER_BATCH + bytes_of_rows(table, table->rows, reader.rows);
        table->rows = reader.rows;
    }
    return table;
}

static const struct hr_arrow_columns *read_streams(hr_builder *builder, struct ArrowArrayStream *const *streams,
                                                   size_t count, int64_t rows) {
    if (!hr_builder_accepts(builder, count ? (const void *)streams : builder)) return NULL;
    if (rows < 0) return hr_builder_fail(builder, HR_INVALID, "a table cannot have %lld rows", (long long)rows);
    struct hr_arrow_columns *table = hr_builder_alloc(builder, 1, sizeof *table);
    if (!table) return NULL;
    table->rows = rows;
    for (size_t i = 0; i < count; i++) {
        if (!streams[i] || !streams[i]->release)
            return hr_builder_fail(builder, HR_INVALID, "Arrow stream %zu is missing, or was released", i);
        stream_reader reader = {builder, table, streams[i], table->columns.count, HR_INVALID};
        if (!read_schema(&reader) || !read_batches(&reader)) return NULL;
    }
    return table;
}

const struct hr_arrow_columns *hr_arrow_read_all(hr_builder *builder, struct ArrowArrayStream *const *streams,
                                                 size_t count, int64_t rows) {
    const struct hr_arrow_columns *table = read_streams(builder, streams, count, rows);
    for (size_t i = 0; streams && i < count; i++)
        if (streams[i] && streams[i]->release) streams[i]->release(streams[i]);
    return table;
}

static const hr_plan *plan_of_frame(hr_builder *builder, const struct hr_arrow_columns *table) {
    if (!table) return NULL;
    hr_type *types = hr_builder_alloc(builder, table->columns.count, sizeof *types);
    if (!types) return NULL;
    for (size_t i = 0; i < table->columns.count; i++) types[i] = hr_arrow_decoded_type(&table->columns.items[i]);
    return hr_plan_of_source(builder, (hr_plan_source){&hr_frame_source, table, "read a frame"}, types,
                             table->columns.count);
}

const hr_plan *hr_plan_arrow(hr_builder *builder, struct ArrowArrayStream *const *streams, size_t count, int64_t rows) {
    return plan_of_frame(builder, hr_arrow_read_all(builder, streams, count, rows));
}

static bool can_decode(const hr_arrow_column *codes, const struct hr_arrow_columns *dictionary) {
    const hr_arrow_column *entries = dictionary->columns.items;
    return hr_type_is_unsigned(codes->type) && hr_type_width(codes->type) <= 4 && dictionary->columns.count == 1 &&
           dictionary->rows > 0 && dictionary->rows <= HR_MAX_CHUNK_ROWS && !entries->nullable && !entries->children;
}

const hr_plan *hr_plan_arrow_coded(hr_builder *builder, struct ArrowArrayStream *const *streams, size_t count,
                                   int64_t rows, struct ArrowArrayStream *const *dictionaries,
                                   const int64_t *entry_counts) {
    const struct hr_arrow_columns *table = hr_arrow_read_all(builder, streams, count, rows);
    for (size_t i = 0; dictionaries && entry_counts && i < count; i++) {
        if (!dictionaries[i]) continue;
        const struct hr_arrow_columns *dictionary = hr_arrow_read_all(builder, &dictionaries[i], 1, entry_counts[i]);
        if (table && dictionary && table->columns.count == count && can_decode(&table->columns.items[i], dictionary))
            table->columns.items[i].dictionary = dictionary;
        else
            table = hr_builder_fail(builder, HR_INVALID, "Arrow stream %zu does not fit its dictionary", i);
    }
    return plan_of_frame(builder, table);
}

bool hr_arrow_has_types(const struct hr_arrow_columns *table, const hr_type *types, size_t count) {
    bool has = table->columns.count == count;
    for (size_t i = 0; has && i < count; i++) has = hr_type_equal(table->columns.items[i].type, types[i]);
    return has;
}
