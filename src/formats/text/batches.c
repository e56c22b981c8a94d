#include "formats/text/batches.h"

#include "base/host_memory.h"
#include "base/numbers.h"
#include "kernels/text/records_abi.h"
#include "primitives/primitives.h"

#include <stdlib.h>

enum { MOST_USUAL_BYTES = 64 << 20, MOST_BYTES = 1 << 30, LONGEST_RECORDS_IN_LIMIT = 8, MOST_PARTS = 4096 };
enum { BLOCKS_IN_BATCH = 8, UNPACKED_IN_HOST_MEMORY = 32 };
enum { USUAL_COLUMNS = 32, MOST_WIDENING = 8, WIDE_BATCHES_IN_LIMIT = 64 };

static bool is_done(const void *scan) {
    const hr_text_batcher *self = scan;
    for (const hr_text_file *file = self->files->items + self->file; file < self->files->items + self->files->count;
         file++)
        if (file->start < file->end) return false;
    return true;
}

/* A thread parses a record, so wide ones need larger batches to fill the device. */
static int64_t usual_bytes(const hr_text_batcher *self) {
    int64_t narrow = hr_clamp(self->run->chunk_bytes / 2, 1, MOST_USUAL_BYTES);
    int64_t wide = narrow * hr_min((int64_t)self->column_count / USUAL_COLUMNS, MOST_WIDENING);
    return hr_max(narrow, hr_min(wide, hr_pool_limit(self->run->pool) / WIDE_BATCHES_IN_LIMIT));
}

static int64_t longest_record(const hr_text_batcher *self) {
    return hr_min(hr_pool_limit(self->run->pool) / LONGEST_RECORDS_IN_LIMIT, MOST_BYTES);
}

static hr_status add_part(const hr_text_batcher *self, hr_text_batch *batch, hr_placed_range part, bool lacks_line_end,
                          hr_error *err) {
    if (!part.range.size) return HR_OK;
    part.position = batch->parts.count ? hr_end_of_parts(batch->parts.items, batch->parts.count) : 0;
    bool is_added = HR_PUSH(&batch->arena, batch->parts, part);
    part.position = batch->size;
    batch->size += part.range.size + lacks_line_end;
    hr_placed_range line_end = {{.size = 1}, batch->size - 1, &self->files->line_end};
    is_added = is_added && HR_PUSH(&batch->arena, batch->sent, part) &&
               HR_PUSH(&batch->arena, batch->ends, (u32)batch->size) &&
               (!lacks_line_end || HR_PUSH(&batch->arena, batch->sent, line_end));
    return is_added ? HR_OK : hr_no_memory(err);
}

static hr_status add_stored_part(hr_text_batcher *self, hr_text_batch *batch, hr_error *err) {
    const hr_text_file *file = &self->files->items[self->file];
    int64_t start = file->start + self->taken, end = file->end, room = usual_bytes(self) - batch->size;
    if (end - start > room)
        HR_CHECK(
            hr_guess_record_start(self->files, file, start + room, start + room + longest_record(self), &end, err));
    end = hr_min(end, file->end);
    self->file += end == file->end;
    self->taken = end == file->end ? 0 : end - file->start;
    return add_part(self, batch, (hr_placed_range){{file->path, &file->identity, start, end - start}},
                    end == file->identity.size && file->lacks_last_line_end, err);
}

/* Files are taken in order, so they are unpacked side by side only as far as their bytes may wait. */
static hr_status start_unpacking(hr_text_batcher *self, hr_error *err) {
    size_t ahead = (size_t)hr_min(hr_workers_count(self->run->workers), HR_FILES_UNPACKED_AT_ONCE);
    if (!self->unpacked_ahead)
        self->unpacked_ahead = hr_host_memory_now().available / UNPACKED_IN_HOST_MEMORY / (int64_t)ahead + 1;
    if (self->files_started < self->file) self->files_started = self->file;
    for (; self->files_started < self->file + ahead && self->files_started < self->files->count;
         self->files_started++) {
        const hr_text_file *file = &self->files->items[self->files_started];
        if (file->packing && file->start < file->end)
            HR_CHECK(hr_unpacking_start(self->files, file,
                                        hr_divide_up(hr_min(usual_bytes(self), MOST_USUAL_BYTES), BLOCKS_IN_BATCH),
                                        longest_record(self), self->unpacked_ahead,
                                        &self->unpackings[self->files_started % HR_FILES_UNPACKED_AT_ONCE], err));
    }
    return HR_OK;
}

