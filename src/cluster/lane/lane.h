/* One worker's side of a query: the parts that its stages made, and the means to fetch those of other lanes. */
#pragma once

#include "cluster/wire.h"
#include "exec/context.h"
#include "exec/sort/pile.h"
#include "exec/sort/sort.h"
#include "plan/plan.h"

#include <pthread.h>

/* Plain chunks, which the pool spills as it needs to. */
typedef struct {
    hr_column_facts *facts;
    size_t column_count, part_count;
    bool is_read_once;
    hr_pile parts[HR_MAX_LANES];
} hr_stage_rows;

typedef struct {
    void *name;
    const hr_plan *leaf;
} hr_lane_share;

struct hr_lane {
    hr_context *context;
    hr_run run; /* the context's, with these counters */
    hr_counters counters;
    hr_lane_traffic traffic;
    size_t index, lane_count;
    hr_network *network; /* optional */
    hr_arena arena;
    HR_LIST(hr_lane_share) shares;

    pthread_rwlock_t lock; /* guards `stages`; a part that is read once belongs to its reader */
    hr_stage_rows **stages;
    size_t stage_count;

    /* For the orders that are being carried out. */
    const hr_coordinator *coordinator;
    const hr_courier *courier;
    const hr_watcher *watcher;
    hr_writer report;

    hr_builder *result_builder;
    const hr_plan *result;
};

typedef struct {
    hr_step_head head;
    const hr_sort_column *keys;
    size_t key_count;
    hr_builder *builder;
    const hr_plan *plan, *bounds;
} hr_lane_step;

/* Builds a step's plans, and fetches what their leaves read. */
HR_MUST_CHECK hr_status hr_read_fragment(hr_lane *lane, hr_reader *reader, hr_lane_step *step, hr_error *err);

/* Runs a stage into `rows`, which has its facts allocated and no chunks yet. */
HR_MUST_CHECK hr_status hr_run_stage(hr_lane *lane, const hr_lane_step *step, hr_stage_rows *rows, hr_error *err);

/* Adds each part's size and enclosure to the report. */
HR_MUST_CHECK hr_status hr_report_parts(hr_lane *lane, hr_stage_rows *rows, hr_error *err);

/* A leaf with the rows of those parts, in that order. */
HR_MUST_CHECK hr_status hr_plan_parts(hr_lane *lane, hr_builder *builder, const hr_type *types, size_t column_count,
                                      const hr_part *parts, size_t count, const hr_plan **out, hr_error *err);

HR_MUST_CHECK hr_status hr_run_survey(hr_lane *lane, const hr_lane_step *step, hr_error *err);

/* Checks that a file is the one that was surveyed, and gets its footer from the lane that read it. */
HR_MUST_CHECK hr_status hr_obtain_footer(hr_lane *lane, const char *path, hr_file_stamp stamp, hr_error *err);
