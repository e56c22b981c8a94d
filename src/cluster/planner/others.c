/* Placing windows, as-of joins, and the nodes that repeat rows or make lists. */
#include "cluster/planner/keyless.h"
#include "exec/demand.h"

static const char *name_of(const hr_plan *plan) {
    return plan->kind == HR_PLAN_WINDOW ? "window" : plan->kind == HR_PLAN_ASOF_JOIN ? "as-of join" : "make lists";
}

static hr_placed gathered(hr_planner *planner, const hr_plan *plan, const hr_placed *inputs) {
    hr_placed *at_home = HR_PLANNER_NEW(planner, hr_placed, plan->input_count);
    if (!at_home) return HR_PENDING;
    HR_EXPLAIN(planner, "%s: gather on one worker, which spills as it needs to", name_of(plan));
    for (size_t i = 0; i < plan->input_count; i++) at_home[i] = hr_gather(planner, inputs[i], hr_needed_of(planner, i));
    return hr_placed_like(planner, plan, at_home);
}

/* The node, over a first input that has gained a last column. That comes out before the node's own. */
static hr_placed carrying_position(hr_planner *planner, const hr_plan *plan, const hr_placed *inputs) {
    size_t own = plan->inputs[0]->column_count;
    hr_type *types = HR_PLANNER_NEW(planner, hr_type, plan->column_count + 1);
    if (!types) return HR_PENDING;
    types[own] = HR_TYPE(HR_INT64);
    for (size_t i = 0; i < plan->column_count; i++) types[i + (i >= own)] = plan->types[i];
    hr_plan wider = *plan;
    wider.types = types;
    wider.column_count++;
    return hr_placed_like(planner, &wider, inputs);
}

/* The smallest of a lane's right rows for a forward search, or else the greatest; of equal ones, that which matches. */
static hr_placed outermost_row(hr_planner *planner, const hr_plan *plan, hr_placed right) {
    bool backward = !plan->asof.search.forward;
    right = hr_placed_numbered(planner, right, NULL);
    if (!right.plan) return HR_PENDING;
    hr_sort_key keys[] = {{plan->asof.operands[1][0], backward, true},
                          {hr_last_column(planner->builder, right.plan), backward}};
    return hr_placed_leading(planner, hr_placed_slice(planner, hr_placed_sorted(planner, right, keys, 2), 0, 1),
                             plan->inputs[1]->column_count);
}

/* A left row's match is in its own range, or is the outermost row of another. */
static hr_placed with_outermost_rows(hr_planner *planner, const hr_plan *plan, hr_placed right) {
    const bool *needed = hr_needed_of(planner, 1);
    right = hr_read_own(planner, hr_keep_rows(planner, right, needed));
    hr_placed others = hr_read_whole(planner, hr_keep_rows(planner, outermost_row(planner, plan, right), needed), true);
    return hr_placed_concat(planner, (hr_placed[]){right, others}, 2);
}

/* By the hash of the keys, or else by the range of an as-of join's values within `bounds`. */
static hr_placed shuffled(hr_planner *planner, const hr_plan *plan, hr_placed *inputs, const hr_plan *bounds) {
    bool restores_order = planner->node->order_matters && planner->nodes[plan->inputs[0]->id].has_order;
    HR_EXPLAIN(planner, "%s: shuffle by %s%s", name_of(plan), bounds ? "range" : "key",
               restores_order ? ", then sort back" : "");
    for (size_t i = 0; i < plan->input_count; i++) {
        const bool *needed = hr_needed_of(planner, i);
        if (i == 0 && restores_order && !hr_add_positions(planner, &inputs[i], &needed)) return HR_PENDING;
        bool is_window = plan->kind == HR_PLAN_WINDOW;
        const hr_expr *const *keys = is_window ? plan->windows.keys : plan->asof.operands[i];
        size_t count = is_window ? plan->windows.key_count : plan->asof.search.key_count;
        inputs[i] = hr_read_own(
            planner, bounds ? hr_split_by_range(planner, inputs[i], needed, &(hr_sort_key){keys[0]}, 1, bounds)
                            : hr_split_by_hash(planner, inputs[i], needed, keys, count));
    }
    if (bounds) inputs[1] = with_outermost_rows(planner, plan, inputs[1]);
    if (!restores_order) return hr_placed_like(planner, plan, inputs);
    return hr_restore_order(planner, carrying_position(planner, plan, inputs), 1, 0);
}