static hr_status add_unpacked_part(hr_text_batcher *self, hr_text_batch *batch, hr_error *err) {
    const char *path = self->files->items[self->file].path;
    hr_unpacking **own = &self->unpackings[self->file % HR_FILES_UNPACKED_AT_ONCE];
    hr_text_block block;
    HR_CHECK(start_unpacking(self, err));
    if (!HR_PUSH(&batch->arena, batch->blocks, NULL)) return hr_no_memory(err);
    HR_CHECK(hr_unpacking_take(*own, &block, err));
    batch->blocks.items[batch->blocks.count - 1] = block.memory;
    if (block.is_last) {
        hr_unpacking_free(*own);
        *own = NULL;
        self->file++;
    }
    return add_part(self, batch,
                    (hr_placed_range){{path, .size = (int64_t)block.records.size}, .bytes = block.records.bytes}, false,
                    err);
}

void hr_text_batcher_close(hr_text_batcher *batcher) {
    for (size_t i = 0; i < HR_FILES_UNPACKED_AT_ONCE; i++) {
        hr_unpacking_free(batcher->unpackings[i]);
        batcher->unpackings[i] = NULL;
    }
}

static hr_status plan_batch(void *scan, hr_batch_head *head, hr_error *err) {
    hr_text_batcher *self = scan;
    hr_text_batch *batch = (hr_text_batch *)head;
    while (batch->size < usual_bytes(self) && batch->parts.count < MOST_PARTS && self->file < self->files->count) {
        const hr_text_file *file = &self->files->items[self->file];
        HR_CHECK((file->packing && file->start < file->end ? add_unpacked_part : add_stored_part)(self, batch, err));
    }
    if (!batch->size) return HR_OK; /* the last files, once unpacked, had nothing more */
    batch->cached = hr_batch_cache_find(&self->cache, batch->parts.items, batch->parts.count);
    *head = (hr_batch_head){1, batch->parts.items->range.path, !batch->cached, batch->size * 3 / 2, batch->size * 2};
    return HR_OK;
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
        u64 records, faults;
    } found = {0};
    u64 *sums = hr_scope_scratch(scope, sums_bytes + (int64_t)sizeof found.faults);
    if (!sums) return;
    args.records_before = sums;
    args.faults = (u32 *)(sums + args.tiles + 1);
    hr_scope_fill(scope, args.faults, 0, sizeof(u64));
    HR_LAUNCH(scope, hr_count_records, args.tiles, args);
    hr_prefix_sum(scope, args.counts, args.tiles, sums);
    if (!hr_scope_download(scope, &found, sums + args.tiles, sizeof found)) return;
    batch->is_utf8 = !(found.faults & HR_TEXT_IS_NOT_UTF8);
    if (found.faults & HR_TEXT_HAS_OPEN_QUOTE)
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
                            .part_ends =
                                hr_scope_put(&scope, batch->ends.items, (int64_t)(batch->ends.count * sizeof(u32))),
                            .part_count = (i64)batch->parts.count};
    hr_send_ranges(&scope, text, batch->sent.items, batch->sent.count);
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
    hr_chunk_free(batch->cached);
    for (size_t i = 0; i < batch->blocks.count; i++) hr_pages_release(batch->blocks.items[i]);
    hr_arena_free(&batch->arena);
}

const hr_batch_format hr_text_batches = {sizeof(hr_text_batch),
                                         is_done,
                                         plan_batch,
                                         load_batch,
                                         free_batch,
                                         {"hr_count_records", "hr_list_record_ends", "hr_view_records"}};
