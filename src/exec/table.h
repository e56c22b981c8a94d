/* A query's result. */
#pragma once

#include "exec/chunk_list.h"
#include "exec/context.h"

struct hr_table {
    _Atomic size_t references; /* the caller's, and one for each builder that reads it */
    hr_context *context;
    hr_run run; /* the context's, with these counters */
    hr_counters counters;
    hr_watch watch; /* as the query left it, for a download to report the same progress */
    hr_writer operators;
    hr_chunk_list chunks;
    size_t column_count;
    hr_type *types;
    hr_column_facts *facts;
};

/* An empty table with the columns of `plan`. */
HR_MUST_CHECK hr_status hr_table_new(hr_context *context, const hr_plan *plan, hr_table **out, hr_error *err);

/* The source for a node of kind HR_PLAN_TABLE. */
HR_MUST_CHECK hr_status hr_table_open(hr_query *query, const hr_table *table, hr_source **out, hr_error *err);

/* NULL when memory runs out. */
hr_source *hr_foreign_table_source(hr_query *query, const hr_table *table);
