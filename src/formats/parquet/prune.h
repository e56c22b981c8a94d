/* Ruling row groups out by their statistics. Those may be false, so each is used only as Polars would use it. */
#pragma once

#include "formats/parquet/survey.h"

/* What a column may hold in some rows. */
typedef struct {
    hr_bound low, high;
    bool may_hold_nulls, may_hold_values, may_hold_nan, is_bounded;
} hr_value_range;

hr_value_range hr_piece_range(const hr_parquet_scan *scan, const hr_piece *piece, size_t column);

typedef struct hr_pruner hr_pruner;

/* NULL, which rules nothing out, if there is no predicate, if statistics cannot judge it, or if memory runs out. */
const hr_pruner *hr_pruner_new(hr_arena *arena, const hr_parquet_scan *scan, const hr_expr *predicate);

/* False only if the predicate is true for none of the piece's rows. */
bool hr_piece_may_pass(const hr_pruner *pruner, const hr_parquet_scan *scan, const hr_piece *piece);
