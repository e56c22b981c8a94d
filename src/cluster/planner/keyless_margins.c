/* Finding the rows of each lane that bounded frames in other lanes reach. */
#include "base/numbers.h"
#include "cluster/planner/keyless.h"

/* What the frames that search one time from the same bases cover together. */
typedef struct {
    const hr_expr *time, *bases[2];
    int64_t reaches[2]; /* back, and ahead; neither is negative */
} time_reach;

typedef struct {
    int64_t rows[2];
    HR_LIST(time_reach) times;
} margins;

enum { BACK, AHEAD };

bool hr_has_bounded_frame(const hr_window_function *function) {
    return function->frame.first != HR_FRAME_START && function->frame.last != HR_FRAME_END;
}

static int64_t *reaches_in_time(hr_planner *planner, margins *all, const hr_expr *time, const hr_frame *frame) {
    for (size_t i = 0; i < all->times.count; i++) {
        time_reach *known = &all->times.items[i];
        if (known->time == time && known->bases[BACK] == frame->first_base && known->bases[AHEAD] == frame->last_base)
            return known->reaches;
    }
    size_t count = all->times.count;
    HR_PLANNER_PUSH(planner, all->times, (time_reach){time, {frame->first_base, frame->last_base}});
    return all->times.count > count ? all->times.items[count].reaches : NULL;
}

/* The last row of a lane is always in its margin, so that the next lane's check of the order sees it. */
static margins margins_of(const hr_window_pass *pass) {
    margins all = {{1, 0}};
    for (size_t i = 0; i < pass->windows.column_count; i++) {
        const hr_window_column *column = &pass->windows.columns[i];
        const hr_frame *frame = &column->function.frame;
        int64_t *reaches = frame->kind == HR_FRAME_ROWS
                               ? all.rows
                               : reaches_in_time(pass->planner, &all, pass->windows.orders[column->order].time, frame);
        if (!reaches) break;
        reaches[BACK] = hr_max(reaches[BACK], -frame->first);
        reaches[AHEAD] = hr_max(reaches[AHEAD], frame->last);
    }
    return all;
}

static const hr_expr *ticks(hr_builder *builder, const hr_expr *time) {
    return hr_expr_apply(builder, &(hr_function){"reinterpret", "whole"}, HR_TYPE(HR_INT64), &time, 1);
}

/* Appends two columns for each reach: the least base in any later lane, and the greatest in any earlier one. */
static hr_placed with_bases_of_others(const hr_window_pass *pass, const margins *all) {
    hr_planner *planner = pass->planner;
    hr_builder *builder = planner->builder;
    size_t count = 2 * all->times.count;
    hr_aggregate *own = HR_PLANNER_NEW(planner, hr_aggregate, count);
    hr_aggregate *others = HR_PLANNER_NEW(planner, hr_aggregate, count);
    if (!own || !others) return HR_PENDING;
    for (size_t i = 0; i < count; i++)
        own[i] = (hr_aggregate){i % 2 == BACK ? HR_AGG_MIN : HR_AGG_MAX,
                                .input = ticks(builder, all->times.items[i / 2].bases[i % 2])};
    hr_placed bases =
        hr_placed_append(planner, hr_placed_aggregated(planner, pass->rows, own, count), hr_lane_value(planner, NULL));
    bases = hr_read_whole(planner, hr_keep_rows(planner, bases, NULL), true);
    if (!bases.plan) return HR_PENDING;
    for (size_t i = 0; i < count; i++)
        others[i] = (hr_aggregate){own[i].kind, 0, hr_expr_column(builder, bases.plan, i),
                                   HR_CALL_OF(builder, i % 2 == BACK ? "gt" : "lt", hr_last_column(builder, bases.plan),
                                              hr_lane_value(planner, NULL))};
    hr_placed pair[] = {pass->rows, hr_placed_aggregated(planner, bases, others, count)};
    return hr_placed_after(
        planner, hr_plan_join(builder, pair[0].plan, pair[1].plan, &(hr_join){HR_JOIN_CROSS, HR_ORDER_LEFT}), pair);
}

/* Whether `low` is at most `reach` below `high`. The distance is unsigned, so that it cannot overflow. */
static const hr_expr *is_within(hr_builder *builder, const hr_expr *low, const hr_expr *high, int64_t reach) {
    static const hr_function between = {.name = "distance", HR_OP("combine_whole", '-')};
    const hr_expr *distance = hr_expr_apply(builder, &between, HR_TYPE(HR_UINT64), (const hr_expr *[]){high, low}, 2);
    return HR_CALL_OF(builder, "or", HR_CALL_OF(builder, "ge", low, high),
                      HR_CALL_OF(builder, "le", distance, hr_expr_whole(builder, HR_TYPE(HR_UINT64), reach)));
}

const hr_cut *hr_keep_margins(const hr_window_pass *pass) {
    hr_planner *planner = pass->planner;
    hr_builder *builder = planner->builder;
    margins all = margins_of(pass);
    hr_placed rows = all.times.count ? with_bases_of_others(pass, &all) : pass->rows;
    if (!rows.plan) return NULL;
    size_t width = pass->rows.plan->column_count;
    const hr_expr *number = hr_last_column(builder, pass->rows.plan);
    const hr_expr *is_reached =
        HR_CALL_OF(builder, "or", is_within(builder, number, pass->end, all.rows[BACK]),
                   HR_CALL_OF(builder, "lt", HR_CALL_OF(builder, "subtract", number, pass->first),
                              hr_int64(planner, all.rows[AHEAD])));
    for (size_t i = 0; i < all.times.count; i++) {
        const time_reach *reach = &all.times.items[i];
        const hr_expr *time = ticks(builder, reach->time);
        const hr_expr *tests[] = {
            HR_CALL_OF(builder, "is_null", time),
            is_within(builder, time, hr_expr_column(builder, rows.plan, width + 2 * i + BACK), reach->reaches[BACK]),
            is_within(builder, hr_expr_column(builder, rows.plan, width + 2 * i + AHEAD), time, reach->reaches[AHEAD])};
        for (size_t k = 0; k < HR_COUNT_OF(tests); k++) is_reached = HR_CALL_OF(builder, "or", is_reached, tests[k]);
    }
    rows = hr_placed_leading(planner, hr_placed_filter(planner, rows, is_reached), width);
    rows.estimate.rows = ((double)all.rows[BACK] + (double)all.rows[AHEAD]) * (double)planner->lane_count;
    return rows.plan ? hr_keep_rows(planner, rows, hr_needed_with_more(planner, pass->kept->needed, width - 1, 1))
                     : NULL;
}
