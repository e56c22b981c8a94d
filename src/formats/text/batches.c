#include "formats/text/batches.h"

#include "base/numbers.h"
#include "kernels/text/records_abi.h"
#include "primitives/primitives.h"
#include "scan/send.h"

enum { MOST_USUAL_BYTES = 64 << 20, MOST_BYTES = 1 << 30, LONGEST_RECORDS_IN_LIMIT = 8, MOST_PARTS = 4096 };

static int64_t bytes_left(const hr_text_batcher *self, size_t file) {
    const hr_text_file *own = &self->files->items[file];
    return own->identity.size - own->start - (file == self->file ? self->taken : 0);
}

static bool is_done(const void *scan) {
    const hr_text_batcher *self = scan;
    for (size_t file = self->file; file < self->files->count; file++)
        if (bytes_left(self, file) > 0) return false;
    return true;
}

static hr_status add_part(hr_text_batcher *self, hr_text_batch *batch, int64_t room, hr_error *err) {
    const hr_text_file *file = &self->files->items[self->file];
    int64_t start = file->start + self->taken, end = file->identity.size;
    int64_t longest = hr_min(hr_pool_limit(self->run->pool) / LONGEST_RECORDS_IN_LIMIT, MOST_BYTES);
    if (end - start > room)
        HR_CHECK(hr_guess_record_start(self->files, file, start + room, start + room + longest, &end, err));
    bool ends_file = end == file->identity.size;
    self->file += ends_file;
    self->taken = ends_file ? 0 : end - file->start;
    if (end == start) return HR_OK;
    hr_text_part part = {file, start, end - start + (ends_file && file->lacks_last_line_end), batch->size};
    batch->size += part.size;
    return HR_PUSH(&batch->arena, batch->parts, part) ? HR_OK : hr_no_memory(err);
}

static hr_status plan_batch(void *scan, hr_batch_head *head, hr_error *err) {
    hr_text_batcher *self = scan;
    hr_text_batch *batch = (hr_text_batch *)head;
    int64_t wanted = hr_clamp(self->run->chunk_bytes / 2, 1, MOST_USUAL_BYTES);
    while (batch->size < wanted && batch->parts.count < MOST_PARTS && self->file < self->files->count)
        HR_CHECK(add_part(self, batch, wanted - batch->size, err));
    *head = (hr_batch_head){1, batch->parts.items->file->path, true, batch->size * 3 / 2, batch->size * 2};
    return HR_OK;
}

typedef struct {
    const hr_text_batch *batch;
    const hr_stretch_to_send *stretches;
    uint8_t line_end;
} reading;

static hr_status write_stretch(const void *data, size_t index, uint8_t *to, hr_error *err) {
    const reading *self = data;
    int64_t first = self->stretches[index].position, end = first + self->stretches[index].size;
    for (size_t i = 0; i < self->batch->parts.count; i++) {
        const hr_text_part *part = &self->batch->parts.items[i];
        int64_t from = hr_max(first, part->position), size = hr_min(end, part->position + part->size) - from;
        int64_t offset = part->offset + from - part->position;
        if (size <= 0) continue;
        if (offset + size > part->file->identity.size) to[from - first + --size] = self->line_end;
        HR_CHECK(hr_text_file_read(part->file, to + (from - first), offset, size, err));
    }
    return HR_OK;
}

static void read_text(hr_scope *scope, const hr_text_batcher *self, hr_text_batch *batch, u8 *device) {
    int64_t step = hr_stretch_bytes(scope->run, (double)batch->size);
    size_t count = (size_t)((batch->size + step - 1) / step);
    hr_stretch_to_send *stretches = HR_NEW(&batch->arena, hr_stretch_to_send, count);
    if (!hr_scope_note(scope, stretches ? HR_OK : hr_no_memory(scope->err)) || !stretches) return;
    for (size_t i = 0; i < count; i++)
        stretches[i] = (hr_stretch_to_send){(int64_t)i * step, hr_min(step, batch->size - (int64_t)i * step)};
    hr_send_stretches(scope, device, stretches, count, write_stretch,
                      &(reading){batch, stretches, self->files->line_end});
    scope->run->counters->bytes_read += batch->size;
    scope->run->counters->bytes_to_device += batch->size;
}

