/* Placing the nodes that are about the order of rows: sort, slice, row index and concat. */
#include "base/numbers.h"
#include "cluster/planner/planner.h"

/* Ranges then differ in size by a few percent. */
enum { SAMPLES_PER_LANE = 1024 };

/* The rows are scattered, so that periodic data cannot bias them. */
hr_placed hr_sample_keys(hr_planner *planner, hr_placed rows, const hr_sort_key *keys, size_t count, int64_t of_rows) {
    int64_t stride = hr_max(of_rows / (SAMPLES_PER_LANE * (int64_t)planner->lane_count), 1);
    static const hr_function is_drawn = {"is_drawn", "is_drawn"};
    rows = hr_placed_numbered(planner, rows, NULL);
    const hr_expr **columns = HR_PLANNER_NEW(planner, const hr_expr *, count + 1);
    if (!columns) return HR_PENDING;
    for (size_t i = 0; i < count; i++) columns[i] = keys[i].value;
    columns[count] = hr_last_column(planner->builder, rows.plan);
    const hr_expr *drawn = hr_expr_apply(planner->builder, &is_drawn, HR_TYPE(HR_BOOLEAN),
                                         (const hr_expr *[]){columns[count], hr_int64(planner, stride)}, 2);
    return hr_placed_project(planner, hr_placed_filter(planner, rows, drawn), columns, count + 1);
}

/* Every lane sorts the whole sample, and so finds the same rows at equal steps through it. */
const hr_plan *hr_bounds_from(hr_planner *planner, hr_placed sampled, const hr_sort_key *keys, size_t count,
                              bool keeps_ties) {
    const hr_cut *samples = hr_keep_rows(planner, sampled, NULL);
    if (!samples) return NULL;
    hr_builder *builder = planner->builder;
    const hr_plan *plan = hr_read_whole(planner, samples, true).plan;
    hr_sort_key *columns = hr_builder_copy(builder, keys, count, sizeof *keys);
    for (size_t i = 0; columns && i < count; i++) columns[i].value = hr_expr_column(builder, plan, i);
    plan = hr_plan_row_index(builder, hr_plan_sort(builder, plan, columns, count), 1);
    int64_t step = hr_max(samples->outcome->total.rows / (int64_t)planner->lane_count, 1);
    const hr_expr *rest =
        HR_CALL_OF(planner->builder, "modulo", hr_last_column(planner->builder, plan), hr_int64(planner, step));
    plan = hr_plan_filter(builder, plan, HR_CALL_OF(planner->builder, "eq", rest, hr_int64(planner, 0)));
    plan = hr_plan_slice(builder, plan, 0, (int64_t)planner->lane_count - 1);
    const hr_expr **bounds = hr_plan_columns(builder, plan, 0, count + 1);
    if (bounds && keeps_ties) bounds[count] = hr_int64(planner, INT64_MAX);
    return hr_plan_project(builder, plan, bounds, count + 1);
}

hr_placed hr_sort_placed(hr_planner *planner, hr_placed rows, const bool *needed, const hr_sort_key *keys, size_t count,
                         int64_t limit) {
    if (!rows.is_spread) return hr_placed_sorted(planner, rows, keys, count);
    if (limit != HR_ALL_ROWS) {
        HR_EXPLAIN(planner, "top-k: each worker keeps its best %lld rows", (long long)limit);
        rows = hr_placed_slice(planner, hr_placed_sorted(planner, rows, keys, count), 0, limit);
    }
    const hr_cut *kept = hr_keep_rows(planner, rows, needed);
    if (!kept) return HR_PENDING;
    hr_part_size size = kept->outcome->total;
    int64_t samples_wanted = SAMPLES_PER_LANE * (int64_t)planner->lane_count;
    if (hr_is_tiny(planner, size.bytes) || (size.rows <= samples_wanted && size.bytes <= planner->chunk_bytes)) {
        HR_EXPLAIN(planner, "sort: %lld rows are few enough for one worker", (long long)size.rows);
        return hr_placed_sorted(planner, hr_read_whole(planner, kept, false), keys, count);
    }
    HR_EXPLAIN(planner, "sort: sample the keys, and shuffle %lld bytes by range", (long long)size.bytes);
    rows = hr_read_own(planner, kept);
    const hr_plan *bounds = hr_bounds_from(planner, hr_sample_keys(planner, rows, keys, count, size.rows), keys, count,
                                           hr_sorts_for_runs(planner, planner->node->plan));
    const hr_cut *ranges = bounds ? hr_split_by_range(planner, rows, needed, keys, count, bounds) : NULL;
    return hr_placed_sorted(planner, hr_read_own(planner, ranges), keys, count);
}

bool hr_add_positions(hr_planner *planner, hr_placed *rows, const bool **needed) {
    *needed = hr_needed_with_more(planner, *needed, rows->plan->column_count, 1);
    *rows = hr_placed_numbered(planner, *rows, NULL);
    return rows->plan != NULL;
}

