/* Putting the rows of one plain chunk in order. */
#pragma once

#include "exec/window/pass.h"

/* The stable order by the layout's first `count` columns, in the scope's scratch memory. With none, it has no rows. */
hr_row_order hr_order_rows(hr_scope *scope, const hr_chunk *chunk, const hr_sort_column *columns, size_t count);

/* Blocks for a kernel that takes the order's tour. */
int64_t hr_tour_blocks(const hr_scope *scope, hr_row_order order);

/* Replaces each column with one in that order, which has rows. `inverse`, if not NULL, gets each row's position. */
void hr_arrange_rows(hr_scope *scope, hr_chunk *chunk, hr_row_order order, u32 *inverse);
