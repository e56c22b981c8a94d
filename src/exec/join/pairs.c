#include "exec/join/pairs.h"

#include "base/numbers.h"
#include "primitives/primitives.h"

#include <string.h>

/* A pair takes half of this, and leaves room for the next pipeline's flags and lists of rows. */
enum { BYTES_PER_PAIR = 16 };

typedef struct {
    hr_source source;
    const hr_run *run;
    hr_pair_request request;
    hr_chunk *chunk; /* the input's current one */
    hr_column *columns;
    bool input_ended;

    hr_scope scope; /* holds what the remaining pairs are made from */
    hr_join_pair_args args;
    const u32 *leftover_rows;
    int64_t next_pair, pair_count;
} pair_source;

static void count_pairs(pair_source *pairs) {
    hr_scope *scope = &pairs->scope;
    const hr_join_table *table = pairs->request.table;
    int64_t rows = pairs->chunk->rows;
    pairs->args = (hr_join_pair_args){.starts = table->starts,
                                      .members = table->members,
                                      .matched = table->matched,
                                      .row_count = (u32)rows,
                                      .build_row_count = (u32)table->rows};
    if (table->key_count == 0) {
        pairs->pair_count = rows * table->rows;
        return;
    }
    hr_device_column matches = hr_scope_pin_column(scope, &pairs->chunk->columns[pairs->request.column_count]);
    pairs->args.matches = matches.values;
    pairs->args.valid = matches.valid;
    pairs->args.counts = table->starts ? hr_scope_scratch(scope, rows * (int64_t)sizeof(u32)) : NULL;
    HR_LAUNCH(scope, hr_join_count_pairs, rows, pairs->args);
    pairs->pair_count = table->needs.lists_matches ? rows : 0;
    if (!table->starts) return;
    u64 *sums = hr_scope_scratch(scope, (rows + 1) * (int64_t)sizeof(u64));
    hr_prefix_sum(scope, pairs->args.counts, rows, sums);
    if (sums) hr_scope_download(scope, &pairs->pair_count, sums + rows, sizeof pairs->pair_count);
    pairs->args.sums = sums;
}

static void find_leftovers(pair_source *pairs) {
    hr_scope *scope = &pairs->scope;
    const hr_join_table *table = pairs->request.table;
    if (pairs->request.leftovers == HR_NO_LEFTOVERS || table->rows == 0) return;
    hr_join_leftover_args args = {table->representatives, table->matched, hr_scope_scratch(scope, table->rows),
                                  (u32)table->rows, pairs->request.leftovers == HR_MATCHED_ROWS};
    HR_LAUNCH(scope, hr_join_flag_leftovers, table->rows, args);
    pairs->pair_count = hr_select_rows(scope, args.flags, table->rows, &pairs->leftover_rows);
}

static void drop_chunk(pair_source *pairs) {
    hr_scope_close(&pairs->scope);
    hr_chunk_free(pairs->chunk);
    pairs->chunk = NULL;
    memset(pairs->columns, 0, pairs->request.column_count * sizeof *pairs->columns);
    pairs->next_pair = pairs->pair_count = 0;
}

static hr_status advance(pair_source *pairs, hr_error *err) {
    drop_chunk(pairs);
    HR_CHECK(pairs->request.input->next(pairs->request.input, &pairs->chunk, err));
    pairs->scope = hr_scope_open(pairs->run, err);
    pairs->input_ended = !pairs->chunk;
    if (pairs->input_ended) {
        find_leftovers(pairs);
    } else {
        memcpy(pairs->columns, pairs->chunk->columns, pairs->request.column_count * sizeof *pairs->columns);
        count_pairs(pairs);
    }
    return pairs->scope.status;
}

static void write_pairs(hr_scope *scope, const pair_source *pairs, hr_chunk *chunk) {
    u32 *probe_rows = hr_scope_new_column(scope, HR_TYPE(HR_UINT32), chunk->rows, false, &chunk->columns[0]).values;
    u32 *build_rows = hr_scope_new_column(scope, HR_TYPE(HR_UINT32), chunk->rows, false, &chunk->columns[1]).values;
    if (pairs->input_ended) {
        hr_join_lone_args args = {pairs->leftover_rows, probe_rows, build_rows, (u32)pairs->next_pair,
                                  (u32)chunk->rows};
        HR_LAUNCH(scope, hr_join_write_lone_rows, chunk->rows, args);
        return;
    }
    hr_join_pair_args args = pairs->args;
    args.probe_rows = probe_rows;
    args.build_rows = build_rows;
    args.first_pair = (u64)pairs->next_pair;
    args.pair_count = (u32)chunk->rows;
    HR_LAUNCH(scope, hr_join_write_pairs, chunk->rows, args);
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    pair_source *pairs = (pair_source *)source;
    *out = NULL;
    while (pairs->next_pair == pairs->pair_count) {
        if (pairs->input_ended) return HR_OK;
        HR_CHECK(advance(pairs, err));
    }
    hr_chunk *chunk =
        hr_chunk_new(2, hr_min(pairs->pair_count - pairs->next_pair, pairs->run->chunk_bytes / BYTES_PER_PAIR));
    if (!chunk) return hr_no_memory(err);
    hr_scope scope = hr_scope_open(pairs->run, err);
    write_pairs(&scope, pairs, chunk);
    pairs->next_pair += chunk->rows;
    hr_status status = hr_scope_close(&scope);
    if (status == HR_OK)
        *out = chunk;
    else
        hr_chunk_free(chunk);
    return status;
}

static void close_source(hr_source *source) {
    pair_source *pairs = (pair_source *)source;
    drop_chunk(pairs);
    hr_source_close(pairs->request.input);
}

hr_source *hr_join_pairs(hr_query *query, const hr_pair_request *request, const hr_column **columns) {
    static const hr_column_facts row_ids[2] = {{.row_bytes = sizeof(u32)}, {.row_bytes = sizeof(u32)}};
    pair_source *pairs = HR_GRAPH_NEW(&query->graph, pair_source, 1);
    hr_column *current = HR_GRAPH_NEW(&query->graph, hr_column, request->column_count);
    if (!pairs || !current) return NULL;
    *pairs = (pair_source){
        {.next = next_chunk, .close = close_source, .facts = row_ids}, query->run, *request, .columns = current};
    *columns = current;
    return &pairs->source;
}
