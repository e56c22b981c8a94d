/* Columns to the host in the layouts that pandas keeps, so that the host converts nothing. */
#include "base/numbers.h"
#include "exec/table.h"
#include "interop/mirror/mirror.h"
#include "kernels/mirror/packed_text_abi.h"
#include "primitives/primitives.h"

enum { ARRAY_ALIGNMENT = 64, MIN_PIECE_BYTES = 256 << 10, PACKED_ROW_BYTES = 16 };

typedef struct {
    hr_backend *backend;
    const hr_pages *host;
    const u8 *device;
    int64_t start, bytes, piece_bytes;
} transfer;

static hr_status copy_piece(void *shared, size_t index, hr_error *err) {
    const transfer *copy = shared;
    int64_t skip = (int64_t)index * copy->piece_bytes, bytes = hr_min(copy->piece_bytes, copy->bytes - skip);
    hr_pages_prepare(copy->host, copy->start + skip, bytes);
    return hr_backend_download(copy->backend, copy->host->bytes + copy->start + skip, copy->device + skip, bytes, err);
}

/* Every core takes part, since one alone touches fresh pages far more slowly than the link delivers. */
static void copy_to_host(hr_scope *scope, const hr_pages *host, int64_t start, const void *device, int64_t bytes) {
    if (bytes < 2 * (int64_t)MIN_PIECE_BYTES) {
        if (bytes) hr_scope_download(scope, host->bytes + start, device, bytes);
        return;
    }
    if (!hr_scope_wait(scope)) return;
    const hr_run *run = scope->run;
    int64_t share = hr_next_power_of_two(bytes / hr_workers_count(run->workers));
    transfer copy = {run->backend, host, device, start, bytes, hr_clamp(share, MIN_PIECE_BYTES, HR_STAGE_BYTES)};
    size_t pieces = (size_t)hr_divide_up(bytes, copy.piece_bytes);
    if (hr_scope_note(scope, hr_parallel_for(run->workers, pieces, copy_piece, &copy, scope->err)))
        run->counters->bytes_to_host += bytes;
}

hr_status hr_private_mirror_allocate(int64_t size, hr_mirror_image *out, hr_error *err) {
    out->size = size;
    out->pages = hr_pages_new(size);
    if (!out->pages) return hr_no_memory(err);
    out->bytes = out->pages->bytes;
    return HR_OK;
}

hr_status hr_private_mirror_download(hr_table *table, const hr_pages *pages, int64_t start, hr_error *err) {
    if (!table->column_count || hr_type_is_text(table->types[0]))
        return hr_fail(err, HR_INVALID, "the table does not start with a column of fixed width");
    int64_t width = hr_type_width(table->types[0]);
    if (start < 0 || table->chunks.rows * width > pages->size - start)
        return hr_fail(err, HR_INVALID, "the column does not fit its place on the host");
    hr_scope scope = hr_scope_open(&table->run, err);
    for (size_t i = 0; i < table->chunks.count && scope.status == HR_OK; i++) {
        const hr_chunk *chunk = table->chunks.chunks[i];
        hr_span values = chunk->columns[0].values;
        hr_scope part = hr_inner_scope_open(&scope);
        const u8 *device = hr_scope_pin(&part, values.buffer);
        if (device) copy_to_host(&part, pages, start, device + values.offset, chunk->rows * width);
        hr_inner_scope_close(&scope, &part);
        start += chunk->rows * width;
    }
    return hr_scope_close(&scope);
}

static void download_text(hr_scope *scope, const hr_chunk *chunk, hr_mirror_image *out) {
    int64_t rows = chunk->rows, offset_bytes = (rows + 1) * (int64_t)sizeof(u64);
    int64_t bitmap_bytes = chunk->columns[0].valid.buffer ? hr_divide_up(rows, 8) : 0;
    hr_packed_text_args args = {.column = hr_scope_pin_column(scope, &chunk->columns[0]), .rows = rows};
    args.sizes = hr_scope_scratch(scope, rows * (int64_t)sizeof(u32));
    args.offsets = hr_scope_scratch(scope, offset_bytes);
    args.validity = bitmap_bytes ? hr_scope_scratch(scope, bitmap_bytes) : NULL;
    HR_LAUNCH(scope, hr_packed_text_measure, rows, args);
    hr_prefix_sum(scope, args.sizes, rows, args.offsets);
    int64_t text_bytes = 0;
    if (scope->status != HR_OK || !hr_scope_download(scope, &text_bytes, args.offsets + rows, sizeof(u64))) return;
    args.text = hr_scope_scratch(scope, text_bytes);
    HR_LAUNCH(scope, hr_packed_text_write, rows, args);

    int64_t validity = hr_round_up(offset_bytes, ARRAY_ALIGNMENT);
    int64_t text = hr_round_up(validity + bitmap_bytes, ARRAY_ALIGNMENT);
    *out = (hr_mirror_image){.rows = rows, .validity = bitmap_bytes ? validity : 0, .text = text};
    if (scope->status != HR_OK || !hr_scope_note(scope, hr_private_mirror_allocate(text + text_bytes, out, scope->err)))
        return;
    copy_to_host(scope, out->pages, 0, args.offsets, offset_bytes);
    copy_to_host(scope, out->pages, validity, args.validity, bitmap_bytes);
    copy_to_host(scope, out->pages, text, args.text, text_bytes);
    hr_scope_wait(scope);
}

hr_status hr_private_mirror_download_text(hr_table *table, int64_t first, hr_mirror_image *out, hr_error *err) {
    *out = (hr_mirror_image){0};
    if (!table->column_count || !hr_type_is_text(table->types[0]) || first < 0 || first >= table->chunks.rows)
        return hr_fail(err, HR_INVALID, "the table has no text at row %lld", (long long)first);
    hr_chunk *const *chunk = table->chunks.chunks;
    for (; first >= (*chunk)->rows; chunk++) first -= (*chunk)->rows;
    int64_t row_bytes = PACKED_ROW_BYTES + hr_chunk_bytes(*chunk) / (*chunk)->rows;
    int64_t rows = hr_clamp(2 * table->run.chunk_bytes / row_bytes, 1, (*chunk)->rows - first);
    hr_chunk *slice = hr_chunk_slice(*chunk, first, rows);
    if (!slice) return hr_no_memory(err);
    hr_scope scope = hr_scope_open(&table->run, err);
    download_text(&scope, slice, out);
    hr_status status = hr_scope_close(&scope);
    if (status != HR_OK) hr_pages_release(out->pages);
    hr_chunk_free(slice);
    return status;
}

void hr_private_mirror_release(hr_pages *pages) {
    hr_pages_release(pages);
}
