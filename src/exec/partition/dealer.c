#include "exec/partition/dealer.h"

#include "base/numbers.h"
#include "exec/sort/radix.h"
#include "primitives/primitives.h"

#include <math.h>

enum { MIN_PARTITIONS = 4, MIN_PIECE_BYTES = 4096, DEALING_ROW_BYTES = 24 /* a code and a row id, twice */ };

size_t hr_partition_count(const hr_run *run, double bytes, int64_t budget, size_t column_count) {
    int64_t most = run->chunk_bytes / ((int64_t)(column_count + 1) * MIN_PIECE_BYTES);
    int64_t wanted = (int64_t)fmin(1.5 * bytes / (double)hr_max(budget, 1), (double)most);
    return (size_t)hr_next_power_of_two(hr_clamp(wanted, MIN_PARTITIONS, HR_MAX_PARTITIONS));
}

void hr_dealer_init(hr_dealer *dealer, const hr_stash *shape, size_t hash_column, size_t count, u64 round) {
    *dealer = (hr_dealer){hash_column, round, count};
    for (size_t i = 0; i < count; i++) dealer->parts[i] = hr_stash_like(shape);
}

void hr_dealer_close(void *dealer) {
    hr_dealer *closing = dealer;
    hr_stash_close(&closing->waiting);
    for (size_t i = 0; i < closing->count; i++) hr_stash_close(&closing->parts[i]);
}

static const u32 *order_by_partition(hr_scope *scope, const hr_dealer *dealer, const hr_chunk *window, u32 *counts) {
    int64_t count_bytes = (int64_t)(dealer->count * sizeof *counts);
    u32 *rows = hr_scope_scratch(scope, window->rows * (int64_t)sizeof(u32));
    hr_scope work = hr_inner_scope_open(scope);
    hr_partition_args args = {.hashes = hr_scope_pin_column(&work, &window->columns[dealer->hash_column]),
                              .partitions = hr_scope_scratch(&work, window->rows * (int64_t)sizeof(u64)),
                              .rows = rows,
                              .counts = hr_scope_zeros(&work, count_bytes),
                              .round = dealer->round,
                              .row_count = (u32)window->rows,
                              .partition_count = (u32)dealer->count};
    HR_LAUNCH(&work, hr_find_partitions, window->rows, args);
    hr_radix_sort(&work, args.partitions, rows, window->rows,
                  __builtin_ctzll(hr_next_power_of_two((int64_t)dealer->count)));
    hr_scope_download(&work, counts, args.counts, count_bytes);
    hr_inner_scope_close(scope, &work);
    return rows;
}

static hr_status deal(hr_dealer *dealer, const hr_run *run, const hr_chunk *batch, int64_t first, int64_t count,
                      hr_error *err) {
    hr_chunk *window = hr_chunk_slice(batch, first, count);
    if (!window) return hr_no_memory(err);
    hr_scope scope = hr_scope_open(run, err);
    u32 counts[HR_MAX_PARTITIONS];
    const u32 *rows = order_by_partition(&scope, dealer, window, counts);
    while (window->column_count > dealer->parts[0].column_count)
        hr_column_release(&window->columns[--window->column_count]);
    for (size_t i = 0; i < dealer->count && scope.status == HR_OK; rows += counts[i++]) {
        hr_scope work = hr_inner_scope_open(&scope);
        hr_chunk *piece = counts[i] ? hr_chunk_gather(&work, window, rows, counts[i]) : NULL;
        if (piece) hr_scope_note(&work, hr_stash_add(&dealer->parts[i], piece, err));
        hr_inner_scope_close(&scope, &work);
    }
    hr_chunk_free(window);
    return hr_scope_close(&scope);
}

hr_status hr_dealer_flush(hr_dealer *dealer, const hr_run *run, hr_error *err) {
    hr_chunk_list *waiting = &dealer->waiting.chunks;
    if (waiting->count == 0) return HR_OK;
    hr_scope scope = hr_scope_open(run, err);
    hr_chunk *batch = hr_chunk_concat(&scope, waiting->chunks, waiting->count);
    waiting->count = 0;
    hr_stash_close(&dealer->waiting);
    hr_status status = hr_scope_close(&scope);
    int64_t window_rows = hr_max(3 * run->chunk_bytes / DEALING_ROW_BYTES, 1);
    for (int64_t first = 0; status == HR_OK && first < batch->rows; first += window_rows)
        status = deal(dealer, run, batch, first, hr_min(window_rows, batch->rows - first), err);
    hr_chunk_free(batch);
    return status;
}

hr_status hr_dealer_add(hr_dealer *dealer, const hr_run *run, hr_chunk *chunk, hr_error *err) {
    hr_status status = HR_OK;
    if (dealer->waiting.bytes + hr_chunk_bytes(chunk) > 2 * run->chunk_bytes)
        status = hr_dealer_flush(dealer, run, err);
    if (status == HR_OK) return hr_stash_add(&dealer->waiting, chunk, err);
    hr_chunk_free(chunk);
    return status;
}
