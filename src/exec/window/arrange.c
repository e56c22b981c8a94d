#include "exec/window/arrange.h"

#include "base/numbers.h"
#include "exec/sort/compare.h"
#include "exec/sort/radix.h"
#include "primitives/primitives.h"

/* Fewer rows than this fit the device's cache in any order. */
enum { LEAST_TOURED_ROWS = 1 << 20, TOUR_BITS = 16 };

hr_row_order hr_order_rows(hr_scope *scope, const hr_chunk *chunk, const hr_sort_column *columns, size_t count) {
    hr_row_order order = {count ? hr_sort_rows(scope, chunk, columns, count) : NULL, NULL, (u32)chunk->rows};
    if (!order.rows || chunk->rows < LEAST_TOURED_ROWS) return order;
    int64_t tiles = chunk->rows / HR_TOUR_TILE;
    hr_tour_args args = {order, NULL, hr_scratch_rows(scope, tiles), 32 - (u32)__builtin_clz(order.count) - TOUR_BITS};
    hr_scope work = hr_inner_scope_open(scope);
    args.codes = hr_scope_scratch(&work, tiles * (int64_t)sizeof(u64));
    HR_LAUNCH(&work, hr_window_list_tiles, tiles, args);
    hr_radix_sort(&work, args.codes, args.tiles, tiles, TOUR_BITS);
    hr_inner_scope_close(scope, &work);
    order.tiles = args.tiles;
    return order;
}

/* Blocks start in turn, so with a step for each thread the whole device stays at one point of the tour. */
int64_t hr_tour_blocks(const hr_scope *scope, hr_row_order order) {
    int64_t threads = hr_backend_facts(scope->run->backend)->block_threads;
    return order.tiles && threads > 1 ? hr_divide_up(order.count, threads) : hr_scope_blocks(scope, order.count);
}

/* A launch for each column keeps little pinned, and little in the cache. Text keeps its heap, and a
 * nested column its children. */
void hr_arrange_rows(hr_scope *scope, hr_chunk *chunk, hr_row_order order, u32 *inverse) {
    for (size_t i = 0; scope->status == HR_OK && (inverse || i < chunk->column_count); i++, inverse = NULL) {
        hr_scope work = hr_inner_scope_open(scope);
        hr_arrange_args args = {order, inverse};
        if (i < chunk->column_count) {
            hr_column *column = &chunk->columns[i], old = {column->type, column->values, column->valid}, made;
            hr_device_column from = hr_scope_pin_column(&work, &old);
            hr_column_writer to = hr_scope_new_column(&work, old.type, chunk->rows, old.valid.buffer != NULL, &made);
            column->values = made.values;
            column->valid = made.valid;
            args = (hr_arrange_args){
                order, inverse, from.values, from.valid, to.values, to.valid, (u32)hr_type_width(old.type)};
            hr_column_release(&old);
        }
        HR_LAUNCH_BLOCKS(&work, hr_window_arrange, hr_tour_blocks(&work, order), args);
        hr_inner_scope_close(scope, &work);
    }
}
