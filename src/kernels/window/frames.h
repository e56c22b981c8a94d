/* Finding each row's frame. */
#pragma once

#include "kernels/window/runs.h"

HR_FN i64 hr_position_within(i64 position, i64 low, i64 high) {
    return position < low ? low : position > high ? high : position;
}

HR_FN hr_positions hr_frame_of(const hr_frames *frames, u32 row) {
    i64 position = frames->page_start + row;
    hr_positions frame = frames->kind == HR_SPAN_SEARCHED ? frames->searched[row]
                                                          : hr_run_of(&frames->partitions, frames->page_start, row);
    if (frames->kind == HR_SPAN_OF_ROWS) {
        frame.start = hr_position_within(position + frames->first, frame.start, frame.end);
        frame.end = hr_position_within(position + frames->last + 1, frame.start, frame.end);
    } else if (frames->kind != HR_SPAN_SEARCHED) {
        hr_positions peers = hr_run_of(&frames->peers, frames->page_start, row);
        frame.end = frames->kind == HR_SPAN_TO_FIRST_PEER ? peers.start + 1 : peers.end;
    }
    if (frames->ends_at_row && frame.end > position) frame.end = position + 1;
    if (frame.end <= frame.start) {
        frame.end = frame.start;
    } else if (frames->part == HR_FIRST_ROW_ONLY) {
        frame.end = frame.start + 1;
    } else if (frames->part == HR_LAST_ROW_ONLY) {
        frame.start = frame.end - 1;
    }
    return frame;
}

HR_KERNEL(hr_window_lengths, hr_lengths_args) {
    for (i64 row = hr_grid_thread(); row < args->frames.rows; row += hr_grid_size()) {
        hr_positions frame = hr_frame_of(&args->frames, (u32)row);
        args->lengths[row] = frame.end - frame.start;
    }
}

HR_FN void hr_mark_page(const hr_mark_args *args, i64 position) {
    u32 low = 0, high = args->page_count;
    while (high - low > 1) {
        u32 middle = (low + high) / 2;
        if (args->page_starts[middle] <= position)
            low = middle;
        else
            high = middle;
    }
    if (!args->marks[low]) args->marks[low] = 1;
}

HR_KERNEL(hr_window_mark_pages, hr_mark_args) {
    for (i64 row = hr_grid_thread(); row < args->frames.rows; row += hr_grid_size()) {
        hr_positions frame = hr_frame_of(&args->frames, (u32)row);
        if (frame.start == frame.end) continue;
        hr_mark_page(args, frame.start);
        hr_mark_page(args, frame.end - 1);
    }
}

/* Nulls come first. */
HR_FN bool hr_time_is_below(hr_words times, u32 row, i128 bound) {
    return !hr_is_valid(times.valid, row) || (i64)times.values[row] < bound;
}

/* The first row of [low, high] whose time is not below `bound`. Steps double from `near`, so short frames cost little.
 */
HR_FN u32 hr_search_time(hr_words times, u32 low, u32 high, u32 near, i128 bound) {
    bool rises = near < high && hr_time_is_below(times, near, bound);
    if (rises)
        low = near + 1;
    else
        high = near;
    for (u32 step = 1; low < high;) {
        u32 middle = low + (high - low) / 2;
        u32 probe = step > (high - low) / 2 ? middle : rises ? low + step - 1 : high - step;
        bool below = hr_time_is_below(times, probe, bound);
        if (below)
            low = probe + 1;
        else
            high = probe;
        step = below == rises && step < 1u << 30 ? step * 2 : 1u << 31;
    }
    return low;
}

HR_FN i64 hr_search_end(const hr_search_args *args, hr_positions partition, i64 from, i128 bound, u32 *wanted) {
    i64 start = args->times_start, end = start + args->time_count;
    if (args->step != HR_SEARCH_OWN_PAGE && from != (args->step == HR_SEARCH_EARLIER ? end : start)) return from;
    i64 low = hr_position_within(partition.start, start, end), high = hr_position_within(partition.end, start, end);
    if (low == high) return from;
    i64 found =
        start + hr_search_time(args->times, (u32)(low - start), (u32)(high - start), (u32)(from - start), bound);
    if (found == start && partition.start < start) *wanted |= 1u << HR_SEARCH_EARLIER;
    if (found == end && partition.end > end) *wanted |= 1u << HR_SEARCH_LATER;
    return found;
}

HR_FN i128 hr_time_bound(hr_words base, u32 row, i64 offset) {
    bool unbounded = offset == 0x7FFFFFFFFFFFFFFFll || offset == -0x7FFFFFFFFFFFFFFFll - 1;
    return unbounded ? (i128)offset * 4 : (i128)(i64)base.values[row] + offset;
}

HR_KERNEL(hr_window_search, hr_search_args) {
    const hr_frames *frames = &args->frames;
    u32 wanted = 0;
    for (i64 i = hr_grid_thread(); i < frames->rows; i += hr_grid_size()) {
        u32 row = (u32)i;
        hr_positions frame, partition = hr_run_of(&frames->partitions, frames->page_start, row);
        frame.start = frame.end = frames->page_start + row;
        if (args->step != HR_SEARCH_OWN_PAGE) frame = frames->searched[row];
        if (hr_is_valid(args->first_base.valid, row) && hr_is_valid(args->last_base.valid, row)) {
            i128 first = hr_time_bound(args->first_base, row, frames->first);
            i128 last = hr_time_bound(args->last_base, row, frames->last);
            frame.start = hr_search_end(args, partition, frame.start, first, &wanted);
            frame.end = hr_search_end(args, partition, frame.end, last + 1, &wanted);
        }
        frames->searched[row] = frame;
    }
    for (u32 step = 0; step < HR_SEARCH_STEPS; step++)
        if (wanted >> step & 1) args->wanted[step] = 1;
}
