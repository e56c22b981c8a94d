#include "exec/sort/ranges.h"

#include "base/numbers.h"
#include "exec/sort/compare.h"
#include "exec/sort/radix.h"
#include "primitives/primitives.h"

#include <stdlib.h>
#include <string.h>

enum {
    MIN_RANGES = 8,
    MIN_PIECE_BYTES = 4096, /* of a column: each piece is spilled and restored on its own */
    DEALING_ROW_BYTES = 24  /* a code and a row id, twice */
};

/* Of the budget; the rest is room for the sample's error. */
static const double RANGE_SHARE = 0.67;

static void deal_window(hr_scope *scope, hr_ranges *ranges, const hr_chunk *window) {
    const hr_sort_request *request = ranges->request;
    u32 counts[HR_MAX_RANGES], *rows = hr_scratch_rows(scope, window->rows);
    hr_scope work = hr_inner_scope_open(scope);
    hr_find_ranges_args args = {
        .keys = hr_pin_sort_keys(&work, window, request->keys, request->key_count),
        .bound_keys = hr_pin_sort_keys(&work, ranges->bounds.rows, ranges->bounds.keys, request->key_count),
        .bound_count = (u32)ranges->count - 1,
        .first_position = ranges->rows_dealt,
        .count = window->rows,
        .codes = hr_scope_scratch(&work, window->rows * (int64_t)sizeof(u64)),
        .rows = rows,
        .counts = hr_scope_zeros(&work, sizeof counts)};
    memcpy(args.bound_positions, ranges->bounds.positions, sizeof args.bound_positions);
    HR_LAUNCH(&work, hr_sort_find_ranges, window->rows, args);
    hr_radix_sort(&work, args.codes, rows, window->rows, HR_RADIX_BITS);
    hr_scope_download(&work, counts, args.counts, sizeof counts);
    hr_inner_scope_close(scope, &work);
    for (size_t i = 0; i < ranges->count && scope->status == HR_OK; rows += counts[i++])
        if (counts[i]) hr_pile_add(scope, &ranges->piles[i], hr_chunk_gather(scope, window, rows, counts[i]));
    ranges->rows_dealt += window->rows;
}

void hr_ranges_flush(hr_scope *scope, hr_ranges *ranges) {
    hr_chunk *batch = ranges->batch.list.count ? hr_pile_take(scope, &ranges->batch) : NULL;
    int64_t window_rows = hr_max(ranges->batch_budget / DEALING_ROW_BYTES, 1);
    for (int64_t first = 0; batch && first < batch->rows && scope->status == HR_OK; first += window_rows) {
        hr_scope work = hr_inner_scope_open(scope);
        hr_chunk *window = hr_chunk_slice(batch, first, hr_min(window_rows, batch->rows - first));
        if (window)
            deal_window(&work, ranges, window);
        else
            hr_scope_note(&work, hr_no_memory(scope->err));
        hr_chunk_free(window);
        hr_inner_scope_close(scope, &work);
    }
    hr_chunk_free(batch);
}

void hr_ranges_add(hr_scope *scope, hr_ranges *ranges, hr_chunk *chunk) {
    int64_t rows = ranges->batch.list.rows + chunk->rows, bytes = ranges->batch.bytes + hr_chunk_bytes(chunk);
    if (rows > HR_MAX_CHUNK_ROWS || bytes + rows * DEALING_ROW_BYTES > ranges->batch_budget)
        hr_ranges_flush(scope, ranges);
    hr_pile_add(scope, &ranges->batch, chunk);
}

static int64_t count_ranges(const hr_ranges *ranges, int64_t budget, const hr_pile *first, int64_t expected_rows) {
    double row_bytes = (double)hr_sort_footprint(first->list.rows, first->bytes) / (double)first->list.rows;
    double wanted = row_bytes * (double)expected_rows / (RANGE_SHARE * (double)budget) + 1;
    int64_t columns = (int64_t)first->list.chunks[0]->column_count + 1;
    int64_t most = hr_clamp(ranges->batch_budget / (columns * MIN_PIECE_BYTES), MIN_RANGES, HR_MAX_RANGES);
    return wanted < (double)most ? hr_max((int64_t)wanted, 2) : most;
}

hr_ranges *hr_ranges_open(hr_scope *scope, const hr_sort_request *request, int64_t budget, hr_pile *first,
                          int64_t expected_rows) {
    hr_ranges *ranges = calloc(1, sizeof *ranges);
    if (ranges) {
        ranges->request = request;
        ranges->batch_budget = budget - budget / 4;
        int64_t count = count_ranges(ranges, budget, first, expected_rows);
        hr_choose_bounds(scope, first, request, count, budget / 4, &ranges->bounds);
        if (ranges->bounds.rows) ranges->count = (size_t)ranges->bounds.rows->rows + 1;
    } else {
        hr_scope_note(scope, hr_no_memory(scope->err));
    }
    for (size_t i = 0; ranges && i < first->list.count && scope->status == HR_OK; i++) {
        hr_ranges_add(scope, ranges, first->list.chunks[i]);
        first->list.chunks[i] = NULL;
    }
    hr_pile_free(first);
    if (scope->status == HR_OK) return ranges;
    hr_ranges_free(ranges);
    return NULL;
}

void hr_ranges_free(hr_ranges *ranges) {
    if (!ranges) return;
    hr_bounds_free(&ranges->bounds);
    hr_pile_free(&ranges->batch);
    for (size_t i = 0; i < ranges->count; i++) hr_pile_free(&ranges->piles[i]);
    free(ranges);
}
