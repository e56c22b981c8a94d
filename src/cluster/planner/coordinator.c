/* Going from wave to wave: taking in reports, placing the plan again, and writing orders. */
#include "cluster/planner/coordinator.h"

#include "cluster/planner/fragment.h"
#include "exec/context.h"

#include <stdlib.h>
#include <string.h>

struct hr_coordinator {
    hr_planner planner;
    hr_fragment_writer fragments;
    hr_writer orders[HR_MAX_LANES];
};

hr_status hr_coordinator_open(hr_context *context, const hr_option *options, size_t option_count, const hr_plan *plan,
                              size_t lane_count, hr_goal goal, hr_coordinator **out, hr_error *err) {
    hr_options parsed;
    *out = NULL;
    if (lane_count == 0 || lane_count > HR_MAX_LANES)
        return hr_fail(err, HR_INVALID, "a query runs on 1 to %d workers, not %zu", HR_MAX_LANES, lane_count);
    HR_CHECK(hr_options_parse(options, option_count, &parsed, err));
    hr_coordinator *self = calloc(1, sizeof *self);
    if (!self) return hr_no_memory(err);
    self->planner =
        (hr_planner){lane_count, parsed.joins, context->run.chunk_bytes, hr_pool_limit(context->run.pool), goal, plan};
    hr_status status = hr_study_plan(&self->planner, err);
    if (status == HR_OK)
        *out = self;
    else
        hr_coordinator_close(self);
    return status;
}

static hr_status take_sizes(hr_planner *planner, hr_outcome *outcome, size_t lane, hr_reader *report, hr_error *err) {
    hr_graph *graph = &planner->scratch.graph;
    size_t count = outcome->part_count;
    if (lane == 0) {
        outcome->sizes = HR_GRAPH_NEW(graph, hr_part_size, outcome->lane_count * count);
        outcome->enclosures = HR_GRAPH_NEW(graph, hr_message, outcome->lane_count * count);
    }
    if (!outcome->sizes || !outcome->enclosures) return hr_no_memory(err);
    for (size_t i = lane * count; i < (lane + 1) * count; i++) {
        HR_GET(report, outcome->sizes[i]);
        outcome->enclosures[i].bytes = hr_get_list(report, &graph->arena, &outcome->enclosures[i].size, 1);
        outcome->total.rows += outcome->sizes[i].rows;
        outcome->total.bytes += outcome->sizes[i].bytes;
    }
    return hr_reader_status(report, err);
}

static hr_status take_reports(hr_planner *planner, const hr_message *reports, hr_error *err) {
    for (size_t lane = 0; lane < planner->lane_count; lane++) {
        hr_reader report = hr_reader_of(reports[lane]);
        for (size_t i = 0; i < planner->cuts.count; i++) {
            hr_outcome *outcome = planner->cuts.items[i]->outcome;
            if (outcome->is_done || lane >= outcome->lane_count) continue;
            HR_CHECK(outcome->head.kind == HR_STEP_SURVEY ? hr_take_survey(planner, outcome, &report, err)
                                                          : take_sizes(planner, outcome, lane, &report, err));
        }
    }
    for (size_t i = 0; i < planner->cuts.count; i++) planner->cuts.items[i]->outcome->is_done = true;
    return HR_OK;
}

static hr_placer *placer_for(const hr_plan *plan) {
    switch (plan->kind) {
    case HR_PLAN_PARQUET: return hr_place_scan;
    case HR_PLAN_FILTER:
    case HR_PLAN_PROJECT: return hr_placed_like;
    case HR_PLAN_SLICE: return hr_place_slice;
    case HR_PLAN_ROW_INDEX: return hr_place_row_index;
    case HR_PLAN_CONCAT: return hr_place_concat;
    case HR_PLAN_GROUP_BY: return hr_place_group_by;
    case HR_PLAN_JOIN: return hr_place_join;
    case HR_PLAN_SORT: return hr_place_sort;
    default: return plan->input_count ? hr_place_other : hr_place_source;
    }
}

static hr_placed deliver_result(hr_planner *planner, hr_placed rows) {
    bool collects = rows.is_spread && planner->goal == HR_RESULT_AT_HOME;
    if (collects) rows = hr_gather(planner, rows, NULL);
    if (rows.plan) hr_add_step(planner, collects ? HR_STEP_COLLECTED_RESULT : HR_STEP_RESULT, rows);
    return rows;
}

static hr_placed place_node(hr_planner *planner, hr_studied *node) {
    const hr_plan *plan = node->plan;
    hr_placed *inputs = HR_PLANNER_NEW(planner, hr_placed, plan->input_count);
    if (!inputs) return HR_PENDING;
    for (size_t i = 0; i < plan->input_count; i++) {
        inputs[i] = planner->placed[plan->inputs[i]->id];
        if (!inputs[i].plan) return HR_PENDING;
    }
    planner->node = node;
    planner->turn = 0;
    hr_placed rows = placer_for(plan)(planner, plan, inputs);
    /* Its readers may end up in different stages. Files and frames can be read again, but nothing else. */
    bool is_rereadable = plan->kind == HR_PLAN_PARQUET || (hr_source_data(plan, &hr_frame_source) && rows.plan == plan);
    if (node->readers > 1 && !is_rereadable) return hr_read_own(planner, hr_keep_rows(planner, rows, node->needed));
    return plan == planner->root ? deliver_result(planner, rows) : rows;
}

