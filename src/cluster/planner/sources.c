/* Placing leaves. Lanes read disjoint shares of a scan's footers, and then shares of its bytes. Those do not depend on
 * a query's columns or filter, so a lane finds in its cache what it read before. */
#include "base/numbers.h"
#include "cluster/planner/planner.h"
#include "exec/lower.h"
#include "interop/arrow/columns.h"

#include <math.h>

enum {
    FEW_ROWS = 1 << 16,     /* so few leading rows are read at home, which then needs only the first footers */
    GUESSED_TEXT_BYTES = 16 /* beyond its view */
};

/* A row group is cut in two only if it is more than this part of a lane's share. */
static const double LARGE_GROUP = 0.25;

hr_status hr_take_survey(hr_planner *planner, hr_outcome *outcome, hr_reader *report, hr_error *err) {
    hr_graph *graph = &planner->scratch.graph;
    hr_survey_head head;
    size_t column_count;
    HR_GET(report, head);
    hr_column_facts *facts = hr_get_list(report, &graph->arena, &column_count, sizeof *facts);
    size_t file_count = hr_get_count(report);
    if (file_count && outcome->files.count && head.schema != outcome->survey.schema)
        return hr_fail(err, HR_UNSUPPORTED, "the files of a scan have different columns, or different types for one");
    if (file_count) outcome->survey.schema = head.schema;
    if (outcome->survey.rows == 0) outcome->facts = facts;
    outcome->survey.rows += head.rows;
    for (size_t i = 0; head.rows && i < column_count; i++)
        hr_merge_facts(&outcome->facts[i], facts[i], (double)head.rows / (double)outcome->survey.rows);
    for (size_t i = 0; i < file_count; i++) {
        hr_surveyed_file file;
        HR_GET(report, file.stamp);
        file.groups = hr_get_list(report, &graph->arena, &file.group_count, sizeof *file.groups);
        for (size_t group = 0; group < file.group_count; group++) {
            outcome->total.rows += file.groups[group].rows;
            outcome->total.bytes += file.groups[group].bytes;
        }
        HR_GRAPH_PUSH(graph, outcome->files, file);
    }
    return hr_reader_status(report, err);
}

/* Sets each lane's first row, and after them the end. */
static void cut_by_bytes(const hr_outcome *survey, size_t lane_count, int64_t *starts) {
    double share = (double)survey->total.bytes / (double)lane_count, bytes = 0;
    int64_t rows = 0;
    size_t lane = 1;
    starts[0] = 0;
    for (size_t i = 0; i < survey->files.count; i++) {
        const hr_surveyed_file *file = &survey->files.items[i];
        for (const hr_part_size *group = file->groups; group < file->groups + file->group_count; group++) {
            for (; lane < lane_count && share * (double)lane < bytes + (double)group->bytes; lane++) {
                double into = (share * (double)lane - bytes) / (double)group->bytes;
                if ((double)group->bytes <= LARGE_GROUP * share || fabs(into - round(into)) < LARGE_GROUP / 4)
                    into = round(into);
                starts[lane] = rows + (int64_t)(into * (double)group->rows);
            }
            bytes += (double)group->bytes;
            rows += group->rows;
        }
    }
    while (lane <= lane_count) starts[lane++] = rows;
}

static void share_rows(const hr_outcome *survey, size_t lane_count, hr_shared_scan *shared) {
    int64_t starts[HR_MAX_LANES + 1], first, count, position = 0;
    cut_by_bytes(survey, lane_count, starts);
    hr_slice_bounds(shared->scan->offset, shared->scan->length, survey->total.rows, &first, &count);
    for (size_t lane = 0; lane <= lane_count; lane++) starts[lane] = hr_clamp(starts[lane], first, first + count);
    for (size_t i = 0, lowest = 0; i < survey->files.count; i++) {
        int64_t end = position;
        for (size_t group = 0; group < shared->files[i].group_count; group++)
            end += shared->files[i].groups[group].rows;
        while (lowest < lane_count && starts[lowest + 1] <= position) lowest++;
        for (size_t lane = lowest; lane < lane_count && starts[lane] < end; lane++) {
            hr_share *share = &shared->shares[lane];
            if (starts[lane] == starts[lane + 1]) continue;
            if (share->file_count == 0)
                *share = (hr_share){i, 0, position, starts[lane] - position, starts[lane + 1] - starts[lane]};
            share->file_count = i + 1 - share->first_file;
        }
        position = end;
    }
}

static hr_placed leaf_rows(hr_planner *planner, const hr_plan *leaf, bool is_spread, int64_t rows,
                           const hr_column_facts *facts) {
    if (!leaf) return HR_PENDING;
    hr_column_facts *guessed = HR_PLANNER_NEW(planner, hr_column_facts, leaf->column_count);
    hr_placed placed = {leaf, is_spread, {.columns = HR_PLANNER_NEW(planner, hr_column_estimate, leaf->column_count)}};
    if (!guessed || !placed.estimate.columns) return HR_PENDING;
    for (size_t i = 0; i < leaf->column_count; i++)
        guessed[i].row_bytes = hr_type_width(leaf->types[i]) + GUESSED_TEXT_BYTES * hr_type_is_text(leaf->types[i]);
    hr_estimate_source(leaf, &(hr_source){.rows = rows, .facts = facts ? facts : guessed}, &placed.estimate);
    return placed;
}

