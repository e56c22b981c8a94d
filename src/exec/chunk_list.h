/* Chunks that are kept: a result, a shared subplan, the rows of a join's table. */
#pragma once

#include "exec/query.h"

/* Zeroed, it is empty. */
typedef struct hr_chunk_list {
    hr_chunk **chunks;
    size_t count, capacity;
    int64_t rows;
} hr_chunk_list;

/* Takes the chunk, even on failure. */
HR_MUST_CHECK hr_status hr_chunk_list_add(hr_chunk_list *list, hr_chunk *chunk, hr_error *err);
void hr_chunk_list_free(hr_chunk_list *list);

/* Adds all that `source` gives, which in a dry query is nothing, and closes it. */
HR_MUST_CHECK hr_status hr_chunk_list_drain(hr_chunk_list *list, const hr_query *query, hr_source *source,
                                            hr_error *err);

/* Shares out the chunks of `list`, which outlives the source. `done` is optional, and is called when it closes. NULL
 * when memory runs out. */
hr_source *hr_chunk_list_source(hr_query *query, const hr_chunk_list *list, const hr_column_facts *facts,
                                hr_cleanup done);

/* Likewise, with only these of the chunks' columns. */
hr_source *hr_chunk_list_columns(hr_query *query, const hr_chunk_list *list, const hr_column_facts *facts,
                                 const size_t *columns, size_t count, hr_cleanup done);
