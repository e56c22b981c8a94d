/* Cutting a plan into stages.
 *
 * 1. A node's rows are either all at home, in lane 0, or spread. Spread rows are in order lane after lane.
 * 2. Placing a node gives a plan that each lane runs on what it has. Where rows must move or be counted, that plan ends
 *    in a stage, and the next begins by reading the stage's parts.
 * 3. A node that needs a stage which has not run is pending, and so are its readers. After each wave of stages the
 *    whole plan is placed afresh, so every choice can use real sizes. The same sizes lead to the same choices, and a
 *    stage is known again by its node and its turn within that node. */
#pragma once

#include "cluster/wire.h"
#include "exec/options.h"
#include "exec/query.h"
#include "exec/sort/sort.h"
#include "interop/arrow/arrow.h"

typedef struct {
    hr_file_stamp stamp;
    const hr_part_size *groups;
    size_t group_count;
} hr_surveyed_file;

/* What the lanes have reported of a step. It lasts from wave to wave. */
typedef struct {
    hr_step_head head;
    size_t lane_count, part_count; /* the leading lanes run it */
    bool is_done, is_wanted;
    hr_part_size total, *sizes; /* by lane, then by part */
    hr_message *enclosures;     /* likewise */

    hr_survey_head survey;
    hr_column_facts *facts;
    HR_LIST(hr_surveyed_file) files;
} hr_outcome;

/* Rows are in the lane that the hash of these columns gives. With none, nothing is known. */
typedef struct {
    const size_t *columns;
    size_t count;
} hr_hashing;

enum { HR_HASHINGS = 2 }; /* after a join, the keys of either side */

typedef struct {
    const hr_plan *plan; /* NULL while it is pending */
    bool is_spread;
    hr_estimate estimate;
    hr_hashing hashings[HR_HASHINGS];
    const struct hr_cut *kept; /* the rows are just those of this stage, where they lie */
} hr_placed;

/* A step, as this round of placing has it. */
typedef struct hr_cut {
    hr_outcome *outcome;
    size_t node;
    hr_placed rows;
    const bool *needed; /* of the columns of `rows`; NULL for all */
    const hr_plan *plan, *bounds;
    const hr_sort_column *keys;
    size_t key_count;
} hr_cut;

/* What is known of one of the caller's nodes before anything runs. */
typedef struct {
    const hr_plan *plan; /* NULL for an id that the root does not reach */
    size_t readers;
    const hr_plan *reader; /* one of them */
    bool *needed;          /* by column */
    bool has_order;        /* its rows come in an order that a reader could count on */
    bool order_matters;    /* some reader does count on it */
    HR_LIST(hr_outcome *) outcomes;
} hr_studied;

typedef struct {
    size_t lane_count;
    hr_join_policy joins;
    int64_t chunk_bytes, device_bytes;
    hr_goal goal;
    const hr_plan *root;
    hr_studied *nodes; /* by plan id */
    HR_LIST(hr_outcome *) outcomes;
    uint32_t expr_count; /* more than the id of any expression that is seen, so that new ones can differ */
    hr_query scratch;    /* its graph holds all of the above */

    /* The rest is for one round of placing. */
    hr_builder *builder;
    hr_placed *placed; /* by plan id */
    HR_LIST(hr_cut *) cuts;
    hr_studied *node; /* the one being placed */
    size_t turn;
    hr_writer explanation;
} hr_planner;

#define HR_PENDING ((hr_placed){0})
#define HR_PLANNER_NEW(planner, type, count) ((type *)hr_builder_alloc((planner)->builder, count, sizeof(type)))
#define HR_PLANNER_PUSH(planner, list, ...)                                                                            \
    ((void)(HR_PUSH(&(planner)->builder->arena, list, __VA_ARGS__) ||                                                  \
            hr_builder_fail((planner)->builder, HR_NO_MEMORY, "out of host memory")))
#define HR_EXPLAIN(planner, ...) hr_line(&(planner)->explanation, __VA_ARGS__)

/* Fills in `nodes`. */
HR_MUST_CHECK hr_status hr_study_plan(hr_planner *planner, hr_error *err);

