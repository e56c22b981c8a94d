#include "exec/partition/stash.h"

#include "base/numbers.h"
#include "exec/lower.h"
#include "primitives/primitives.h"

#include <string.h>

hr_status hr_stash_open(hr_stash *stash, hr_pipeline *pipeline, hr_values values, hr_error *err) {
    hr_type *types = HR_GRAPH_NEW(&pipeline->query->graph, hr_type, values.count);
    *stash = (hr_stash){types, .column_count = values.count};
    HR_CHECK(hr_query_status(pipeline->query, err));
    for (size_t i = 0; i < values.count; i++) types[i] = values.items[i]->type;
    HR_CHECK(hr_materialize(pipeline, values, HR_COMPACT, &stash->rest, err));
    stash->facts = stash->rest->facts;
    return HR_OK;
}

static void close_rest(hr_stash *stash) {
    hr_source *rest = stash->rest;
    stash->rest = NULL;
    hr_source_close(rest);
}

void hr_stash_close(void *stash) {
    close_rest(stash);
    hr_chunk_list_free(&((hr_stash *)stash)->chunks);
    ((hr_stash *)stash)->bytes = 0;
}

hr_status hr_stash_add(hr_stash *stash, hr_chunk *chunk, hr_error *err) {
    stash->bytes += hr_chunk_bytes(chunk);
    return hr_chunk_list_add(&stash->chunks, chunk, err);
}

hr_status hr_stash_pull(hr_stash *stash, hr_error *err) {
    hr_chunk *chunk;
    HR_CHECK(stash->rest->next(stash->rest, &chunk, err));
    if (chunk) return hr_stash_add(stash, chunk, err);
    close_rest(stash);
    return HR_OK;
}

int64_t hr_stash_rows(const hr_stash *stash) {
    return stash->rest ? hr_max(stash->rest->rows, 2 * stash->chunks.rows) : stash->chunks.rows;
}

hr_status hr_stash_take(hr_stash *stash, const hr_run *run, size_t *next, hr_chunk **out, hr_error *err) {
    *out = NULL;
    if (*next == stash->chunks.count) return stash->rest ? stash->rest->next(stash->rest, out, err) : HR_OK;
    hr_chunk **first = stash->chunks.chunks + *next;
    size_t count = 1;
    for (int64_t bytes = hr_chunk_bytes(*first), rows = (*first)->rows; *next + count < stash->chunks.count; count++) {
        bytes += hr_chunk_bytes(first[count]);
        rows += first[count]->rows;
        if (hr_max(bytes, rows) > run->chunk_bytes) break;
    }
    hr_scope scope = hr_scope_open(run, err);
    *out = hr_chunk_concat(&scope, first, count);
    memset((void *)first, 0, count * sizeof(hr_chunk *));
    *next += count;
    return hr_scope_close(&scope);
}

typedef struct {
    hr_source source;
    const hr_run *run;
    hr_stash *stash;
    size_t next;
} taker;

static hr_status take_next(hr_source *source, hr_chunk **out, hr_error *err) {
    taker *reader = (taker *)source;
    return hr_stash_take(reader->stash, reader->run, &reader->next, out, err);
}

static void close_taker(hr_source *source) {
    hr_stash_close(((taker *)source)->stash);
}

static hr_source *open_to_take(hr_query *query, const void *data) {
    hr_stash *stash = *(hr_stash *const *)data;
    taker *reader = HR_GRAPH_NEW(&query->graph, taker, 1);
    if (!reader) return NULL;
    *reader = (taker){{.next = take_next, .close = close_taker, .rows = hr_stash_rows(stash), .facts = stash->facts},
                      query->run,
                      stash};
    return &reader->source;
}

static hr_source *open_to_read(hr_query *query, const void *data) {
    const hr_stash *stash = data;
    return hr_chunk_list_source(query, &stash->chunks, stash->facts, (hr_cleanup){0});
}

static const hr_plan *leaf(hr_builder *builder, const hr_stash *stash, const struct hr_source_kind *kind,
                           const void *data) {
    return hr_plan_of_source(builder, (hr_plan_source){kind, data, "read a table"}, stash->types, stash->column_count);
}

const hr_plan *hr_plan_take_stash(hr_builder *builder, hr_stash *stash) {
    static const struct hr_source_kind kind = {open_to_take};
    return leaf(builder, stash, &kind, hr_builder_copy(builder, (const void *)&stash, 1, sizeof(hr_stash *)));
}

const hr_plan *hr_plan_read_stash(hr_builder *builder, const hr_stash *stash) {
    static const struct hr_source_kind kind = {open_to_read};
    return leaf(builder, stash, &kind, stash);
}