hr_placed hr_restore_order(hr_planner *planner, hr_placed rows, size_t count, size_t leading) {
    const hr_plan *plan = planner->node->plan;
    size_t width = plan->column_count, first_width = plan->inputs[0]->column_count;
    bool *needed = HR_PLANNER_NEW(planner, bool, width + count);
    const hr_expr **columns = HR_PLANNER_NEW(planner, const hr_expr *, width);
    if (!rows.plan || !needed || !columns) return HR_PENDING;
    for (size_t i = 0; i < width; i++) {
        needed[i + (i >= first_width)] = planner->node->needed[i];
        columns[i] = hr_expr_column(planner->builder, rows.plan, i + (i >= first_width));
    }
    hr_sort_key keys[2];
    for (size_t i = 0; i < count; i++) {
        size_t position = (leading ^ i) ? width + 1 : first_width;
        needed[position] = true;
        keys[i] = (hr_sort_key){hr_expr_column(planner->builder, rows.plan, position), .nulls_last = true};
    }
    return hr_placed_project(planner, hr_sort_placed(planner, rows, needed, keys, count, HR_ALL_ROWS), columns, width);
}

hr_placed hr_place_sort(hr_planner *planner, const hr_plan *plan, const hr_placed *inputs) {
    return hr_sort_placed(planner, inputs[0], hr_needed_of(planner, 0), plan->sort.keys, plan->sort.key_count,
                          hr_rows_wanted(planner));
}

hr_placed hr_place_slice(hr_planner *planner, const hr_plan *plan, const hr_placed *inputs) {
    if (!inputs[0].is_spread) return hr_placed_like(planner, plan, inputs);
    HR_EXPLAIN(planner, "slice: count each worker's rows");
    int64_t offset = plan->slice.offset, length = plan->slice.length, first, count;
    hr_placed candidates = offset < 0
                               ? hr_placed_slice(planner, inputs[0], offset, HR_ALL_ROWS)
                               : hr_placed_slice(planner, inputs[0], 0, offset + hr_min(length, HR_ALL_ROWS - offset));
    const hr_cut *kept = hr_keep_rows(planner, candidates, planner->node->needed);
    if (!kept) return HR_PENDING;
    if (hr_is_tiny(planner, kept->outcome->total.bytes))
        return hr_placed_slice(planner, hr_read_whole(planner, kept, false), offset, length);
    hr_slice_bounds(offset, length, kept->outcome->total.rows, &first, &count);
    hr_placed rows = hr_placed_numbered(planner, hr_read_own(planner, kept), hr_rows_before(planner, kept));
    const hr_expr *number = hr_last_column(planner->builder, rows.plan);
    const hr_expr *inside =
        HR_CALL_OF(planner->builder, "and", HR_CALL_OF(planner->builder, "ge", number, hr_int64(planner, first)),
                   HR_CALL_OF(planner->builder, "lt", number, hr_int64(planner, first + count)));
    rows = hr_placed_filter(planner, rows, inside);
    rows.estimate.rows = (double)count;
    return hr_placed_leading(planner, rows, plan->column_count);
}

hr_placed hr_place_row_index(hr_planner *planner, const hr_plan *plan, const hr_placed *inputs) {
    if (!inputs[0].is_spread || !planner->node->needed[plan->column_count - 1])
        return hr_placed_like(planner, plan, inputs);
    HR_EXPLAIN(planner, "row index: count each worker's rows");
    const hr_cut *kept = hr_keep_rows(planner, inputs[0], hr_needed_of(planner, 0));
    int64_t *firsts = kept ? hr_rows_before(planner, kept) : NULL;
    if (!firsts) return HR_PENDING;
    for (size_t lane = 0; lane < planner->lane_count; lane++)
        firsts[lane] = (int64_t)((uint64_t)firsts[lane] + (uint64_t)plan->first_row_number);
    return hr_placed_numbered(planner, hr_read_own(planner, kept), firsts);
}

hr_placed hr_place_concat(hr_planner *planner, const hr_plan *plan, const hr_placed *inputs) {
    bool any_spread = false, is_ready = true, keeps_order = planner->node->order_matters;
    for (size_t i = 0; i < plan->input_count; i++) any_spread |= inputs[i].is_spread;
    if (!any_spread) return hr_placed_like(planner, plan, inputs);
    const hr_cut **kept = HR_PLANNER_NEW(planner, const hr_cut *, plan->input_count);
    hr_placed *parts = hr_builder_copy(planner->builder, inputs, plan->input_count, sizeof *inputs);
    if (!kept || !parts) return HR_PENDING;
    /* Once rows at home are kept, the other lanes can read them too, and find none. */
    for (size_t i = 0; i < plan->input_count; i++) {
        if (inputs[i].is_spread && !keeps_order) continue;
        kept[i] = hr_keep_rows(planner, inputs[i], planner->node->needed);
        parts[i] = hr_read_own(planner, kept[i]);
        is_ready &= kept[i] != NULL;
    }
    if (!is_ready) return HR_PENDING;
    if (!keeps_order) return hr_placed_like(planner, plan, parts);
    HR_EXPLAIN(planner, "concat: deal %zu inputs out in order", plan->input_count);
    return hr_read_in_turn(planner, kept, plan->input_count);
}
