#include "exec/join/oversized.h"

#include "base/numbers.h"
#include "exec/join/subplans.h"
#include "exec/partition/dealer.h"
#include "exec/partition/series.h"

#include <math.h>
#include <stdlib.h>

/* A partition that keeps more than this of both sides' rows is mostly one key, and no hash will split it. */
static const double STALLED_SHARE = 0.75;

typedef struct pair {
    struct pair *next;
    hr_stash sides[2];
    int depth;
    bool stalled, finished;
    int64_t rows_built; /* if it is joined in pieces */
    size_t sides_padded;
} pair;

typedef struct {
    hr_series series;
    hr_stashed_join join;
    pair *pairs; /* a stack; the top one is being joined */
    hr_dealer dealers[2];
} oversized_join;

static pair *push_pair(oversized_join *state, hr_stash *left, hr_stash *right) {
    pair *added = calloc(1, sizeof *added);
    if (!added) return NULL;
    *added = (pair){state->pairs, {*left, *right}};
    *left = hr_stash_like(left);
    *right = hr_stash_like(right);
    return state->pairs = added;
}

static void pop_pair(oversized_join *state) {
    pair *top = state->pairs;
    state->pairs = top->next;
    for (size_t side = 0; side < 2; side++) hr_stash_close(&top->sides[side]);
    free(top);
}

static void close_join(hr_series *series) {
    oversized_join *state = (oversized_join *)series;
    while (state->pairs) pop_pair(state);
    for (size_t side = 0; side < 2; side++) hr_dealer_close(&state->dealers[side]);
}

static int64_t footprint(const oversized_join *state, const hr_stash *side) {
    return hr_join_footprint(side, state->join.key_count);
}

/* Reads on whichever side is behind. *built is the side that ends within the budget, if one does. */
static hr_status find_side_to_build(const oversized_join *state, pair *top, int64_t budget, hr_built_side *built,
                                    hr_error *err) {
    for (;;) {
        size_t smaller = footprint(state, &top->sides[HR_RIGHT]) < footprint(state, &top->sides[HR_LEFT]);
        hr_stash *side = &top->sides[smaller];
        *built = HR_BUILD_EITHER;
        if (!hr_join_fits(side, state->join.key_count, budget)) return HR_OK;
        *built = smaller == HR_LEFT ? HR_BUILD_LEFT : HR_BUILD_RIGHT;
        if (!side->rest) return HR_OK;
        HR_CHECK(hr_stash_pull(side, err));
    }
}

static size_t count_partitions(const oversized_join *state, const pair *top) {
    hr_query *query = state->series.parent;
    double bytes = INFINITY;
    for (size_t i = 0; i < 2; i++) {
        const hr_stash *side = &top->sides[i];
        bytes = fmin(bytes, (double)footprint(state, side) * (double)hr_stash_rows(side) /
                                (double)hr_max(side->chunks.rows, 1));
    }
    size_t columns =
        (size_t)hr_max((int64_t)top->sides[HR_LEFT].column_count, (int64_t)top->sides[HR_RIGHT].column_count);
    return hr_partition_count(query->run, bytes, hr_query_state_bytes(query), columns);
}

static hr_status deal_side(const hr_query *query, hr_stash *side, hr_dealer *dealer, int64_t *rows, hr_error *err) {
    const hr_run *run = query->run;
    for (size_t next = 0;;) {
        hr_chunk *chunk;
        HR_CHECK(hr_watch_report(&query->control->watch, err));
        HR_CHECK(hr_stash_take(side, run, &next, &chunk, err));
        if (!chunk) break;
        *rows += chunk->rows;
        HR_CHECK(hr_dealer_add(dealer, run, chunk, err));
    }
    hr_stash_close(side);
    return hr_dealer_flush(dealer, run, err);
}

/* Replaces the top pair with its partitions. */
static hr_status split(oversized_join *state, hr_error *err) {
    hr_query *query = state->series.parent;
    pair *top = state->pairs;
    size_t count = count_partitions(state, top);
    int depth = top->depth;
    int64_t rows[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        hr_dealer *dealer = &state->dealers[side];
        hr_dealer_init(dealer, &top->sides[side], state->join.payload_counts[side], count, (u64)depth);
        HR_CHECK(deal_side(query, &top->sides[side], dealer, &rows[side], err));
    }
    pop_pair(state);
    for (size_t i = 0; i < count; i++) {
        pair *part = push_pair(state, &state->dealers[HR_LEFT].parts[i], &state->dealers[HR_RIGHT].parts[i]);
        if (!part) return hr_no_memory(err);
        part->depth = depth + 1;
        part->finished = part->sides[HR_LEFT].chunks.rows + part->sides[HR_RIGHT].chunks.rows == 0;
        part->stalled = (double)part->sides[HR_LEFT].chunks.rows > STALLED_SHARE * (double)rows[HR_LEFT] &&
                        (double)part->sides[HR_RIGHT].chunks.rows > STALLED_SHARE * (double)rows[HR_RIGHT];
    }
    return HR_OK;
}

