/* A join whose table turned out larger than was planned. Both sides are read in step, and the first to end within the
 * budget is built. If neither does, both are partitioned, and each pair of partitions is joined in the same way. */
#pragma once

#include "exec/join/table.h"

/* `sides` are the left and the right, each laid out as the rows of a table like `table` are. It takes them. */
HR_MUST_CHECK hr_status hr_join_oversized(hr_query *query, const hr_plan *plan, const bool *needed,
                                          const hr_join_table *table, hr_stash *const sides[2], hr_pipeline **out,
                                          hr_error *err);
