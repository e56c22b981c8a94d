/* Reading a table of another context, whose buffers this query cannot pin. Its rows come through the host. */
#include "base/numbers.h"
#include "exec/table.h"
#include "primitives/primitives.h"

#include <stdlib.h>

typedef struct {
    hr_source source;
    const hr_run *run;
    const hr_table *table;
    size_t chunk;
    int64_t row;
} foreign_reader;

/* `from` keeps the first failure of both contexts. */
static hr_span copy_span(hr_scope *from, const hr_run *run, hr_span span, int64_t bytes) {
    hr_span copy = {0};
    if (!span.buffer || from->status != HR_OK) return copy;
    void *host = malloc((size_t)bytes + 1);
    hr_scope source = hr_inner_scope_open(from);
    if (!host) hr_scope_note(&source, hr_no_memory(source.err));
    const u8 *device = hr_scope_pin(&source, span.buffer);
    if (device && bytes) hr_scope_download(&source, host, device + span.offset, bytes);
    hr_scope target = {run, from->err, hr_scope_close(&source)};
    void *room = hr_scope_alloc(&target, bytes, &copy.buffer);
    if (bytes) hr_scope_upload(&target, room, host, bytes);
    hr_inner_scope_close(from, &target);
    free(host);
    return copy;
}

static hr_chunk *copy_chunk(hr_scope *from, const hr_run *run, const hr_chunk *chunk) {
    hr_chunk *copy = hr_chunk_new(chunk->column_count, chunk->rows);
    if (!copy) hr_scope_note(from, hr_no_memory(from->err));
    for (size_t i = 0; copy && i < chunk->column_count; i++) {
        const hr_column *column = &chunk->columns[i];
        copy->columns[i] =
            (hr_column){column->type, copy_span(from, run, column->values, chunk->rows * hr_type_width(column->type)),
                        copy_span(from, run, column->valid, chunk->rows),
                        copy_span(from, run, column->heap, hr_buffer_size(column->heap.buffer) - column->heap.offset),
                        .children = column->children ? copy_chunk(from, run, column->children) : NULL};
    }
    return copy;
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    foreign_reader *self = (foreign_reader *)source;
    *out = NULL;
    if (self->chunk == self->table->chunks.count) return HR_OK;
    const hr_chunk *whole = self->table->chunks.chunks[self->chunk];
    hr_run own = self->table->run;
    own.counters = self->run->counters;
    hr_scope from = hr_scope_open(&own, err);
    int64_t parts = hr_chunk_bytes(whole) / self->run->chunk_bytes + 1;
    hr_chunk *slice =
        hr_chunk_slice(whole, self->row, hr_min(whole->rows - self->row, hr_divide_up(whole->rows, parts)));
    if (!slice) return hr_no_memory(err);
    hr_chunk *piece = hr_chunk_gather_within(&from, slice, NULL, slice->rows, self->run->chunk_bytes);
    hr_chunk *copy = piece ? copy_chunk(&from, self->run, piece) : NULL;
    hr_status status = hr_scope_close(&from);
    hr_chunk_free(piece);
    hr_chunk_free(slice);
    if (status != HR_OK || !copy) {
        hr_chunk_free(copy);
        return status;
    }
    self->row = (self->row + copy->rows) % whole->rows;
    self->chunk += self->row == 0;
    *out = copy;
    return HR_OK;
}

static void close_reader(hr_source *source) {
    (void)source;
}

hr_source *hr_foreign_table_source(hr_query *query, const hr_table *table) {
    foreign_reader *self = HR_GRAPH_NEW(&query->graph, foreign_reader, 1);
    if (!self) return NULL;
    *self = (foreign_reader){
        {NULL, next_chunk, close_reader, table->chunks.rows, table->facts, {HR_IS_IN_MEMORY}}, query->run, table};
    return &self->source;
}
