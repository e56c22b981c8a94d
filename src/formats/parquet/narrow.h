/* Making decoded columns small, for the cache: offsets from the least value, codes into a dictionary without repeats,
 * and no validity where there are no nulls. It goes by the data, never by a footer's word. */
#pragma once

#include "formats/parquet/survey.h"

/* Rewrites columns[chosen[0 .. count)] in place, and waits. One for which there is no memory stays as it is. */
HR_MUST_CHECK hr_status hr_narrow_columns(const hr_run *run, hr_decoded_column *columns, const size_t *chosen,
                                          size_t count, int64_t rows, hr_error *err);
