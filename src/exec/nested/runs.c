/* Makes a text or a list of the values of neighbouring rows that have equal keys. The last run so far may go on, so its
 * rows are held back and read again. */
#include "base/numbers.h"
#include "exec/emit.h"
#include "exec/lower.h"
#include "exec/sort/pile.h"
#include "kernels/operators/runs_of_keys_abi.h"
#include "primitives/primitives.h"

typedef struct {
    hr_source source;
    const hr_run *run;
    hr_source *input;
    const hr_type *types;
    size_t key_count;
    hr_pile held;
    bool has_ended;

    hr_generated find_starts;
    hr_column *keys; /* of the current chunk, for that kernel */
    hr_output flags;
} joiner;

static void join_column(hr_scope *outer, const hr_column *parts, hr_runs_args args, hr_column *joined) {
    hr_scope scope = hr_inner_scope_open(outer);
    args.joined = hr_scope_new_column(&scope, parts->type, args.runs, false, joined).values;
    hr_laid_text laid = hr_lay_end_to_end(&scope, parts, args.rows, &joined->heap.buffer);
    args.heap = laid.bytes;
    args.sums = laid.bytes_before;
    HR_LAUNCH(&scope, hr_runs_view, args.runs, args);
    hr_inner_scope_close(outer, &scope);
}

static void list_column(hr_scope *scope, const hr_column *items, hr_runs_args args, hr_type type, hr_column *lists) {
    args.lists = hr_scope_new_column(scope, type, args.runs, false, lists).values;
    HR_LAUNCH(scope, hr_runs_as_lists, args.runs, args);
    if (!(lists->children = hr_chunk_new(1, args.rows)))
        hr_scope_note(scope, hr_no_memory(scope->err));
    else
        lists->children->columns[0] = hr_column_share(items);
}

static hr_runs_args find_runs(joiner *self, hr_scope *scope, const hr_chunk *chunk) {
    for (size_t i = 0; i < self->key_count; i++) self->keys[i] = chunk->columns[i];
    hr_scope finding = hr_inner_scope_open(scope);
    self->flags.values = hr_scope_scratch(&finding, chunk->rows);
    hr_generated_launch(&finding, &self->find_starts, (hr_row_set){.count = chunk->rows}, NULL);
    hr_runs_args args = {.rows = chunk->rows};
    if (hr_scope_note(scope, finding.status))
        args.runs = hr_select_rows(scope, self->flags.values, chunk->rows, &args.starts);
    hr_inner_scope_close(scope, &finding);
    return args;
}

static void hold_last_run(joiner *self, hr_scope *scope, const hr_chunk *chunk, hr_runs_args *args) {
    u32 start = (u32)--args->runs;
    if (args->starts && !hr_scope_download(scope, &start, args->starts + args->runs, sizeof start)) return;
    hr_chunk *last = hr_chunk_slice(chunk, start, chunk->rows - start);
    if (!last) hr_scope_note(scope, hr_no_memory(scope->err));
    hr_pile_add(scope, &self->held, last);
    args->rows = start;
}

/* A row for each run of `chunk` that has ended. NULL for none. */
static hr_chunk *join_runs(joiner *self, hr_scope *scope, hr_chunk *chunk) {
    hr_runs_args args = find_runs(self, scope, chunk);
    if (scope->status == HR_OK && !self->has_ended) hold_last_run(self, scope, chunk, &args);
    if (scope->status != HR_OK || args.runs == 0) return NULL;

    size_t width = chunk->column_count;
    chunk->column_count = self->key_count;
    hr_chunk *keys = hr_chunk_gather(scope, chunk, args.starts, args.runs);
    chunk->column_count = width;
    hr_chunk *result = keys ? hr_chunk_new(width, args.runs) : NULL;
    if (keys && !result) hr_scope_note(scope, hr_no_memory(scope->err));
    for (size_t i = 0; result && i < width; i++) {
        if (i < self->key_count)
            result->columns[i] = hr_column_share(&keys->columns[i]);
        else if (hr_type_is_text(self->types[i]))
            join_column(scope, &chunk->columns[i], args, &result->columns[i]);
        else
            list_column(scope, &chunk->columns[i], args, self->types[i], &result->columns[i]);
    }
    hr_chunk_free(keys);
    return result;
}

