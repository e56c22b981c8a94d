/* Running a stage, and dealing its rows into a part for each lane as they come. */
#include "base/numbers.h"
#include "cluster/lane/lane.h"
#include "exec/lower.h"
#include "exec/partition/dealer.h"
#include "exec/sort/ranges.h"
#include "exec/table.h"
#include "primitives/primitives.h"

#include <stdlib.h>
#include <string.h>

/* Far from the rounds in which a lane partitions what does not fit, so that those still split its rows. */
static const u64 LANES_ROUND = 1ULL << 40;

typedef struct {
    hr_lane *lane;
    const hr_lane_step *step;
    hr_stage_rows *rows;
    hr_scope scope; /* it only keeps the first failure */
    hr_dealer dealer;
    hr_sort_request request;
    hr_ranges *ranges;
} splitter;

/* The columns that are kept, and then the hash of the keys. */
static const hr_plan *with_hash(const hr_lane_step *step) {
    hr_builder *builder = step->builder;
    size_t count = step->head.column_count;
    const hr_expr **keys = hr_builder_alloc(builder, step->key_count, sizeof(const hr_expr *));
    for (size_t i = 0; keys && i < step->key_count; i++)
        keys[i] = hr_expr_column(builder, step->plan, step->keys[i].column);
    hr_plan *hashed = hr_plan_appending(builder, HR_PLAN_KEY_HASH, &step->plan, 1, &HR_TYPE(HR_UINT64), 1);
    const hr_expr **columns = hr_plan_columns(builder, hashed, 0, count + 1);
    if (!hashed || !columns) return NULL;
    hashed->hashed.keys = keys;
    hashed->hashed.key_count = step->key_count;
    columns[count] = hr_last_column(builder, hashed);
    return hr_plan_project(builder, hashed, columns, count + 1);
}

static void add_statistics(hr_lane *lane, const hr_statistics *more) {
    hr_counters *counters = &lane->counters;
    counters->bytes_read += more->bytes_read;
    counters->bytes_to_device += more->bytes_to_device;
    counters->bytes_to_host += more->bytes_to_host;
    counters->bytes_spilled += more->bytes_spilled;
    counters->peak_device_bytes = hr_max(counters->peak_device_bytes, more->peak_device_bytes);
    counters->chunks += more->chunks;
    counters->kernels_launched += more->kernels_launched;
    counters->kernels_compiled += more->kernels_compiled;
}

/* `take` gets each chunk, to keep or free. */
static void run_plan(splitter *self, const hr_plan *plan, void (*take)(splitter *, hr_chunk *)) {
    hr_scope *scope = &self->scope;
    hr_cursor *cursor = NULL;
    hr_table *table = NULL;
    if (!hr_scope_note(scope, hr_builder_status(self->step->builder, scope->err))) return;
    hr_scope_note(scope, hr_cursor_open(self->lane->context, plan, self->lane->watcher, &cursor, scope->err));
    while (scope->status == HR_OK && hr_scope_note(scope, hr_cursor_next(cursor, &table, scope->err)) && table) {
        if (plan != self->step->bounds)
            memcpy(self->rows->facts, table->facts, self->rows->column_count * sizeof *table->facts);
        for (size_t i = 0; i < table->chunks.count; i++) take(self, table->chunks.chunks[i]);
        table->chunks.count = 0;
        hr_table_free(table);
    }
    hr_statistics statistics = {0};
    if (cursor) hr_cursor_statistics(cursor, &statistics);
    add_statistics(self->lane, &statistics);
    hr_cursor_close(cursor);
}

static void keep_chunk(splitter *self, hr_chunk *chunk) {
    hr_pile_add(&self->scope, &self->rows->parts[0], chunk);
}

/* A piece gets a heap of its own, so that only its own text travels. */
static hr_chunk *piece_of(hr_scope *scope, const hr_chunk *chunk, int64_t first, int64_t count) {
    hr_chunk *slice = hr_chunk_slice(chunk, first, count);
    if (!slice) hr_scope_note(scope, hr_no_memory(scope->err));
    if (!slice || count == chunk->rows) return slice;
    hr_scope work = hr_inner_scope_open(scope);
    hr_chunk *piece = hr_chunk_gather(&work, slice, NULL, count);
    hr_scope_wait(&work);
    hr_inner_scope_close(scope, &work);
    hr_chunk_free(slice);
    return piece;
}

static void split_evenly(splitter *self) {
    run_plan(self, self->step->plan, keep_chunk);
    hr_pile whole = self->rows->parts[0];
    self->rows->parts[0] = (hr_pile){0};
    int64_t share = hr_divide_up(whole.list.rows, (int64_t)self->rows->part_count), position = 0;
    for (size_t i = 0; i < whole.list.count && self->scope.status == HR_OK; i++) {
        hr_chunk *chunk = whole.list.chunks[i];
        for (int64_t first = 0, count; first < chunk->rows; first += count, position += count) {
            count = hr_min(chunk->rows - first, share - position % share);
            hr_pile_add(&self->scope, &self->rows->parts[position / share],
                        piece_of(&self->scope, chunk, first, count));
        }
        hr_chunk_free(chunk);
        whole.list.chunks[i] = NULL;
    }
    hr_pile_free(&whole);
}

