/* The source for a join that does not give exactly one row, or none, for each probing row. Its chunks are two columns
 * of row ids, of bounded length however the join multiplies its rows; the next pipeline loads through them what it
 * needs. */
#pragma once

#include "exec/join/table.h"

typedef enum { HR_NO_LEFTOVERS, HR_UNMATCHED_ROWS, HR_MATCHED_ROWS } hr_leftovers;

typedef struct {
    hr_source *input; /* `column_count` columns and then, unless the table has no keys, each row's match */
    size_t column_count;
    hr_join_table *table;
    hr_leftovers leftovers; /* the table's rows that come last, each paired with HR_NO_ROW */
} hr_pair_request;

/* *columns is where the input's columns are kept up to date, for loads at the first row id. NULL if memory runs out. */
hr_source *hr_join_pairs(hr_query *query, const hr_pair_request *request, const hr_column **columns);
