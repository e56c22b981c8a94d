/* Matching a scan's columns to those of its files. */
#pragma once

#include "formats/parquet/survey.h"

/* Sets the survey's `scan` and `leaves`, from what was asked for. `used_parts` is as for hr_parquet_open. */
HR_MUST_CHECK hr_status hr_list_leaves(hr_survey *survey, const bool *const *used_parts, hr_error *err);

/* Sets the file's `fields`. */
HR_MUST_CHECK hr_status hr_match_columns(hr_survey *survey, hr_scan_file *file, hr_error *err);
