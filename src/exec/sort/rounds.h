/* Sorting the rows of one chunk. */
#pragma once

#include "exec/sort/sort.h"

/* As hr_sort_rows, but into `order`, and it leaves nothing pinned. */
void hr_sort_rows_into(hr_scope *scope, const hr_chunk *chunk, const hr_sort_column *keys, size_t key_count,
                       u32 *order);
