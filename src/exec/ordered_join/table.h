/* The right side of an as-of join, sorted by its keys and then its value. A left row finds its group in a hash table.
 * A binary search of the whole group would then send each lane of a warp to other memory at every step. So the row is
 * first placed among bounds that all groups share, where neighbours go the same way, and a guide leaves a few rows. */
#pragma once

#include "exec/pipeline.h"
#include "kernels/window/asof_abi.h"

/* Zeroed, it may be freed. Its address is in kernels' parameters, so it must not move. */
typedef struct {
    hr_asof_search search;
    size_t on;          /* the value's column, which follows those that the join gives */
    hr_column *columns; /* up to that one */
    hr_column *keys;    /* of each group */
    hr_column starts, slots, bounds, guide;
    hr_asof_sizes sizes;
    int64_t bytes;
} hr_asof_table;

/* `rows`, which is NULL for none, is plain and ends with the value and the keys, none of them null. It is spent. */
void hr_asof_table_build(hr_scope *scope, hr_graph *graph, hr_asof_table *table, hr_chunk *rows);
void hr_asof_table_free(hr_asof_table *table);

/* The row that each left row matches, or null. `operands` is the value, then the keys. */
hr_value *hr_asof_match(hr_graph *graph, hr_asof_table *table, hr_values operands);