static void deal_by_hash(splitter *self, hr_chunk *chunk) {
    if (self->scope.status == HR_OK)
        hr_scope_note(&self->scope, hr_dealer_add(&self->dealer, self->scope.run, chunk, self->scope.err));
    else
        hr_chunk_free(chunk);
}

static void split_by_hash(splitter *self) {
    hr_stage_rows *rows = self->rows;
    hr_dealer_init(&self->dealer, &(hr_stash){self->step->plan->types, rows->facts, rows->column_count},
                   rows->column_count, rows->part_count, LANES_ROUND);
    run_plan(self, with_hash(self->step), deal_by_hash);
    if (self->scope.status == HR_OK)
        hr_scope_note(&self->scope, hr_dealer_flush(&self->dealer, self->scope.run, self->scope.err));
    for (size_t i = 0; i < rows->part_count; i++) {
        hr_stash *part = &self->dealer.parts[i];
        rows->parts[i] = (hr_pile){part->chunks, part->bytes};
        *part = hr_stash_like(part);
    }
    hr_dealer_close(&self->dealer);
}

static void read_bounds(splitter *self, hr_bounds *bounds) {
    size_t count = self->step->key_count;
    run_plan(self, self->step->bounds, keep_chunk);
    if (self->scope.status != HR_OK || self->rows->parts[0].list.rows == 0) return;
    hr_scope work = hr_inner_scope_open(&self->scope);
    bounds->rows = hr_pile_take(&work, &self->rows->parts[0]);
    bounds->keys = calloc(count + 1, sizeof *bounds->keys);
    if (!bounds->keys) hr_scope_note(&work, hr_no_memory(work.err));
    for (size_t i = 0; bounds->keys && i < count; i++)
        bounds->keys[i] = (hr_sort_column){i, self->step->keys[i].descending, self->step->keys[i].nulls_last};
    if (bounds->rows)
        hr_scope_download(&work, bounds->positions, hr_scope_pin_column(&work, &bounds->rows->columns[count]).values,
                          bounds->rows->rows * (int64_t)sizeof *bounds->positions);
    hr_inner_scope_close(&self->scope, &work);
}

static void deal_by_range(splitter *self, hr_chunk *chunk) {
    hr_scope work = hr_inner_scope_open(&self->scope);
    if (self->ranges->count > 1)
        hr_ranges_add(&work, self->ranges, chunk);
    else
        hr_pile_add(&work, &self->ranges->piles[0], chunk);
    hr_inner_scope_close(&self->scope, &work);
}

static void split_by_range(splitter *self) {
    hr_ranges *ranges = self->ranges = calloc(1, sizeof *ranges);
    if (!hr_scope_note(&self->scope, ranges ? HR_OK : hr_no_memory(self->scope.err)) || !ranges) return;
    self->request = (hr_sort_request){self->step->keys, self->step->key_count};
    ranges->request = &self->request;
    ranges->batch_budget = 2 * self->scope.run->chunk_bytes;
    ranges->rows_dealt = hr_first_position(self->lane->index);
    read_bounds(self, &ranges->bounds);
    ranges->count = ranges->bounds.rows ? (size_t)ranges->bounds.rows->rows + 1 : 1;
    run_plan(self, self->step->plan, deal_by_range);
    hr_ranges_flush(&self->scope, ranges);
    for (size_t part = 0; part < ranges->count; part++) {
        hr_chunk_list *list = &ranges->piles[part].list;
        for (size_t i = 0; i < list->count; i++) {
            hr_chunk *chunk = list->chunks[i];
            while (chunk->column_count > self->rows->column_count)
                hr_column_release(&chunk->columns[--chunk->column_count]);
            hr_pile_add(&self->scope, &self->rows->parts[part], chunk);
        }
        list->count = 0;
    }
    hr_ranges_free(ranges);
}

hr_status hr_run_stage(hr_lane *lane, const hr_lane_step *step, hr_stage_rows *rows, hr_error *err) {
    splitter self = {lane, step, rows, hr_scope_open(&lane->run, err)};
    switch (step->head.split) {
    case HR_SPLIT_NONE: run_plan(&self, step->plan, keep_chunk); break;
    case HR_SPLIT_EVEN: split_evenly(&self); break;
    case HR_SPLIT_HASH: split_by_hash(&self); break;
    case HR_SPLIT_RANGE: split_by_range(&self); break;
    }
    hr_scope_wait(&self.scope); /* other threads send the parts */
    return hr_scope_close(&self.scope);
}
