/* The side of a join that is held in memory, with an index on its keys (kernels/operators/join_abi.h). */
#pragma once

#include "exec/join/kinds.h"
#include "exec/partition/stash.h"
#include "kernels/operators/join_abi.h"

typedef struct {
    bool nulls_equal;
    bool finds_rows;    /* a probe wants the row, and not only to know that there is one */
    bool lists_matches; /* it wants every row with the key */
    bool stable;        /* in their input order */
    bool marks_matches; /* the table's own rows are given out afterwards, by whether they matched */
} hr_join_needs;

typedef struct hr_join_table {
    hr_join_needs needs;
    size_t key_count;
    bool unique; /* a probe can match one row at most */

    const hr_value *exact_key; /* the only key, if a code is that key itself and not a hash; else NULL */
    int64_t rows, distinct_keys;
    int pipeline;

    /* The payload; then, if there are keys, the codes; then, unless those are exact, the keys. */
    hr_column *columns;
    const hr_column_facts *facts;
    size_t payload_count, column_count;

    hr_join_index index;
    u32 *representatives; /* by row, if it marks matches */
    u8 *matched;          /* by representative, likewise */
    u64 *starts;          /* by representative, if it lists matches and is not unique */
    u32 *members;

    const hr_query *query;
    hr_stash stash;
    int64_t state_bytes;
    hr_scope scope; /* holds the index */
} hr_join_table;

/* A table that belongs to the query, for the rows of `pipeline`. The caller pulls them into its stash. */
HR_MUST_CHECK hr_status hr_join_table_open(hr_pipeline *pipeline, hr_values payload, hr_values keys,
                                           const hr_join_needs *needs, hr_join_table **out, hr_error *err);

/* Once the stash has every row. In a dry query the caller guesses `unique` afterwards. */
HR_MUST_CHECK hr_status hr_join_table_index(hr_query *query, hr_join_table *table, hr_error *err);

/* The columns that such a table holds for a row. */
hr_values hr_join_row(hr_graph *graph, const hr_join_table *table, hr_values payload, hr_values keys);

/* The most that a table of the rows so far would take, and whether they can be one table within `budget`. */
int64_t hr_join_footprint(const hr_stash *stash, size_t key_count);
bool hr_join_fits(const hr_stash *stash, size_t key_count, int64_t budget);

/* What the options and the free memory let a join's table take. */
int64_t hr_join_budget(const hr_query *query, size_t key_count);

/* Frees its memory before the query ends. It may be repeated. */
void hr_join_table_close(void *table);

/* A row's code, which is null if the row can match nothing; and a key as the table holds it for comparing. */
hr_value *hr_join_code(hr_graph *graph, const hr_join_table *table, hr_value *const *keys);
hr_value *hr_join_comparable(hr_graph *graph, hr_value *key);
