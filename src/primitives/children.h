/* The children of nested columns. Rows that move keep referring to the children that they had. Those are shared, unless
 * a copy of just the ones in use would be smaller. */
#pragma once

#include "primitives/mover.h"

/* Writes the `rows` + 1 offsets that the picked rows' children would have end to end, waits, and gives the last. */
int64_t hr_count_children(hr_scope *scope, const hr_column *column, const u32 *picks, int64_t rows, u64 *sums);

/* Those children, as rows in the scope's scratch memory. With no `sums`, each row has one: HR_NO_ROW if it is null. */
const u32 *hr_list_children(hr_scope *scope, const hr_column *column, const u32 *picks, int64_t rows, const u64 *sums,
                            int64_t total);

/* Gives children to `made`, which holds the ranges of one of the set's columns as they were, and may rewrite those. */
void hr_settle_children(hr_scope *scope, const hr_row_parts *set, size_t column, hr_column *made);

/* Likewise for a column that has children, and ranges that nothing else reads. Gives about how many bytes the children
 * would take if no two rows shared any. */
int64_t hr_trim_children(hr_scope *scope, hr_column *column, int64_t rows);

/* The ranges of structs that each have the child row of their own number. */
void hr_number_structs(hr_scope *scope, int64_t rows, hr_span *ranges);
