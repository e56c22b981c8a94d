/* Ending the lanes' plans in a stage, and starting the next ones from its parts. */
#include "base/numbers.h"
#include "cluster/planner/planner.h"
#include "exec/lower.h"

#include <math.h>

const struct hr_source_kind hr_parts_leaf, hr_scan_leaf, hr_shared_leaf;

const hr_plan *hr_plan_lane_leaf(hr_planner *planner, const struct hr_source_kind *kind, const void *data,
                                 const hr_type *types, size_t count) {
    return hr_plan_of_source(planner->builder, (hr_plan_source){kind, data}, types, count);
}

static hr_outcome *next_outcome(hr_planner *planner, hr_step_kind kind, bool is_spread) {
    hr_graph *graph = &planner->scratch.graph;
    hr_studied *node = planner->node;
    if (planner->turn == node->outcomes.count) {
        hr_outcome *added = HR_GRAPH_NEW(graph, hr_outcome, 1);
        if (added)
            *added = (hr_outcome){{kind, .stage = planner->outcomes.count}, is_spread ? planner->lane_count : 1, 1};
        HR_GRAPH_PUSH(graph, node->outcomes, added);
        HR_GRAPH_PUSH(graph, planner->outcomes, added);
    }
    if (graph->failed) return hr_builder_fail(planner->builder, HR_NO_MEMORY, "out of host memory");
    return node->outcomes.items[planner->turn++];
}

hr_cut *hr_add_step(hr_planner *planner, hr_step_kind kind, hr_placed rows) {
    hr_cut *cut = HR_PLANNER_NEW(planner, hr_cut, 1);
    hr_outcome *outcome = cut ? next_outcome(planner, kind, rows.is_spread) : NULL;
    if (!outcome) return NULL;
    *cut = (hr_cut){outcome, planner->node->plan->id, rows, .plan = rows.plan};
    HR_PLANNER_PUSH(planner, planner->cuts, cut);
    return cut;
}

/* An explanation goes on as if the estimates were right. */
static void guess_sizes(hr_planner *planner, const hr_cut *cut) {
    static const double MOST = 1e18;
    hr_outcome *outcome = cut->outcome;
    size_t count = outcome->lane_count * outcome->part_count;
    outcome->sizes = HR_GRAPH_NEW(&planner->scratch.graph, hr_part_size, count);
    outcome->total = (hr_part_size){(int64_t)fmin(cut->rows.estimate.rows, MOST),
                                    (int64_t)fmin(hr_placed_bytes(cut->rows, cut->needed), MOST)};
    outcome->is_done = outcome->sizes != NULL;
}

static bool is_needed(const bool *needed, size_t column) {
    return !needed || needed[column];
}

static size_t place_of_key(const hr_expr **columns, size_t *count, const hr_expr *key) {
    for (size_t i = 0; key->kind == HR_EXPR_COLUMN && i < *count; i++)
        if (columns[i] && columns[i]->kind == HR_EXPR_COLUMN && columns[i]->column == key->column) return i;
    columns[*count] = key;
    return (*count)++;
}

static const hr_cut *add_stage(hr_planner *planner, hr_placed rows, const bool *needed, hr_split_kind split,
                               const hr_sort_key *keys, size_t key_count, const hr_plan *bounds) {
    if (!rows.plan) return NULL;
    const hr_expr **columns = HR_PLANNER_NEW(planner, const hr_expr *, rows.plan->column_count + key_count);
    hr_sort_column *key_columns = HR_PLANNER_NEW(planner, hr_sort_column, key_count);
    hr_cut *cut = hr_add_step(planner, HR_STEP_STAGE, rows);
    if (!columns || !key_columns || !cut || planner->builder->status != HR_OK) return NULL;
    size_t count = 0;
    for (size_t i = 0; i < rows.plan->column_count; i++)
        if (is_needed(needed, i)) columns[count++] = hr_expr_column(planner->builder, rows.plan, i);
    hr_outcome *outcome = cut->outcome;
    outcome->head.split = split;
    outcome->head.column_count = count;
    outcome->part_count = split == HR_SPLIT_NONE ? 1 : planner->lane_count;
    for (size_t i = 0; i < key_count; i++)
        key_columns[i] =
            (hr_sort_column){place_of_key(columns, &count, keys[i].value), keys[i].descending, keys[i].nulls_last};
    *cut =
        (hr_cut){outcome, cut->node,   rows,     needed, hr_plan_project(planner->builder, rows.plan, columns, count),
                 bounds,  key_columns, key_count};
    if (planner->goal == HR_EXPLANATION) guess_sizes(planner, cut);
    return outcome->is_done && cut->plan ? cut : NULL;
}