/* If only the first rows of the node that is being placed are read, how many; otherwise HR_ALL_ROWS. */
int64_t hr_rows_wanted(const hr_planner *planner);

/* ---- Working on rows where they are (rows.c). Failures go to the builder, and look like pending rows. ---- */

/* The rows of `plan`, whose inputs are the plans of `inputs`. */
hr_placed hr_placed_after(hr_planner *planner, const hr_plan *plan, const hr_placed *inputs);

/* A node like `model`, over other inputs. */
hr_placed hr_placed_like(hr_planner *planner, const hr_plan *model, const hr_placed *inputs);
hr_placed hr_placed_project(hr_planner *planner, hr_placed rows, const hr_expr *const *columns, size_t count);
hr_placed hr_placed_leading(hr_planner *planner, hr_placed rows, size_t column_count);
hr_placed hr_placed_append(hr_planner *planner, hr_placed rows, const hr_expr *column);
hr_placed hr_placed_filter(hr_planner *planner, hr_placed rows, const hr_expr *predicate);
hr_placed hr_placed_sorted(hr_planner *planner, hr_placed rows, const hr_sort_key *keys, size_t count);
hr_placed hr_placed_slice(hr_planner *planner, hr_placed rows, int64_t offset, int64_t length);
hr_placed hr_placed_concat(hr_planner *planner, const hr_placed *parts, size_t count);

/* One row in each lane. It borrows the aggregates. */
hr_placed hr_placed_aggregated(hr_planner *planner, hr_placed rows, const hr_aggregate *aggregates, size_t count);

/* What is needed of `count` columns, and of `more` after them that all are. NULL on failure. */
const bool *hr_needed_with_more(hr_planner *planner, const bool *needed, size_t count, size_t more);

/* Appends an Int64 that counts each lane's rows from its entry of `firsts`; with NULL, from its first position. */
hr_placed hr_placed_numbered(hr_planner *planner, hr_placed rows, const int64_t *firsts);

/* An Int64 with a value for each lane; with NULL, the lane's first position. */
const hr_expr *hr_lane_value(hr_planner *planner, const int64_t *values);
extern const char hr_lane_value_operation[];

const hr_expr *hr_int64(hr_planner *planner, int64_t value);

/* About what the needed columns take. */
double hr_placed_bytes(hr_placed rows, const bool *needed);

/* Whether so few bytes are better finished in one lane than moved among all. */
bool hr_is_tiny(const hr_planner *planner, int64_t bytes);

/* Sets, for each column of `hashing`, which of `keys` is that column. False unless each is one of them. */
bool hr_hashing_among(hr_hashing hashing, const hr_expr *const *keys, size_t count, size_t *places);

/* Whether rows that agree on `keys` are known to be in one lane. */
bool hr_is_hashed_among(const hr_placed *rows, const hr_expr *const *keys, size_t count);

/* ---- Stages (stages.c). Those that are pending are NULL, so add all that are independent before checking. ---- */

/* The next step of the node that is being placed, whether or not it has run. NULL only on failure. */
hr_cut *hr_add_step(hr_planner *planner, hr_step_kind kind, hr_placed rows);

/* Computes the needed columns, and leaves them where they are. */
const hr_cut *hr_keep_rows(hr_planner *planner, hr_placed rows, const bool *needed);
const hr_cut *hr_split_evenly(hr_planner *planner, hr_placed rows, const bool *needed);
const hr_cut *hr_split_by_hash(hr_planner *planner, hr_placed rows, const bool *needed, const hr_expr *const *keys,
                               size_t count);
const hr_cut *hr_split_by_range(hr_planner *planner, hr_placed rows, const bool *needed, const hr_sort_key *keys,
                                size_t count, const hr_plan *bounds);

/* A stage's rows, with nulls for the columns that were not needed: each lane's own part; or all of them, at home or,
 * for a stage that is not split, in every lane. */
hr_placed hr_read_own(hr_planner *planner, const hr_cut *cut);
hr_placed hr_read_whole(hr_planner *planner, const hr_cut *cut, bool in_every_lane);

/* What hr_read_own would give one lane. */
int64_t hr_bytes_for_lane(const hr_cut *cut, size_t reader);

