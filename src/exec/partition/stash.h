/* Rows that wait their turn: those read so far, which the pool spills as it needs to, and the source of the rest. */
#pragma once

#include "exec/chunk_list.h"
#include "exec/pipeline.h"

typedef struct {
    const hr_type *types;
    const hr_column_facts *facts;
    size_t column_count;
    hr_chunk_list chunks; /* plain and compact */
    int64_t bytes;
    hr_source *rest; /* NULL once it has ended */
} hr_stash;

/* Ends `pipeline` with a sink for `values`, and reads none of it yet. Close the stash even if this fails. */
HR_MUST_CHECK hr_status hr_stash_open(hr_stash *stash, hr_pipeline *pipeline, hr_values values, hr_error *err);

/* It may be repeated. */
void hr_stash_close(void *stash);

static inline hr_stash hr_stash_like(const hr_stash *stash) {
    return (hr_stash){stash->types, stash->facts, stash->column_count};
}

/* Takes the chunk, even on failure. */
HR_MUST_CHECK hr_status hr_stash_add(hr_stash *stash, hr_chunk *chunk, hr_error *err);

/* Reads one more chunk of the rest, or finds that it has ended. */
HR_MUST_CHECK hr_status hr_stash_pull(hr_stash *stash, hr_error *err);

/* An estimate, until the rest has ended. */
int64_t hr_stash_rows(const hr_stash *stash);

/* Gives the rows in order, joining small chunks, and gives them up as it goes. `next` counts the chunks taken, from
 * zero. NULL at the end. */
HR_MUST_CHECK hr_status hr_stash_take(hr_stash *stash, const hr_run *run, size_t *next, hr_chunk **out, hr_error *err);

/* A plan's leaf that takes the rows; or, for a stash whose rest has ended, one that leaves them to be read again. */
const hr_plan *hr_plan_take_stash(hr_builder *builder, hr_stash *stash);
const hr_plan *hr_plan_read_stash(hr_builder *builder, const hr_stash *stash);