static const u32 *put_part_ends(hr_scope *scope, hr_text_batch *batch) {
    u32 *ends = HR_NEW(&batch->arena, u32, batch->parts.count);
    if (!hr_scope_note(scope, ends ? HR_OK : hr_no_memory(scope->err)) || !ends) return NULL;
    for (size_t i = 0; i < batch->parts.count; i++)
        ends[i] = (u32)(batch->parts.items[i].position + batch->parts.items[i].size);
    return hr_scope_put(scope, ends, (int64_t)(batch->parts.count * sizeof *ends));
}

static void find_records(hr_scope *scope, hr_records_args args, hr_text_batch *batch) {
    int64_t sums_bytes = (args.tiles + 1) * (int64_t)sizeof(u64);
    args.counts = hr_scope_scratch(scope, args.tiles * (int64_t)sizeof(u32));
    if (args.quote) {
        u64 *quotes = hr_scope_scratch(scope, sums_bytes);
        HR_LAUNCH(scope, hr_count_quotes, args.tiles, args);
        hr_prefix_sum(scope, args.counts, args.tiles, quotes);
        args.quotes_before = quotes;
    }
    struct {
        u64 records, has_open_quote;
    } found = {0};
    u64 *sums = hr_scope_scratch(scope, sums_bytes + (int64_t)sizeof found.has_open_quote);
    if (!sums) return;
    args.records_before = sums;
    args.has_open_quote = sums + args.tiles + 1;
    hr_scope_fill(scope, args.has_open_quote, 0, sizeof(u64));
    HR_LAUNCH(scope, hr_count_records, args.tiles, args);
    hr_prefix_sum(scope, args.counts, args.tiles, sums);
    if (!hr_scope_download(scope, &found, sums + args.tiles, sizeof found)) return;
    if (found.has_open_quote)
        hr_scope_note(
            scope, hr_fail(scope->err, HR_UNSUPPORTED, "%s, or a file after it, has a stray quote", batch->head.path));
    args.records = batch->head.rows = (int64_t)found.records;
    args.ends = hr_scope_scratch(scope, args.records * (int64_t)sizeof(u32));
    args.views = hr_scope_alloc(scope, args.records * (int64_t)sizeof(hr_view), &batch->records.values.buffer);
    HR_LAUNCH(scope, hr_list_record_ends, args.tiles, args);
    HR_LAUNCH(scope, hr_view_records, args.records, args);
}

static hr_status load_batch(void *scan, hr_batch_head *head, hr_error *err) {
    const hr_text_batcher *self = scan;
    hr_text_batch *batch = (hr_text_batch *)head;
    hr_scope scope = hr_scope_open(self->run, err);
    int64_t padded = hr_round_up(batch->size, HR_TEXT_TILE);
    batch->records.type = HR_TYPE(HR_STRING);
    u8 *text = hr_scope_alloc(&scope, padded, &batch->records.heap.buffer);
    if (text) hr_scope_fill(&scope, text + padded - HR_TEXT_TILE, 0, HR_TEXT_TILE);
    hr_records_args args = {text,
                            padded / HR_TEXT_TILE,
                            self->files->line_end,
                            self->files->quote,
                            .part_ends = put_part_ends(&scope, batch),
                            .part_count = (i64)batch->parts.count};
    read_text(&scope, self, batch, text);
    find_records(&scope, args, batch);
    hr_scope_wait(&scope);
    hr_status status = hr_scope_close(&scope);
    if (status == HR_OK) return HR_OK;
    hr_column_release(&batch->records);
    batch->records = (hr_column){0};
    return status;
}

static void free_batch(const void *scan, hr_batch_head *head) {
    (void)scan;
    hr_text_batch *batch = (hr_text_batch *)head;
    hr_column_release(&batch->records);
    hr_arena_free(&batch->arena);
}

const hr_batch_format hr_text_batches = {sizeof(hr_text_batch),
                                         is_done,
                                         plan_batch,
                                         load_batch,
                                         free_batch,
                                         {"hr_count_records", "hr_list_record_ends", "hr_view_records"}};
