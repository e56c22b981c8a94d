/* Dropping the rows of a chunk that cannot be among the first of a sort. */
#pragma once

#include "exec/sort/sort.h"

/* The chunk's rows that may be among the first `request->limit`, in their old order: a few times that many at most, as
 * a rule. `best` is NULL, or that many earlier rows in sorted order. It takes the chunk; NULL if no row is left. */
hr_chunk *hr_keep_contenders(hr_scope *scope, hr_chunk *chunk, const hr_chunk *best, const hr_sort_request *request);