/* At least as many new rows as are held, so that a long run is copied only a few times. */
static void read_more(joiner *self, hr_scope *scope) {
    int64_t rows = 2 * self->held.list.rows;
    while (scope->status == HR_OK && !self->has_ended &&
           (self->held.list.rows <= rows || self->held.bytes < self->run->chunk_bytes / 2)) {
        hr_chunk *chunk = NULL;
        self->has_ended = hr_scope_note(scope, self->input->next(self->input, &chunk, scope->err)) && !chunk;
        if (chunk) hr_pile_add(scope, &self->held, chunk);
    }
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    joiner *self = (joiner *)source;
    for (*out = NULL; !*out && !self->has_ended;) {
        hr_scope scope = hr_scope_open(self->run, err);
        read_more(self, &scope);
        hr_chunk *rows = self->held.list.count ? hr_pile_take(&scope, &self->held) : NULL;
        hr_chunk *runs = rows ? join_runs(self, &scope, rows) : NULL;
        hr_chunk_free(rows);
        if (scope.status == HR_OK)
            *out = runs;
        else
            hr_chunk_free(runs);
        HR_CHECK(hr_scope_close(&scope));
    }
    return HR_OK;
}

static void close_source(hr_source *source) {
    joiner *self = (joiner *)source;
    hr_pile_free(&self->held);
    hr_source_close(self->input);
}

static hr_status compile_find_starts(joiner *self, hr_pipeline *input, const hr_type *types, hr_error *err) {
    hr_graph *graph = &input->query->graph;
    hr_value *before = HR_VALUE(graph, HR_TYPE(HR_UINT32), {HR_OP("previous_row")});
    hr_value *starts = HR_VALUE(graph, HR_TYPE(HR_BOOLEAN), {HR_OP("compare_signed", HR_IS_EQUAL)},
                                HR_ARGS(before, hr_value_row(graph)));
    for (size_t i = 0; i < self->key_count; i++) {
        hr_function step = {HR_OP("starts_run", hr_shape_of(types[i])), .nulls = HR_NULL_NEVER};
        hr_value *key = hr_value_load(graph, &self->keys[i], types[i], &self->input->facts[i], NULL);
        hr_value *earlier = hr_value_load(graph, &self->keys[i], types[i], &self->input->facts[i], before);
        starts = hr_value_new(graph, &(hr_recipe){HR_TYPE(HR_BOOLEAN), step, HR_ARGS(starts, key, earlier)});
    }
    hr_draft draft = {graph};
    hr_draft_store(&draft, starts, &self->flags);
    return hr_draft_finish(&draft, input->query->run, "runs_find", &self->find_starts, err);
}

hr_status hr_lower_join_runs(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                             hr_error *err) {
    size_t key_count = plan->run_keys, width = plan->column_count;
    joiner *self = HR_GRAPH_NEW(&query->graph, joiner, 1);
    hr_column *keys = HR_GRAPH_NEW(&query->graph, hr_column, key_count);
    hr_column_facts *facts = HR_GRAPH_NEW(&query->graph, hr_column_facts, width);
    if (!self || !keys || !facts) return hr_no_memory(err);
    *self = (joiner){.run = query->run, .types = plan->types, .key_count = key_count, .keys = keys};
    hr_pipeline *input;
    HR_CHECK(hr_lower_input(query, plan, demand, 0, &input, err));
    HR_DESCRIBE(input, "join %zu columns over the runs of %zu keys", width - key_count, key_count);
    HR_CHECK(hr_materialize(input, hr_pipeline_pick(input, NULL, width), HR_COMPACT, &self->input, err));
    HR_CHECK(compile_find_starts(self, input, plan->types, err));
    for (size_t i = 0; i < width; i++) {
        facts[i] = self->input->facts[i];
        if (i >= key_count)
            facts[i] = (hr_column_facts){.row_bytes = hr_type_width(plan->types[i]) + facts[i].row_bytes};
    }
    self->source = (hr_source){.next = next_chunk, .close = close_source, .rows = self->input->rows, .facts = facts};
    HR_CHECK(hr_pipeline_open(query, &self->source, plan->types, NULL, width, out, err));
    hr_pipeline_follow(*out, input, "the runs");
    return HR_OK;
}