const hr_cut *hr_keep_rows(hr_planner *planner, hr_placed rows, const bool *needed) {
    bool is_same = rows.kept != NULL;
    for (size_t i = 0; is_same && i < rows.plan->column_count; i++)
        is_same = is_needed(needed, i) == is_needed(rows.kept->needed, i);
    return is_same ? rows.kept : add_stage(planner, rows, needed, HR_SPLIT_NONE, NULL, 0, NULL);
}

const hr_cut *hr_split_evenly(hr_planner *planner, hr_placed rows, const bool *needed) {
    return add_stage(planner, rows, needed, HR_SPLIT_EVEN, NULL, 0, NULL);
}

const hr_cut *hr_split_by_hash(hr_planner *planner, hr_placed rows, const bool *needed, const hr_expr *const *keys,
                               size_t count) {
    hr_sort_key *wrapped = HR_PLANNER_NEW(planner, hr_sort_key, count);
    for (size_t i = 0; wrapped && i < count; i++) wrapped[i].value = keys[i];
    return wrapped ? add_stage(planner, rows, needed, HR_SPLIT_HASH, wrapped, count, NULL) : NULL;
}

const hr_cut *hr_split_by_range(hr_planner *planner, hr_placed rows, const bool *needed, const hr_sort_key *keys,
                                size_t count, const hr_plan *bounds) {
    return add_stage(planner, rows, needed, HR_SPLIT_RANGE, keys, count, bounds);
}

/* Whether those of an outcome's parts that have rows can all go in a reader's orders. */
static bool are_enclosed(const hr_planner *planner, const hr_outcome *outcome, size_t first, size_t end) {
    int64_t bytes = 0;
    for (size_t i = first; i < end; i++) {
        if (outcome->sizes[i].rows == 0) continue;
        if (!outcome->enclosures || outcome->enclosures[i].size == 0) return false;
        bytes += (int64_t)outcome->enclosures[i].size;
    }
    return bytes <= hr_most_enclosed(planner->lane_count);
}

/* Parts with no rows are not worth a message, and nor are those that were enclosed. */
static void deliver(hr_planner *planner, hr_deliveries *list, const hr_cut *cut, size_t lane, size_t part,
                    size_t reader) {
    const hr_outcome *outcome = cut->outcome;
    size_t own = lane * outcome->part_count, first = part == HR_ALL_PARTS ? own : own + part;
    size_t end = part == HR_ALL_PARTS ? own + outcome->part_count : first + 1;
    hr_delivery delivery = {{{outcome->head.stage, lane, part, reader == HR_WIRE_NONE}}, reader};
    if (!are_enclosed(planner, outcome, first, end)) {
        HR_PLANNER_PUSH(planner, *list, delivery);
        return;
    }
    for (size_t i = first; i < end; i++) {
        if (outcome->sizes[i].rows == 0) continue;
        delivery.part.name.part = i - own;
        delivery.part.enclosure = outcome->enclosures[i];
        HR_PLANNER_PUSH(planner, *list, delivery);
    }
}

static hr_placed read_parts(hr_planner *planner, const hr_cut *cut, const hr_deliveries *list, bool is_spread) {
    hr_builder *builder = planner->builder;
    const hr_plan *model = cut->rows.plan;
    const hr_plan *leaf = hr_plan_lane_leaf(planner, &hr_parts_leaf, hr_builder_copy(builder, list, 1, sizeof *list),
                                            cut->plan->types, cut->outcome->head.column_count);
    const hr_expr **columns = HR_PLANNER_NEW(planner, const hr_expr *, model->column_count);
    for (size_t i = 0, next = 0; columns && i < model->column_count; i++)
        columns[i] = is_needed(cut->needed, i) ? hr_expr_column(builder, leaf, next++)
                                               : hr_expr_literal(builder, model->types[i], NULL, 0);
    return (hr_placed){hr_plan_project(builder, leaf, columns, model->column_count),
                       is_spread,
                       {(double)cut->outcome->total.rows, cut->rows.estimate.columns}};
}

/* Known only if every key is one of the columns that are kept. */
static hr_hashing hashing_of(hr_planner *planner, const hr_cut *cut) {
    size_t *columns = HR_PLANNER_NEW(planner, size_t, cut->key_count);
    for (size_t i = 0; i < cut->key_count; i++) {
        if (!columns || cut->keys[i].column >= cut->outcome->head.column_count) return (hr_hashing){0};
        columns[i] = cut->plan->projections[cut->keys[i].column]->column;
    }
    return (hr_hashing){columns, cut->key_count};
}

