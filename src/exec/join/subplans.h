/* The plans that finish a join from its two stashed sides. Each gives the left payload and then the right. */
#pragma once

#include "exec/partition/stash.h"

/* A side has its payload; then, if there are keys, the codes; then, unless those are exact, the keys. */
typedef struct {
    hr_join_kind kind;
    hr_join_order order;
    bool nulls_equal, exact;
    size_t key_count, payload_counts[2];
} hr_stashed_join;

/* These three take the sides' rows, and give the whole result: in any order; in the join's order, by sorting; and for a
 * semi or anti join, by first dropping the right side's repeated keys. */
const hr_plan *hr_subplan_whole(hr_builder *builder, const hr_stashed_join *join, hr_stash sides[2]);
const hr_plan *hr_subplan_reordered(hr_builder *builder, const hr_stashed_join *join, hr_stash sides[2]);
const hr_plan *hr_subplan_distinct_right(hr_builder *builder, const hr_stashed_join *join, hr_stash sides[2]);

/* These two leave the rows in place, and give a part: the matches of some rows of the right side; one side's unmatched
 * rows, padded with nulls. */
const hr_plan *hr_subplan_piece(hr_builder *builder, const hr_stashed_join *join, const hr_stash sides[2],
                                int64_t first, int64_t rows);
const hr_plan *hr_subplan_unmatched(hr_builder *builder, const hr_stashed_join *join, const hr_stash sides[2],
                                    size_t side);