static hr_status place_plan(hr_coordinator *self, hr_error *err) {
    hr_planner *planner = &self->planner;
    hr_builder_free(planner->builder);
    hr_writer_free(&planner->explanation);
    memset(&planner->cuts, 0, sizeof planner->cuts);
    self->fragments = (hr_fragment_writer){0};
    planner->builder = hr_builder_new();
    if (!planner->builder) return hr_no_memory(err);
    planner->builder->expr_count = planner->expr_count;
    planner->builder->plan_count = planner->root->id + 1;
    planner->placed = HR_PLANNER_NEW(planner, hr_placed, planner->root->id + 1);
    for (size_t id = 0; id <= planner->root->id && planner->builder->status == HR_OK; id++)
        if (planner->nodes[id].plan) planner->placed[id] = place_node(planner, &planner->nodes[id]);
    HR_CHECK(hr_builder_status(planner->builder, err));
    return hr_query_status(&planner->scratch, err);
}

static void want_parts_of(hr_planner *planner, const hr_plan *plan, bool *seen) {
    if (!plan || seen[plan->id]) return;
    seen[plan->id] = true;
    for (size_t i = 0; i < plan->input_count; i++) want_parts_of(planner, plan->inputs[i], seen);
    const hr_deliveries *list = hr_source_data(plan, &hr_parts_leaf);
    if (!list) return;
    for (size_t i = 0; i < list->count; i++) planner->outcomes.items[list->items[i].part.name.stage]->is_wanted = true;
}

/* A stage is wanted while a step that has yet to run, or a node that is pending, may read it. */
static void mark_wanted(hr_planner *planner) {
    bool *seen = HR_PLANNER_NEW(planner, bool, planner->builder->plan_count);
    for (size_t i = 0; i < planner->cuts.count; i++) {
        const hr_cut *cut = planner->cuts.items[i];
        cut->outcome->is_wanted = !seen || !cut->outcome->is_done || !planner->placed[cut->node].plan;
    }
    for (size_t i = 0; seen && i < planner->cuts.count; i++) {
        if (planner->cuts.items[i]->outcome->is_done) continue;
        want_parts_of(planner, planner->cuts.items[i]->plan, seen);
        want_parts_of(planner, planner->cuts.items[i]->bounds, seen);
    }
    for (size_t id = 0; seen && id <= planner->root->id; id++) {
        const hr_plan *plan = planner->placed[id].plan ? NULL : planner->nodes[id].plan;
        for (size_t i = 0; plan && i < plan->input_count; i++)
            want_parts_of(planner, planner->placed[plan->inputs[i]->id].plan, seen);
    }
}

static void write_orders(hr_coordinator *self, size_t lane, hr_writer *out) {
    const hr_planner *planner = &self->planner;
    size_t steps = 0;
    for (size_t i = 0; i < planner->cuts.count; i++) {
        const hr_outcome *outcome = planner->cuts.items[i]->outcome;
        steps += !outcome->is_done && lane < outcome->lane_count;
    }
    if (steps == 0) return;
    hr_put_size(out, planner->outcomes.count);
    for (size_t i = 0; i < planner->outcomes.count; i++) HR_PUT(out, planner->outcomes.items[i]->is_wanted);
    hr_put_size(out, steps);
    for (size_t i = 0; i < planner->cuts.count; i++) {
        const hr_cut *cut = planner->cuts.items[i];
        if (cut->outcome->is_done || lane >= cut->outcome->lane_count) continue;
        HR_PUT(out, cut->outcome->head);
        hr_put_list(out, cut->keys, cut->key_count, sizeof *cut->keys);
        hr_write_fragment(&self->fragments, cut, lane, out);
    }
}

hr_status hr_coordinator_advance(hr_coordinator *self, const hr_message *reports, hr_message *orders, bool *last,
                                 hr_error *err) {
    hr_planner *planner = &self->planner;
    if (reports) HR_CHECK(take_reports(planner, reports, err));
    HR_CHECK(place_plan(self, err));
    *last = planner->placed[planner->root->id].plan != NULL;
    mark_wanted(planner);
    if (!hr_fragment_writer_init(&self->fragments, planner)) return hr_no_memory(err);
    for (size_t lane = 0; lane < planner->lane_count; lane++) {
        hr_writer *out = &self->orders[lane];
        hr_writer_free(out);
        if (!(*last && planner->goal == HR_EXPLANATION)) write_orders(self, lane, out);
        if (out->failed) return hr_no_memory(err);
        orders[lane] = (hr_message){out->text, out->size};
    }
    return HR_OK;
}

const hr_plan *hr_coordinator_node(const hr_coordinator *self, size_t id) {
    if (!self || !self->fragments.plans || id >= self->planner.builder->plan_count) return NULL;
    return self->fragments.plans[id].plan;
}

void *hr_coordinator_shared_leaf(const hr_coordinator *self, size_t index) {
    for (size_t id = 0; id <= self->planner.root->id; id++) {
        const hr_plan *plan = self->planner.nodes[id].plan;
        if (plan && hr_is_shared_leaf(plan) && index-- == 0) return plan->source.shared_name;
    }
    return NULL;
}

const char *hr_coordinator_explanation(const hr_coordinator *self) {
    return hr_writer_text(&self->planner.explanation);
}

void hr_coordinator_close(hr_coordinator *self) {
    if (!self) return;
    for (size_t lane = 0; lane < HR_MAX_LANES; lane++) hr_writer_free(&self->orders[lane]);
    hr_writer_free(&self->planner.explanation);
    hr_builder_free(self->planner.builder);
    hr_graph_free(&self->planner.scratch.graph);
    free(self);
}
