/* The columns of a scan that are not in its files: a value for each file, and row numbers. */
#pragma once

#include "formats/parquet/survey.h"

/* Fills those columns of `chunk`, which holds the pieces' rows, on the calling thread's queue. */
HR_MUST_CHECK hr_status hr_generate_scan_columns(const hr_survey *survey, const hr_piece *pieces, size_t count,
                                                 hr_chunk *chunk, hr_error *err);
