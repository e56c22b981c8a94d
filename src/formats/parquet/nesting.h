/* Nested columns. Each leaf is loaded, and cached, as a column of its own that has the lists and structs on the way to
 * it. The leaves that a query uses are then put together. */
#pragma once

#include "formats/parquet/load.h"

/* Replaces the load's column, which has a row for each of its pages' entries, with the leaf that their levels describe.
 */
void hr_nest_leaf(hr_load *load, size_t column, int64_t entries, const u8 *repetitions, const u8 *definitions,
                  const u32 *rows_by_extent);

/* One nested column of the scan, from the first `rows` of each of its leaves. An error names `path`. The caller
 * releases *out. */
void hr_join_leaves(hr_scope *scope, const hr_survey *survey, size_t column, const hr_decoded_column *leaves,
                    int64_t rows, const char *path, hr_column *out);