hr_placed hr_read_own(hr_planner *planner, const hr_cut *cut) {
    if (!cut) return HR_PENDING;
    bool is_split = cut->outcome->head.split != HR_SPLIT_NONE;
    hr_deliveries list = {0};
    for (size_t lane = 0; lane < cut->outcome->lane_count; lane++)
        for (size_t part = 0; part < cut->outcome->part_count; part++)
            deliver(planner, &list, cut, lane, part, is_split ? part : lane);
    hr_placed rows = read_parts(planner, cut, &list, is_split || cut->rows.is_spread);
    if (!rows.plan) return HR_PENDING;
    if (cut->outcome->head.split == HR_SPLIT_HASH) rows.hashings[0] = hashing_of(planner, cut);
    for (size_t i = 0; !is_split && i < HR_HASHINGS; i++) rows.hashings[i] = cut->rows.hashings[i];
    rows.kept = is_split ? NULL : cut;
    return rows;
}

int64_t hr_bytes_for_lane(const hr_cut *cut, size_t reader) {
    const hr_outcome *outcome = cut->outcome;
    if (outcome->head.split == HR_SPLIT_NONE) return outcome->sizes[reader].bytes;
    int64_t bytes = 0;
    for (size_t lane = 0; lane < outcome->lane_count; lane++)
        bytes += outcome->sizes[lane * outcome->part_count + reader].bytes;
    return bytes;
}

hr_placed hr_read_spreading(hr_planner *planner, const hr_cut *cut, const bool *is_crowded, bool copies) {
    bool is_split = cut->outcome->head.split != HR_SPLIT_NONE;
    hr_deliveries list = {0};
    for (size_t lane = 0; lane < cut->outcome->lane_count; lane++) {
        for (size_t part = 0; part < cut->outcome->part_count; part++) {
            size_t reader = is_split ? part : lane;
            deliver(planner, &list, cut, lane, part, !is_crowded[reader] ? reader : copies ? HR_WIRE_NONE : lane);
        }
    }
    return read_parts(planner, cut, &list, true);
}

hr_placed hr_read_whole(hr_planner *planner, const hr_cut *cut, bool in_every_lane) {
    if (!cut) return HR_PENDING;
    hr_deliveries list = {0};
    for (size_t lane = 0; lane < cut->outcome->lane_count; lane++)
        deliver(planner, &list, cut, lane, HR_ALL_PARTS, in_every_lane ? HR_WIRE_NONE : 0);
    return read_parts(planner, cut, &list, false);
}

hr_placed hr_read_in_turn(hr_planner *planner, const hr_cut *const *cuts, size_t count) {
    double rows = 0, earlier = 0;
    for (size_t i = 0; i < count; i++) rows += (double)cuts[i]->outcome->total.rows;
    hr_deliveries list = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t lane = 0; lane < cuts[i]->outcome->lane_count; lane++) {
            double size = (double)cuts[i]->outcome->sizes[lane].rows;
            size_t reader = (size_t)((earlier + size / 2) / (rows + 1) * (double)planner->lane_count);
            deliver(planner, &list, cuts[i], lane, 0, reader);
            earlier += size;
        }
    }
    hr_placed result = read_parts(planner, cuts[0], &list, true);
    result.estimate.rows = rows;
    return result;
}

int64_t *hr_rows_before(hr_planner *planner, const hr_cut *cut) {
    int64_t *before = HR_PLANNER_NEW(planner, int64_t, planner->lane_count);
    for (size_t lane = 1; before && lane < cut->outcome->lane_count; lane++)
        before[lane] = before[lane - 1] + cut->outcome->sizes[lane - 1].rows;
    return before;
}

hr_placed hr_gather(hr_planner *planner, hr_placed rows, const bool *needed) {
    return rows.is_spread ? hr_read_whole(planner, hr_keep_rows(planner, rows, needed), false) : rows;
}

hr_placed hr_bring_together(hr_planner *planner, hr_placed rows, const bool *needed, const hr_expr *const *keys,
                            size_t count) {
    if (!rows.is_spread || count == 0) return hr_gather(planner, rows, needed);
    if (hr_is_hashed_among(&rows, keys, count)) return rows;
    return hr_read_own(planner, hr_split_by_hash(planner, rows, needed, keys, count));
}
