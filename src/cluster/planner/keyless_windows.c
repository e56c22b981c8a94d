/* Dividing a window's functions into passes, and running each among the rows that stand for the other lanes. */
#include "cluster/planner/keyless.h"

typedef struct {
    hr_planner *planner;
    const hr_plan *plan;
    hr_placed rows;          /* the input's columns, and whatever has been appended since */
    const bool *needed;      /* of the input's columns */
    const hr_expr **columns; /* the node's */
} keyless_window;

enum { AS_THEY_LIE = -1 };

static bool is_needed(const hr_planner *planner, const hr_plan *plan, size_t function) {
    return planner->node->needed[plan->inputs[0]->column_count + function];
}

bool hr_window_stays_spread(const hr_planner *planner, const hr_plan *plan) {
    for (size_t i = 0; i < plan->windows.column_count; i++) {
        const hr_window_function *function = &plan->windows.columns[i].function;
        if (is_needed(planner, plan, i) && !hr_has_bounded_frame(function) && !hr_can_be_carried(function))
            return false;
    }
    return true;
}

static const bool *needed_now(const keyless_window *self) {
    size_t own = self->plan->inputs[0]->column_count;
    return hr_needed_with_more(self->planner, self->needed, own, self->rows.plan->column_count - own);
}

/* Which order the rows must first be sorted by. */
static ptrdiff_t sorting_for(const hr_windows *windows, size_t function) {
    size_t order = windows->columns[function].order;
    return windows->orders[order].count && !windows->orders[order].is_required ? (ptrdiff_t)order : AS_THEY_LIE;
}

static hr_placed windowed(hr_planner *planner, hr_placed rows, hr_windows windows) {
    hr_type *added = HR_PLANNER_NEW(planner, hr_type, windows.column_count);
    if (!added || !rows.plan) return HR_PENDING;
    for (size_t i = 0; i < windows.column_count; i++) added[i] = hr_window_type(&windows.columns[i].function);
    hr_plan *plan = hr_plan_appending(planner->builder, HR_PLAN_WINDOW, &rows.plan, 1, added, windows.column_count);
    if (plan) plan->windows = windows;
    return hr_placed_after(planner, plan, &rows);
}

static hr_placed windowed_among(const hr_window_pass *pass, const hr_cut *stand_ins) {
    hr_planner *planner = pass->planner;
    hr_builder *builder = planner->builder;
    hr_placed others = hr_read_whole(planner, stand_ins, true);
    if (!others.plan || !pass->rows.plan) return HR_PENDING;
    const hr_expr *number = hr_last_column(builder, others.plan);
    const hr_expr *is_earlier = HR_CALL_OF(builder, "lt", number, pass->first);
    const hr_expr *is_later = HR_CALL_OF(builder, "ge", number, pass->end);
    hr_placed parts[] = {hr_placed_filter(planner, others, is_earlier), pass->rows,
                         hr_placed_filter(planner, others, is_later)};
    hr_placed rows = hr_placed_filter(planner, windowed(planner, hr_placed_concat(planner, parts, 3), pass->windows),
                                      HR_CALL_OF(builder, "not", HR_CALL_OF(builder, "or", is_earlier, is_later)));
    rows.estimate.rows = pass->rows.estimate.rows;
    return rows;
}

/* The window's columns come last. */
static hr_placed run_pass(const keyless_window *self, hr_windows windows, bool carries) {
    hr_planner *planner = self->planner;
    if (!self->rows.is_spread) return windowed(planner, self->rows, windows);
    const hr_cut *kept = hr_keep_rows(planner, self->rows, needed_now(self));
    int64_t *firsts = kept ? hr_rows_before(planner, kept) : NULL;
    int64_t *ends = HR_PLANNER_NEW(planner, int64_t, planner->lane_count);
    if (!firsts || !ends) return HR_PENDING;
    int64_t bytes = kept->outcome->total.bytes;
    if (!hr_is_tiny(planner, bytes)) {
        for (size_t lane = 0; lane < planner->lane_count; lane++)
            ends[lane] = firsts[lane] + kept->outcome->sizes[lane].rows;
        hr_window_pass pass = {planner,
                               kept,
                               hr_placed_numbered(planner, hr_read_own(planner, kept), firsts),
                               hr_lane_value(planner, firsts),
                               hr_lane_value(planner, ends),
                               windows};
        const hr_cut *stand_ins = !pass.rows.plan ? NULL : carries ? hr_keep_summaries(&pass) : hr_keep_margins(&pass);
        if (!stand_ins) return HR_PENDING;
        if (carries || stand_ins->outcome->total.bytes < bytes / 2) {
            HR_EXPLAIN(planner, "window: the workers pass each other %s", carries ? "a carry" : "a margin");
            return windowed_among(&pass, stand_ins);
        }
    }
    HR_EXPLAIN(planner, "window: its frames reach most of the rows, or they are few, so one worker runs it");
    return windowed(planner, hr_read_whole(planner, kept, false), windows);
}

