/* Tables made of other tables' columns. */
#include "base/numbers.h"
#include "exec/table.h"
#include "interop/mirror/mirror.h"

#include <stdlib.h>

/* A row of one column. */
typedef struct {
    hr_chunk *const *chunk;
    int64_t row;
} cursor;

/* Moves on to the chunk that holds the cursor's row, and gives how many rows it has from there. */
static int64_t settle(cursor *at) {
    for (; at->row >= (*at->chunk)->rows; at->chunk++) at->row -= (*at->chunk)->rows;
    return (*at->chunk)->rows - at->row;
}

/* The next rows, up to where a chunk of any column ends. NULL when memory runs out. */
static hr_chunk *take_chunk(const hr_mirror_column *columns, cursor *cursors, size_t count, int64_t rows) {
    for (size_t i = 0; i < count; i++) rows = hr_min(rows, settle(&cursors[i]));
    hr_chunk *chunk = hr_chunk_new(count, rows);
    for (size_t i = 0; chunk && i < count; i++) {
        hr_chunk *slice = hr_chunk_slice(*cursors[i].chunk, cursors[i].row, rows);
        if (!slice) {
            hr_chunk_free(chunk);
            return NULL;
        }
        chunk->columns[i] = hr_column_share(&slice->columns[columns[i].column]);
        hr_chunk_free(slice);
        cursors[i].row += rows;
    }
    return chunk;
}

static bool can_pick(const hr_mirror_column *columns, size_t count, int64_t first, int64_t rows) {
    for (size_t i = 0; i < count; i++) {
        const hr_table *table = columns[i].table;
        if (!table || table->context != columns[0].table->context || columns[i].column >= table->column_count ||
            rows > table->chunks.rows - first)
            return false;
    }
    return count > 0;
}

hr_status hr_private_mirror_pick(const hr_mirror_column *columns, size_t count, int64_t first, int64_t rows,
                                 hr_table **out, hr_error *err) {
    *out = NULL;
    if (first < 0 || rows < 0 || !can_pick(columns, count, first, rows))
        return hr_fail(err, HR_INVALID, "the tables do not have those columns and rows in one context");
    hr_status status = HR_OK;
    hr_table *table = NULL;
    cursor *cursors = calloc(count, sizeof *cursors);
    hr_type *types = calloc(count, sizeof *types);
    if (!cursors || !types) {
        status = hr_no_memory(err);
        goto done;
    }
    for (size_t i = 0; i < count; i++) {
        cursors[i] = (cursor){columns[i].table->chunks.chunks, first};
        types[i] = columns[i].table->types[columns[i].column];
    }
    HR_TRY(hr_table_new(columns[0].table->context, &(hr_plan){.column_count = count, .types = types}, &table, err));
    double row_bytes = 1;
    for (size_t i = 0; i < count; i++) {
        table->facts[i] = columns[i].table->facts[columns[i].column];
        row_bytes += table->facts[i].row_bytes;
    }
    /* Each column's chunks were sized for it alone. One column stays whole, so that it is not cut again and again. */
    int64_t chunk_rows = count == 1 ? rows : hr_max((int64_t)(2 * (double)table->run.chunk_bytes / row_bytes), 1);
    while (table->chunks.rows < rows) {
        hr_chunk *chunk = take_chunk(columns, cursors, count, hr_min(chunk_rows, rows - table->chunks.rows));
        HR_TRY(chunk ? hr_chunk_list_add(&table->chunks, chunk, err) : hr_no_memory(err));
    }
    *out = table;
    table = NULL;
done:
    hr_table_free(table);
    free(types);
    free(cursors);
    return status;
}

int64_t hr_private_mirror_bytes(const hr_table *table) {
    int64_t bytes = 0;
    for (size_t i = 0; i < table->chunks.count; i++) bytes += hr_chunk_bytes(table->chunks.chunks[i]);
    return bytes;
}

int64_t hr_private_mirror_limit(const hr_context *context) {
    return hr_pool_limit(context->run.pool);
}
