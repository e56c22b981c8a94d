/* Repeating rows, in chunks of the usual size however many copies there are. */
#include "base/numbers.h"
#include "exec/lower.h"
#include "exec/primitives/primitives.h"
#include "kernels/window/window_abi.h"

#include <string.h>

enum { COPY_ROW_BYTES = 12 };

typedef struct {
    hr_source source;
    const hr_run *run;
    hr_source *input; /* the kept columns, then each row's copies */
    hr_chunk *chunk;  /* without the copies */
    hr_buffer *sums;
    int64_t copies, copies_given;
} repeater;

static void drop_chunk(repeater *self) {
    hr_chunk_free(self->chunk);
    hr_buffer_release(self->sums);
    self->chunk = NULL;
    self->sums = NULL;
    self->copies = self->copies_given = 0;
}

static void count_copies(hr_scope *scope, repeater *self) {
    hr_chunk *chunk = self->chunk;
    hr_scope work = hr_inner_scope_open(scope);
    hr_column *counts = &chunk->columns[--chunk->column_count];
    u64 *sums = hr_scope_alloc(&work, (chunk->rows + 1) * (int64_t)sizeof(u64), &self->sums);
    hr_prefix_sum(&work, hr_scope_pin_column(&work, counts).values, chunk->rows, sums);
    if (work.status == HR_OK) hr_scope_download(&work, &self->copies, sums + chunk->rows, sizeof(u64));
    hr_inner_scope_close(scope, &work);
    hr_column_release(counts);
}

static hr_chunk *give_copies(hr_scope *scope, repeater *self) {
    int64_t target = scope->run->chunk_bytes,
            row_bytes = COPY_ROW_BYTES + hr_chunk_bytes(self->chunk) / self->chunk->rows;
    int64_t count = hr_clamp(target / row_bytes, 1, self->copies - self->copies_given);
    hr_column copies;
    hr_repeat_args args = {.sums = hr_scope_pin(scope, self->sums),
                           .parents = hr_scope_scratch(scope, count * (int64_t)sizeof(u32)),
                           .copies = hr_scope_new_column(scope, HR_TYPE(HR_INT64), count, false, &copies).values,
                           .first = self->copies_given,
                           .count = count,
                           .rows = (u32)self->chunk->rows};
    HR_LAUNCH(scope, hr_repeat_rows, count, args);
    hr_chunk *rows = hr_chunk_gather_within(scope, self->chunk, args.parents, count, 2 * target);
    hr_chunk *wider = rows ? hr_chunk_new(rows->column_count + 1, rows->rows) : NULL;
    if (wider) {
        for (size_t i = 0; i < rows->column_count; i++) wider->columns[i] = hr_column_share(&rows->columns[i]);
        wider->columns[rows->column_count] = hr_column_share(&copies);
        self->copies_given += rows->rows;
    } else if (scope->status == HR_OK) {
        hr_scope_note(scope, hr_no_memory(scope->err));
    }
    hr_chunk_free(rows);
    hr_column_release(&copies);
    return wider;
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    repeater *self = (repeater *)source;
    hr_scope scope = hr_scope_open(self->run, err);
    while (self->copies_given == self->copies && scope.status == HR_OK) {
        drop_chunk(self);
        if (!hr_scope_note(&scope, self->input->next(self->input, &self->chunk, err)) || !self->chunk) break;
        count_copies(&scope, self);
    }
    *out = self->chunk && scope.status == HR_OK ? give_copies(&scope, self) : NULL;
    return hr_scope_close(&scope);
}

static void close_source(hr_source *source) {
    repeater *self = (repeater *)source;
    hr_source_close(self->input);
    drop_chunk(self);
}

hr_status hr_lower_repeat(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                          hr_error *err) {
    const hr_expr *times = plan->copies;
    size_t own_count = plan->column_count - 1;
    hr_graph *graph = &query->graph;
    repeater *self = HR_GRAPH_NEW(graph, repeater, 1);
    bool *present = HR_GRAPH_NEW(graph, bool, plan->column_count);
    hr_column_facts *facts = HR_GRAPH_NEW(graph, hr_column_facts, plan->column_count);
    if (!self || !present || !facts) return hr_no_memory(err);
    for (size_t i = 0; i < plan->column_count; i++) present[i] = i == own_count || hr_is_needed(demand, i);

    hr_pipeline *input;
    HR_CHECK(hr_lower_input(query, plan, demand, 0, &input, err));
    hr_values values = hr_pipeline_pick(input, present, own_count);
    hr_binder binder = hr_pipeline_binder(input);
    hr_value *copies = hr_bind(&binder, times, NULL);
    HR_GRAPH_PUSH(graph, values, copies);
    HR_DESCRIBE(input, "repeat each row");
    HR_CHECK(hr_materialize(input, values, HR_COMPACT, &self->input, err));
    memcpy(facts, self->input->facts, values.count * sizeof *facts);
    facts[values.count - 1] = (hr_column_facts){.row_bytes = sizeof(i64)};
    self->source = (hr_source){.next = next_chunk, .close = close_source, .rows = self->input->rows, .facts = facts};
    self->run = query->run;
    HR_CHECK(hr_pipeline_open(query, &self->source, plan->types, present, plan->column_count, out, err));
    HR_DESCRIBE(*out, "read the repeated rows of pipeline %d", input->number);
    return HR_OK;
}
