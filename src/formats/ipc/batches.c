#include "formats/ipc/batches.h"

#include "base/numbers.h"
#include "formats/ipc/load.h"

enum { MOST_USUAL_BYTES = 64 << 20, BATCHES_IN_LIMIT = 16, MOST_PARTS = 4096, ROWS_IN_BYTE = 8 };

static bool is_done(const void *scan) {
    const hr_ipc_batcher *self = scan;
    for (size_t file = self->file; file < self->files->count; file++)
        if (self->files->items[file].batches.count) return false;
    return true;
}

/* Decoded. `viewed` gets the text that any part of the records needs all of. */
static int64_t bytes_of(const hr_ipc_files *files, const hr_ipc_records *records, int64_t *viewed) {
    int64_t total = *viewed = 0;
    for (size_t i = 0; i < files->column_count; i++) {
        total += records->rows * (hr_type_width(files->columns[i].type) + 1);
        for (const hr_ipc_buffer *text = records->arrays[i].texts;
             text < records->arrays[i].texts + records->arrays[i].text_count; text++)
            *(hr_ipc_has_offsets(&files->columns[i]) ? &total : viewed) += text->size;
    }
    return total;
}

static hr_status add_part(hr_ipc_batcher *self, hr_ipc_batch *batch, hr_error *err) {
    const hr_ipc_file *file = &self->files->items[self->file];
    const hr_ipc_records *records = &file->batches.items[self->records];
    int64_t viewed, bytes = bytes_of(self->files, records, &viewed);
    int64_t most = hr_max(self->run->chunk_bytes, hr_pool_limit(self->run->pool) / BATCHES_IN_LIMIT);
    if (viewed > most) return hr_fail(err, HR_UNSUPPORTED, "%s has a record batch with too much text", file->path);
    int64_t parts = 1 + bytes / (1 + hr_clamp(viewed, self->run->chunk_bytes, HR_MAX_CHUNK_ROWS));
    int64_t rows = hr_min(hr_round_up(hr_divide_up(records->rows, parts), ROWS_IN_BYTE), records->rows - self->taken);
    hr_placed_range part = {{file->path, &file->identity, records->origin + self->taken, rows}, batch->head.rows};
    if (!HR_PUSH(&batch->arena, batch->parts, part) || !HR_PUSH(&batch->arena, batch->records, records))
        return hr_no_memory(err);
    batch->head.rows += rows;
    batch->head.loaded_bytes += bytes / parts + viewed;
    if ((self->taken += rows) < records->rows) return HR_OK;
    self->taken = 0;
    if (++self->records < file->batches.count) return HR_OK;
    self->records = 0;
    self->file++;
    return HR_OK;
}

static hr_status plan_batch(void *scan, hr_batch_head *head, hr_error *err) {
    hr_ipc_batcher *self = scan;
    hr_ipc_batch *batch = (hr_ipc_batch *)head;
    int64_t wanted = hr_clamp(self->run->chunk_bytes / 2, 1, MOST_USUAL_BYTES);
    while (head->loaded_bytes < wanted && batch->parts.count < MOST_PARTS && self->file < self->files->count) {
        if (self->files->items[self->file].batches.count)
            HR_CHECK(add_part(self, batch, err));
        else
            self->file++;
    }
    batch->chunk = hr_batch_cache_find(&self->cache, batch->parts.items, batch->parts.count);
    head->path = batch->parts.items->range.path;
    head->needs_loading = !batch->chunk;
    head->working_bytes = 2 * head->loaded_bytes;
    return HR_OK;
}

static hr_status load_batch(void *scan, hr_batch_head *head, hr_error *err) {
    const hr_ipc_batcher *self = scan;
    return hr_load_ipc_batch(self->run, self->files, (hr_ipc_batch *)head, err);
}

static void free_batch(const void *scan, hr_batch_head *head) {
    (void)scan;
    hr_ipc_batch *batch = (hr_ipc_batch *)head;
    hr_chunk_free(batch->chunk);
    hr_arena_free(&batch->arena);
}

const hr_batch_format hr_ipc_batches = {sizeof(hr_ipc_batch), is_done,    plan_batch,
                                        load_batch,           free_batch, {"hr_read_ipc_arrays"}};