static bool has_required_order(const hr_windows *windows) {
    for (size_t i = 0; i < windows->order_count; i++)
        if (windows->orders[i].is_required) return true;
    return false;
}

/* Appends the needed functions of one sorting and one method. */
static void add_functions(keyless_window *self, ptrdiff_t sorting, bool carries) {
    hr_planner *planner = self->planner;
    const hr_windows *all = &self->plan->windows;
    hr_window_column *functions = HR_PLANNER_NEW(planner, hr_window_column, all->column_count);
    if (!functions || !self->rows.plan) return;
    size_t own = self->plan->inputs[0]->column_count, width = self->rows.plan->column_count, count = 0;
    for (size_t i = 0; i < all->column_count; i++) {
        if (!is_needed(planner, self->plan, i) || sorting_for(all, i) != sorting ||
            hr_has_bounded_frame(&all->columns[i].function) == carries)
            continue;
        self->columns[own + i] = hr_expr_body_column(planner->builder, self->plan->types[own + i], width + count);
        functions[count++] =
            (hr_window_column){all->columns[i].function, sorting == AS_THEY_LIE ? all->columns[i].order : 0};
    }
    hr_windows windows = {NULL, 0, all->orders, all->order_count, functions, count};
    if (sorting != AS_THEY_LIE) windows = (hr_windows){NULL, 0, &all->orders[sorting], 1, functions, count};
    if (count == 0 && (carries || !has_required_order(&windows))) return;
    hr_placed rows = run_pass(self, windows, carries);
    const hr_expr **columns = HR_PLANNER_NEW(planner, const hr_expr *, width + count);
    for (size_t i = 0; columns && rows.plan && i < width + count; i++)
        columns[i] =
            hr_expr_column(planner->builder, rows.plan, i < width ? i : rows.plan->column_count - width - count + i);
    self->rows = columns ? hr_placed_project(planner, rows, columns, width + count) : HR_PENDING;
}

/* Ties keep the order of the input, whose positions are in `position`. */
static void sort_rows(keyless_window *self, const hr_sort_key *keys, size_t count, const hr_expr *position) {
    hr_sort_key *all = HR_PLANNER_NEW(self->planner, hr_sort_key, count + 1);
    if (!all || !self->rows.plan) return;
    for (size_t i = 0; i <= count; i++) all[i] = i < count ? keys[i] : (hr_sort_key){position};
    self->rows = hr_sort_placed(self->planner, self->rows, needed_now(self), all, count + 1, HR_ALL_ROWS);
}

static bool is_sorted_for(const keyless_window *self, ptrdiff_t sorting) {
    for (size_t i = 0; i < self->plan->windows.column_count; i++)
        if (is_needed(self->planner, self->plan, i) && sorting_for(&self->plan->windows, i) == sorting) return true;
    return false;
}

hr_placed hr_place_keyless_window(hr_planner *planner, const hr_plan *plan, hr_placed rows) {
    hr_builder *builder = planner->builder;
    keyless_window self = {planner, plan, rows, hr_needed_of(planner, 0),
                           HR_PLANNER_NEW(planner, const hr_expr *, plan->column_count)};
    if (!self.columns) return HR_PENDING;
    for (size_t i = 0; i < plan->column_count; i++)
        self.columns[i] = i < rows.plan->column_count ? hr_expr_column(builder, rows.plan, i)
                                                      : hr_expr_literal(builder, plan->types[i], NULL, 0);
    const hr_expr *position = NULL;
    for (ptrdiff_t sorting = AS_THEY_LIE; sorting < (ptrdiff_t)plan->windows.order_count; sorting++) {
        if (sorting != AS_THEY_LIE) {
            if (!is_sorted_for(&self, sorting)) continue;
            if (!position)
                position = hr_last_column(builder, (self.rows = hr_placed_numbered(planner, self.rows, NULL)).plan);
            sort_rows(&self, plan->windows.orders[sorting].keys, plan->windows.orders[sorting].count, position);
        }
        add_functions(&self, sorting, false);
        add_functions(&self, sorting, true);
        if (!self.rows.plan) return HR_PENDING;
    }
    if (position && planner->node->order_matters) sort_rows(&self, NULL, 0, position);
    return hr_placed_project(planner, self.rows, self.columns, plan->column_count);
}