/* Like hr_read_own, but the rows that a crowded lane would get stay where they are, or else every lane gets a copy. */
hr_placed hr_read_spreading(hr_planner *planner, const hr_cut *cut, const bool *is_crowded, bool copies);

/* The rows of several stages that are not split, one after another, shared out by size. */
hr_placed hr_read_in_turn(hr_planner *planner, const hr_cut *const *cuts, size_t count);

/* What each lane of a stage that is not split has before its own rows. */
int64_t *hr_rows_before(hr_planner *planner, const hr_cut *cut);

/* Brings spread rows home. */
hr_placed hr_gather(hr_planner *planner, hr_placed rows, const bool *needed);

/* Brings rows with equal keys into one lane, in their order. */
hr_placed hr_bring_together(hr_planner *planner, hr_placed rows, const bool *needed, const hr_expr *const *keys,
                            size_t count);

/* ---- The leaves that differ from lane to lane ---- */

typedef struct {
    hr_part part;
    size_t reader; /* a lane, or HR_WIRE_NONE for all */
} hr_delivery;

typedef HR_LIST(hr_delivery) hr_deliveries;

typedef struct {
    size_t first_file, file_count;
    int64_t rows_before;    /* in earlier files */
    int64_t offset, length; /* within these files */
} hr_share;

typedef struct {
    const hr_parquet_scan *scan;
    const hr_surveyed_file *files; /* NULL for the survey itself */
    hr_share shares[HR_MAX_LANES];
} hr_shared_scan;

bool hr_is_shared_leaf(const hr_plan *plan);

/* Their data is an hr_deliveries, an hr_shared_scan and an hr_plan_source. */
extern const struct hr_source_kind hr_parts_leaf, hr_scan_leaf, hr_shared_leaf;
const hr_plan *hr_plan_lane_leaf(hr_planner *planner, const struct hr_source_kind *kind, const void *data,
                                 const hr_type *types, size_t count);

/* ---- Operators. `inputs` are not pending. ---- */

typedef hr_placed hr_placer(hr_planner *planner, const hr_plan *plan, const hr_placed *inputs);
hr_placer hr_place_scan, hr_place_source, hr_place_join, hr_place_group_by, hr_place_sort, hr_place_slice,
    hr_place_row_index, hr_place_concat, hr_place_other;

/* Stable. Only the first `limit` rows need be right. */
hr_placed hr_sort_placed(hr_planner *planner, hr_placed rows, const bool *needed, const hr_sort_key *keys, size_t count,
                         int64_t limit);

/* A sample of the keys and positions, as dense as suits `of_rows` in all; and the bounds of equal ranges in it. With
 * `keeps_ties`, equal keys fall into one range. */
hr_placed hr_sample_keys(hr_planner *planner, hr_placed rows, const hr_sort_key *keys, size_t count, int64_t of_rows);
const hr_plan *hr_bounds_from(hr_planner *planner, hr_placed sampled, const hr_sort_key *keys, size_t count,
                              bool keeps_ties);

/* For rows that must come out of a shuffle in order. The first appends their positions, and adds that column to those
 * needed. The second takes the result of the node that is being placed, in which `count` inputs' columns are each
 * followed by their positions, and sorts it by those: by the `leading` input's first. */
bool hr_add_positions(hr_planner *planner, hr_placed *rows, const bool **needed);
hr_placed hr_restore_order(hr_planner *planner, hr_placed rows, size_t count, size_t leading);

/* Whether the options prefer a copy of one side of a join in every lane to a shuffle of both. */
bool hr_is_worth_copying(const hr_planner *planner, double bytes, double other_bytes);

/* Whether the node is a sort by just the keys of runs that its only reader joins. Equal keys then stay in one lane. */
bool hr_sorts_for_runs(const hr_planner *planner, const hr_plan *sort);

/* What the node that is being placed needs of one of its inputs. */
const bool *hr_needed_of(hr_planner *planner, size_t input);

/* Takes in a lane's report on a survey. Lanes come in order. */
HR_MUST_CHECK hr_status hr_take_survey(hr_planner *planner, hr_outcome *outcome, hr_reader *report, hr_error *err);