/* It gives back its input, so only what it checks need move. */
static hr_placed checked_aside(hr_planner *planner, const hr_plan *plan, hr_placed rows) {
    const bool *none = HR_PLANNER_NEW(planner, bool, plan->column_count);
    if (!none) return HR_PENDING;
    HR_EXPLAIN(planner, "check the order: shuffle the columns that give it");
    const bool *read = hr_input_demand(&planner->scratch, plan, &(hr_demand){none}, 0).needed;
    rows = hr_read_own(planner, hr_keep_rows(planner, rows, hr_needed_of(planner, 0)));
    hr_placed together = hr_bring_together(planner, rows, read, plan->windows.keys, plan->windows.key_count);
    return hr_keep_rows(planner, hr_placed_like(planner, plan, &together), none) ? rows : HR_PENDING;
}

static hr_placed place_window(hr_planner *planner, const hr_plan *plan, hr_placed rows) {
    if (hr_is_hashed_among(&rows, plan->windows.keys, plan->windows.key_count)) {
        HR_EXPLAIN(planner, "window: the rows are already partitioned by key");
        return hr_placed_like(planner, plan, &rows);
    }
    if (plan->windows.key_count == 0)
        return hr_window_stays_spread(planner, plan) ? hr_place_keyless_window(planner, plan, rows)
                                                     : gathered(planner, plan, &rows);
    return plan->windows.column_count ? shuffled(planner, plan, &rows, NULL) : checked_aside(planner, plan, rows);
}

static hr_placed joined_by_range(hr_planner *planner, const hr_plan *plan, hr_placed left, const hr_cut *right) {
    const hr_cut *kept[] = {hr_keep_rows(planner, left, hr_needed_of(planner, 0)), right};
    if (!kept[0]) return HR_PENDING;
    hr_placed sides[2], samples[2];
    int64_t rows = kept[0]->outcome->total.rows + kept[1]->outcome->total.rows;
    for (size_t i = 0; i < 2; i++) {
        sides[i] = hr_read_own(planner, kept[i]);
        samples[i] = hr_sample_keys(planner, sides[i], &(hr_sort_key){plan->asof.operands[i][0]}, 1, rows);
    }
    const hr_plan *bounds = hr_bounds_from(planner, hr_placed_concat(planner, samples, 2), &(hr_sort_key){0}, 1, true);
    return bounds ? shuffled(planner, plan, sides, bounds) : HR_PENDING;
}

static hr_placed place_asof_join(hr_planner *planner, const hr_plan *plan, const hr_placed *inputs) {
    const hr_cut *right = hr_keep_rows(planner, inputs[1], hr_needed_of(planner, 1));
    if (!right) return HR_PENDING;
    int64_t bytes = right->outcome->total.bytes;
    if (!hr_is_worth_copying(planner, (double)bytes, hr_placed_bytes(inputs[0], hr_needed_of(planner, 0))))
        return plan->asof.search.key_count
                   ? shuffled(planner, plan, (hr_placed[]){inputs[0], hr_read_own(planner, right)}, NULL)
                   : joined_by_range(planner, plan, inputs[0], right);
    HR_EXPLAIN(planner, "as-of join: broadcast the right side, %lld bytes", (long long)bytes);
    return hr_placed_like(planner, plan, (hr_placed[]){inputs[0], hr_read_whole(planner, right, true)});
}

bool hr_sorts_for_runs(const hr_planner *planner, const hr_plan *sort) {
    const hr_studied *node = &planner->nodes[sort->id];
    if (sort->kind != HR_PLAN_SORT || node->readers != 1 || node->reader->kind != HR_PLAN_JOIN_RUNS) return false;
    bool same = node->reader->run_keys == sort->sort.key_count;
    for (size_t i = 0; same && i < sort->sort.key_count; i++)
        same = sort->sort.keys[i].value->kind == HR_EXPR_COLUMN && sort->sort.keys[i].value->column == i;
    return same;
}

hr_placed hr_place_other(hr_planner *planner, const hr_plan *plan, const hr_placed *inputs) {
    hr_plan_kind kind = plan->kind;
    bool any_spread = false;
    for (size_t i = 0; i < plan->input_count; i++) any_spread |= inputs[i].is_spread;
    if (!any_spread || kind == HR_PLAN_REPEAT || (kind == HR_PLAN_APPLY && !hr_applies_local_call(plan)) ||
        hr_sorts_for_runs(planner, plan->inputs[0]))
        return hr_placed_like(planner, plan, inputs);
    if (kind == HR_PLAN_WINDOW) return place_window(planner, plan, inputs[0]);
    return kind == HR_PLAN_ASOF_JOIN ? place_asof_join(planner, plan, inputs) : gathered(planner, plan, inputs);
}
