/* Parquet files as a source of chunks. */
#pragma once

#include "memory/source.h"
#include "plan/plan.h"

/* Reads the footers and chooses the row groups; it touches no device until `start` or `next`. `predicate` is optional
 * and only skips row groups: the caller still filters. `used_parts` is optional too, as is each column's list in it,
 * which marks the parts of its type, depth first, that need be read. All the inputs outlive the source. */
HR_MUST_CHECK hr_status hr_parquet_open(const hr_run *run, const hr_parquet_scan *scan, const bool *const *used_parts,
                                        const hr_expr *predicate, hr_source **out, hr_error *err);
