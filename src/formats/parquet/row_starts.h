/* Counting the rows that start in a page of a column with lists, which only a version 2 header states. It is for the
 * rare row group that is not read whole, so the host does it. */
#pragma once

#include "formats/parquet/pages.h"

/* The caller has entered the file. */
HR_MUST_CHECK hr_status hr_count_row_starts(const hr_extent *extent, const hr_page *page, int64_t *rows, hr_error *err);
