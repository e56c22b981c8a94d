/* Groups that do not fit one table. Once the table is frozen, the rows of groups that it lacks are partitioned, and
 * each partition is grouped by a plan of its own. */
#pragma once

#include "exec/emit.h"
#include "exec/group/regroup.h"
#include "exec/partition/dealer.h"

typedef struct {
    hr_regrouping regrouping;
    hr_emitter emitter;
    hr_dealer dealer;
} hr_group_overflow;

/* `rows_left` is about how many may miss the table. It belongs to the query. */
HR_MUST_CHECK hr_status hr_group_overflow_open(hr_pipeline *pipeline, const hr_aggregation *aggregation,
                                               int64_t rows_left, hr_group_overflow **out, hr_error *err);

/* Sets aside the rows of the pipeline's current chunk that are flagged as `missed`. */
HR_MUST_CHECK hr_status hr_group_overflow_add(hr_group_overflow *overflow, const u8 *missed, hr_error *err);

/* Replaces *pipeline, which reads the frozen table, with one that goes on to the other groups. */
HR_MUST_CHECK hr_status hr_group_overflow_append(hr_group_overflow *overflow, hr_pipeline **pipeline, hr_error *err);