static const hr_outcome *survey_of(hr_planner *planner, const hr_plan *plan) {
    hr_shared_scan *shared = HR_PLANNER_NEW(planner, hr_shared_scan, 1);
    if (!shared) return NULL;
    shared->scan = &plan->parquet;
    for (size_t lane = 0, count = plan->parquet.path_count; lane < planner->lane_count; lane++) {
        size_t first = lane * count / planner->lane_count, end = (lane + 1) * count / planner->lane_count;
        shared->shares[lane] = (hr_share){first, end - first, .length = HR_ALL_ROWS};
    }
    const hr_plan *files = hr_plan_lane_leaf(planner, &hr_scan_leaf, shared, plan->types, plan->column_count);
    const hr_plan *reader = planner->node->readers == 1 ? planner->node->reader : NULL;
    if (reader && reader->kind == HR_PLAN_FILTER) files = hr_plan_filter(planner->builder, files, reader->predicate);
    const hr_cut *cut = files ? hr_add_step(planner, HR_STEP_SURVEY, (hr_placed){files, true}) : NULL;
    return cut && cut->outcome->is_done ? cut->outcome : NULL;
}

hr_placed hr_place_scan(hr_planner *planner, const hr_plan *plan, const hr_placed *inputs) {
    (void)inputs;
    const hr_parquet_scan *scan = &plan->parquet;
    if (scan->offset >= 0 && scan->length <= FEW_ROWS - scan->offset) {
        HR_EXPLAIN(planner, "scan the first %lld rows of Parquet files on one worker", (long long)scan->length);
        return leaf_rows(planner, plan, false, scan->length, NULL);
    }
    const hr_outcome *survey = survey_of(planner, plan);
    hr_shared_scan *shared = survey ? HR_PLANNER_NEW(planner, hr_shared_scan, 1) : NULL;
    if (!shared) return HR_PENDING;
    *shared = (hr_shared_scan){scan, survey->files.items};
    share_rows(survey, planner->lane_count, shared);
    int64_t rows = hr_min(survey->survey.rows, scan->length);
    HR_EXPLAIN(planner, "scan %zu Parquet files, split by bytes: %zu columns, %lld rows", scan->path_count,
               plan->column_count, (long long)rows);
    const hr_plan *leaf = hr_plan_lane_leaf(planner, &hr_scan_leaf, shared, plan->types, plan->column_count);
    return leaf_rows(planner, leaf, true, rows, survey->facts);
}

const hr_plan *hr_plan_shared_leaf(hr_builder *builder, const hr_plan *leaf, void *name, int64_t estimated_rows) {
    if (!hr_builder_accepts(builder, leaf)) return NULL;
    if (leaf->kind != HR_PLAN_SOURCE) return hr_builder_fail(builder, HR_INVALID, "only a source can be shared out");
    hr_plan_source source = leaf->source;
    source.shared_name = name;
    source.shared_rows = estimated_rows;
    return hr_plan_of_source(builder, source, leaf->types, leaf->column_count);
}

bool hr_is_shared_leaf(const hr_plan *plan) {
    return plan->kind == HR_PLAN_SOURCE && plan->source.shared_name;
}

static hr_placed share_out(hr_planner *planner, const hr_plan *plan) {
    bool is_stream = hr_source_data(plan, &hr_reader_source);
    HR_EXPLAIN(planner, "%s, split by %s", plan->source.description, is_stream ? "file" : "bytes");
    const hr_plan *leaf = hr_plan_lane_leaf(planner, &hr_shared_leaf, &plan->source, plan->types, plan->column_count);
    return leaf_rows(planner, leaf, true, plan->source.shared_rows, NULL);
}

/* Frames and most streams exist only at home. A slice above a stream is left there too, so that it can stop it. */
static bool stays_home(const hr_planner *planner, hr_placed rows) {
    const hr_studied *node = planner->node;
    if (rows.plan->kind == HR_PLAN_ONE_ROW) return true;
    if (hr_source_data(rows.plan, &hr_frame_source) &&
        hr_is_tiny(planner, (int64_t)hr_placed_bytes(rows, node->needed)))
        return true;
    while (node->readers == 1 && (node->reader->kind == HR_PLAN_PROJECT || node->reader->kind == HR_PLAN_FILTER))
        node = &planner->nodes[node->reader->id];
    return node->readers == 1 && node->reader->kind == HR_PLAN_SLICE;
}

hr_placed hr_place_source(hr_planner *planner, const hr_plan *plan, const hr_placed *inputs) {
    (void)inputs;
    const struct hr_arrow_columns *frame = hr_source_data(plan, &hr_frame_source);
    hr_placed rows = leaf_rows(planner, plan, false, frame ? frame->rows : FEW_ROWS, NULL);
    if (!rows.plan) return HR_PENDING;
    bool stays = stays_home(planner, rows);
    if (hr_is_shared_leaf(plan) && !stays) return share_out(planner, plan);
    HR_EXPLAIN(planner, "read %s on one worker%s", frame ? "a frame" : "a stream", stays ? "" : ", and deal it out");
    const hr_cut *cut = stays ? NULL : hr_split_evenly(planner, rows, planner->node->needed);
    if (!cut) return stays ? rows : HR_PENDING;
    hr_placed dealt =
        hr_is_tiny(planner, cut->outcome->total.bytes) ? hr_read_whole(planner, cut, false) : hr_read_own(planner, cut);
    dealt.estimate = leaf_rows(planner, plan, false, cut->outcome->total.rows, NULL).estimate;
    return dealt.estimate.columns ? dealt : HR_PENDING;
}