/* Matches are found a piece of the right side at a time, and then each side's unmatched rows by an anti join. */
static const hr_plan *next_piece(oversized_join *state, pair *top, int64_t budget, hr_builder *builder) {
    const hr_stash *right = &top->sides[HR_RIGHT];
    if (top->rows_built < right->chunks.rows) {
        int64_t rows = hr_max(1, right->chunks.rows / hr_divide_up(footprint(state, right) + 1, hr_max(budget, 1)));
        top->rows_built += rows;
        state->series.nesting.built = HR_BUILD_RIGHT;
        return hr_subplan_piece(builder, &state->join, top->sides, top->rows_built - rows, rows);
    }
    while (top->sides_padded < 2) {
        size_t side = top->sides_padded++;
        if (hr_join_keeps_unmatched(state->join.kind, side))
            return hr_subplan_unmatched(builder, &state->join, top->sides, side);
    }
    top->finished = true;
    return NULL;
}

static hr_status join_in_pieces(oversized_join *state, pair *top, hr_builder *builder, const hr_plan **plan,
                                hr_error *err) {
    for (size_t side = 0; side < 2; side++)
        while (top->sides[side].rest) HR_CHECK(hr_stash_pull(&top->sides[side], err));
    top->finished = hr_join_tests_only(state->join.kind);
    *plan = top->finished ? hr_subplan_distinct_right(builder, &state->join, top->sides)
                          : next_piece(state, top, hr_query_state_bytes(state->series.parent), builder);
    return hr_builder_status(builder, err);
}

static hr_status plan_top_pair(oversized_join *state, hr_builder *builder, const hr_plan **plan, hr_error *err) {
    hr_query *query = state->series.parent;
    pair *top = state->pairs;
    hr_built_side built = HR_BUILD_EITHER;
    state->series.nesting.depth += top->depth;
    if (state->join.order != HR_ORDER_ANY) {
        top->finished = true;
        state->series.nesting.keeps_policy = true;
        *plan = hr_subplan_reordered(builder, &state->join, top->sides);
        return hr_builder_status(builder, err);
    }
    int64_t budget =
        top->depth == query->nesting.depth ? hr_join_budget(query, state->join.key_count) : hr_query_state_bytes(query);
    if (top->rows_built == 0) HR_CHECK(find_side_to_build(state, top, budget, &built, err));
    if (built == HR_BUILD_EITHER)
        return state->join.key_count && !top->stalled ? split(state, err)
                                                      : join_in_pieces(state, top, builder, plan, err);
    top->finished = true;
    state->series.nesting.built = built;
    *plan = hr_subplan_whole(builder, &state->join, top->sides);
    return hr_builder_status(builder, err);
}

static hr_status next_plan(hr_series *series, hr_builder *builder, const hr_plan **plan, hr_error *err) {
    oversized_join *state = (oversized_join *)series;
    while (state->pairs && !*plan) {
        series->nesting.depth = 1;
        if (state->pairs->finished)
            pop_pair(state);
        else
            HR_CHECK(plan_top_pair(state, builder, plan, err));
    }
    return HR_OK;
}

hr_status hr_join_oversized(hr_query *query, const hr_plan *plan, const bool *needed, const hr_join_table *table,
                            hr_stash *const sides[2], hr_pipeline **out, hr_error *err) {
    oversized_join *state = hr_query_own(query, sizeof *state, hr_series_close);
    if (!state) return hr_no_memory(err);
    state->series = (hr_series){.next_plan = next_plan, .close = close_join};
    state->join = (hr_stashed_join){plan->join.kind, plan->join.order, table->needs.nulls_equal,
                                    table->exact_key != NULL, table->key_count};
    /* Callers may count on the left side's order after a semi or anti join, which a table of any size must then keep.
     */
    if (hr_join_tests_only(plan->join.kind))
        state->join.order = query->nesting.depth == 0 ? HR_ORDER_LEFT : HR_ORDER_ANY;
    for (size_t side = 0; side < 2; side++)
        state->join.payload_counts[side] = sides[side]->column_count - (table->column_count - table->payload_count);
    if (!push_pair(state, sides[HR_LEFT], sides[HR_RIGHT])) return hr_no_memory(err);
    state->pairs->depth = query->nesting.depth;
    return hr_series_open(&state->series, query, plan, needed, out, err);
}
