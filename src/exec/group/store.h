/* The memory of a group table. It grows by what the rows so far suggest, and a launch that finds it full is resumed. */
#pragma once

#include "exec/group/record.h"
#include "exec/query.h"

typedef struct {
    hr_query *query;
    hr_record record;
    int64_t codes; /* how many there can be; zero if the keys are not coded */
    hr_group_table table;
    hr_buffer *records, *heap; /* pinned, since kernels go on writing them */
    int64_t groups;
    int64_t budget, state_bytes;
    bool may_freeze;        /* rather than grow past the budget */
    bool holds_text_values; /* which need room even when it is frozen */

    double groups_per_row, heap_bytes_per_row; /* among the latest rows; at first, guesses */
    int64_t recent_groups, recent_heap_bytes;
    bool has_seen_rows, grows_steadily, full;
    int64_t heap_shortfall;
} hr_group_store;

/* It belongs to the query. NULL when memory runs out. */
hr_group_store *hr_group_store_new(hr_query *query);

/* Frees its memory before the query ends. It may be repeated. */
void hr_group_store_close(void *store);

/* What a table of so many groups would take. */
double hr_group_store_bytes_for(const hr_group_store *store, double groups);

/* Makes room for the next `rows`, of about `rows_left`, and for whatever did not fit in the last launch. */
void hr_group_store_reserve(hr_scope *scope, hr_group_store *store, int64_t rows, int64_t rows_left);

/* Takes in the table's counters after a launch. */
void hr_group_store_count(hr_group_store *store, const u64 *counters);

/* Ends a run of launches that between them took in `rows` rows. */
void hr_group_store_learn(hr_group_store *store, int64_t rows);
