#include "memory/chunk.h"

#include <stdlib.h>

hr_chunk *hr_chunk_new(size_t column_count, int64_t rows) {
    if (column_count > SIZE_MAX / 2 / sizeof(hr_column)) return NULL;
    hr_chunk *chunk = calloc(1, sizeof *chunk + column_count * sizeof(hr_column));
    if (!chunk) return NULL;
    chunk->rows = rows;
    chunk->column_count = column_count;
    return chunk;
}

void hr_chunk_free(hr_chunk *chunk) {
    if (!chunk) return;
    for (size_t i = 0; i < chunk->column_count; i++) {
        hr_column own = chunk->columns[i];
        hr_column_release(&own);
    }
    if (chunk->other_owners-- == 0) free(chunk);
}

void hr_column_skip(hr_column *column, int64_t rows) {
    if (column->valid.buffer) column->valid.offset += rows;
    if (column->encoding == HR_PLAIN)
        column->values.offset += rows * hr_type_width(column->type);
    else
        column->codes.offset += rows * column->code_width;
}

hr_chunk *hr_chunk_slice(const hr_chunk *chunk, int64_t first, int64_t rows) {
    hr_chunk *slice = hr_chunk_new(chunk->column_count, rows);
    for (size_t i = 0; slice && i < chunk->column_count; i++) {
        slice->columns[i] = hr_column_share(&chunk->columns[i]);
        hr_column_skip(&slice->columns[i], first);
    }
    return slice;
}

static int64_t bytes_to_end(hr_span span) {
    return span.buffer ? hr_buffer_size(span.buffer) - span.offset : 0;
}

static int64_t column_bytes(const hr_column *column, int64_t rows) {
    int64_t bytes = bytes_to_end(column->heap) + (column->valid.buffer ? rows : 0);
    if (column->children) bytes += hr_chunk_bytes(column->children);
    if (column->encoding != HR_PLAIN) return bytes + rows * column->code_width + bytes_to_end(column->values);
    return column->values.buffer ? bytes + rows * hr_type_width(column->type) : bytes;
}

int64_t hr_chunk_bytes(const hr_chunk *chunk) {
    int64_t bytes = 0;
    for (size_t i = 0; i < chunk->column_count; i++) bytes += column_bytes(&chunk->columns[i], chunk->rows);
    return bytes;
}

int64_t hr_bytes_of_children(const hr_chunk *children, int64_t count) {
    return children && count ? (int64_t)((double)hr_chunk_bytes(children) * (double)count / (double)children->rows) : 0;
}

static bool visit_buffers(const hr_column *column, bool (*visit)(hr_buffer *, void *), void *data, size_t *count) {
    hr_buffer *own[] = {column->values.buffer, column->valid.buffer, column->heap.buffer, column->codes.buffer};
    for (size_t i = 0; i < sizeof own / sizeof(hr_buffer *); ++*count)
        if (!visit(own[i++], data)) return false;
    for (size_t i = 0; column->children && i < column->children->column_count; i++)
        if (!visit_buffers(&column->children->columns[i], visit, data, count)) return false;
    return true;
}

size_t hr_column_each_buffer(const hr_column *column, bool (*visit)(hr_buffer *buffer, void *data), void *data) {
    size_t count = 0;
    visit_buffers(column, visit, data, &count);
    return count;
}

hr_column hr_column_share(const hr_column *column) {
    hr_buffer_retain(column->values.buffer);
    hr_buffer_retain(column->valid.buffer);
    hr_buffer_retain(column->heap.buffer);
    hr_buffer_retain(column->codes.buffer);
    hr_children_share(column->children);
    return *column;
}

hr_chunk *hr_children_share(hr_chunk *children) {
    if (!children) return NULL;
    children->other_owners++;
    for (size_t i = 0; i < children->column_count; i++) hr_column_share(&children->columns[i]);
    return children;
}

void hr_column_release(hr_column *column) {
    hr_buffer_release(column->values.buffer);
    hr_buffer_release(column->valid.buffer);
    hr_buffer_release(column->heap.buffer);
    hr_buffer_release(column->codes.buffer);
    hr_chunk_free(column->children);
    *column = (hr_column){.type = column->type};
}

static const u8 *pin_span(hr_scope *scope, hr_span span) {
    const u8 *start = hr_scope_pin(scope, span.buffer);
    return start ? start + span.offset : NULL;
}

static void pin_codes(hr_scope *scope, const hr_column *column, hr_device_column *pinned) {
    u32 width = (u32)column->code_width, skipped = (u32)(column->codes.offset % (int64_t)sizeof(u32));
    pinned->codes = (const u32 *)pin_span(scope, (hr_span){column->codes.buffer, column->codes.offset - skipped});
    pinned->code_bits = 8 * width;
    pinned->code_mask = UINT32_MAX >> (32 - pinned->code_bits);
    pinned->word_shift = 2 / width;
    pinned->first_code = skipped / width;
}

hr_device_column hr_scope_pin_column(hr_scope *scope, const hr_column *column) {
    hr_device_column pinned = {.values = pin_span(scope, column->values),
                               .valid = pin_span(scope, column->valid),
                               .heap = pin_span(scope, column->heap),
                               .base = column->base,
                               .encoding = column->encoding};
    if (column->encoding != HR_PLAIN && column->code_width) pin_codes(scope, column, &pinned);
    return pinned;
}

hr_column_writer hr_scope_new_column(hr_scope *scope, hr_type type, int64_t rows, bool nullable, hr_column *out) {
    *out = (hr_column){.type = type};
    hr_column_writer writer = {.values = hr_scope_alloc(scope, rows * hr_type_width(type), &out->values.buffer)};
    if (nullable) writer.valid = hr_scope_alloc(scope, rows, &out->valid.buffer);
    return writer;
}

size_t hr_restore_column(const hr_run *run, const hr_chunk *const *chunks, size_t count, size_t column) {
    enum { MAX_CHUNKS = 64, SPANS = 4, BUDGETS_IN_ROOM = 16 };
    if (!hr_pool_has_spilled(run->pool)) return count;
    hr_buffer *buffers[MAX_CHUNKS * SPANS];
    int64_t budget = hr_pool_room(run->pool) / BUDGETS_IN_ROOM;
    size_t taken = 0;
    for (; taken < count && taken < MAX_CHUNKS; taken++) {
        const hr_column *from = &chunks[taken]->columns[column];
        hr_buffer *spans[SPANS] = {from->values.buffer, from->valid.buffer, from->heap.buffer, from->codes.buffer};
        for (size_t i = 0; i < SPANS; i++) budget -= hr_buffer_size(buffers[taken * SPANS + i] = spans[i]);
        if (budget < 0) break;
    }
    hr_pool_restore(run->pool, buffers, taken * SPANS, run->counters);
    return taken ? taken : 1;
}

hr_chunk *hr_chunk_part(const hr_chunk *chunk, size_t first, size_t count, size_t width, int64_t skipped,
                        int64_t rows) {
    hr_chunk *part = hr_chunk_new(width, rows);
    for (size_t i = 0; part && i < count; i++) {
        part->columns[i] = hr_column_share(&chunk->columns[first + i]);
        hr_column_skip(&part->columns[i], skipped);
    }
    return part;
}
