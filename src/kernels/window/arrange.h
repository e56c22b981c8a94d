/* Moving rows into a sorted order. */
#pragma once

#include "kernels/tables/move.h"
#include "kernels/tables/sort_compare.h"
#include "kernels/window/window_abi.h"

HR_KERNEL(hr_window_list_tiles, hr_tour_args) {
    for (i64 tile = hr_grid_thread(); tile < args->order.count / HR_TOUR_TILE; tile += hr_grid_size()) {
        args->codes[tile] = args->order.rows[tile * HR_TOUR_TILE] >> args->shift;
        args->tiles[tile] = (u32)tile;
    }
}

HR_FN u32 hr_toured_position(const hr_row_order *order, i64 step) {
    if (!order->tiles || step / HR_TOUR_TILE >= order->count / HR_TOUR_TILE) return (u32)step;
    return order->tiles[step / HR_TOUR_TILE] * HR_TOUR_TILE + (u32)step % HR_TOUR_TILE;
}

HR_KERNEL(hr_window_arrange, hr_arrange_args) {
    for (i64 step = hr_grid_thread(); step < args->order.count; step += hr_grid_size()) {
        u32 position = hr_toured_position(&args->order, step), row = args->order.rows[position];
        if (args->inverse) args->inverse[row] = position;
        if (args->width)
            hr_move_store(args->to_values, args->width, position, hr_move_load(args->values, args->width, row));
        if (args->valid) args->to_valid[position] = args->valid[row];
    }
}
