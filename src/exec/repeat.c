/* Repeating rows, in chunks of the usual size however many copies there are. A chunk holds only each copy's row and
 * number, and the other columns are loaded through the first where they are used. */
#include "base/numbers.h"
#include "exec/lower.h"
#include "kernels/window/window_abi.h"
#include "primitives/primitives.h"

#include <string.h>

enum { ROW, COPY, COLUMNS, ROOM_FOR_A_COPY = 32 };

typedef struct {
    hr_source source;
    const hr_run *run;
    hr_source *input; /* the kept columns, then each row's copies */
    hr_chunk *chunk;
    hr_column *kept; /* of that chunk, at addresses that values can refer to */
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
    const hr_chunk *chunk = self->chunk;
    size_t kept = chunk->column_count - 1;
    memcpy(self->kept, chunk->columns, kept * sizeof *self->kept);
    hr_scope work = hr_inner_scope_open(scope);
    u64 *sums = hr_scope_alloc(&work, (chunk->rows + 1) * (int64_t)sizeof(u64), &self->sums);
    hr_prefix_sum(&work, hr_scope_pin_column(&work, &chunk->columns[kept]).values, chunk->rows, sums);
    if (work.status == HR_OK) hr_scope_download(&work, &self->copies, sums + chunk->rows, sizeof(u64));
    hr_inner_scope_close(scope, &work);
}

static hr_chunk *give_copies(hr_scope *scope, repeater *self) {
    int64_t count = hr_clamp(scope->run->chunk_bytes / ROOM_FOR_A_COPY, 1, self->copies - self->copies_given);
    hr_chunk *chunk = hr_chunk_new(COLUMNS, hr_min(count, HR_MAX_CHUNK_ROWS));
    if (!hr_scope_note(scope, chunk ? HR_OK : hr_no_memory(scope->err)) || !chunk) return NULL;
    hr_repeat_args args = {
        .sums = hr_scope_pin(scope, self->sums),
        .parents = hr_scope_new_column(scope, HR_TYPE(HR_UINT32), chunk->rows, false, &chunk->columns[ROW]).values,
        .copies = hr_scope_new_column(scope, HR_TYPE(HR_INT64), chunk->rows, false, &chunk->columns[COPY]).values,
        .first = self->copies_given,
        .count = chunk->rows,
        .rows = (u32)self->chunk->rows};
    HR_LAUNCH(scope, hr_repeat_rows, chunk->rows, args);
    self->copies_given += chunk->rows;
    if (scope->status == HR_OK) return chunk;
    hr_chunk_free(chunk);
    return NULL;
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
    static const hr_type types[] = {[ROW] = {HR_UINT32}, [COPY] = {HR_INT64}};
    static const hr_column_facts facts[] = {[ROW] = {.row_bytes = sizeof(u32)}, [COPY] = {.row_bytes = sizeof(i64)}};
    size_t own_count = plan->column_count - 1;
    hr_graph *graph = &query->graph;
    repeater *self = HR_GRAPH_NEW(graph, repeater, 1);
    hr_column *kept = HR_GRAPH_NEW(graph, hr_column, own_count);
    hr_value **columns = HR_GRAPH_NEW(graph, hr_value *, plan->column_count);
    if (!self || !kept || !columns) return hr_no_memory(err);

    hr_pipeline *input;
    HR_CHECK(hr_lower_input(query, plan, demand, 0, &input, err));
    hr_values values = hr_pipeline_pick(input, demand->needed, own_count);
    hr_binder binder = hr_pipeline_binder(input);
    HR_GRAPH_PUSH(graph, values, hr_bind(&binder, plan->copies, NULL));
    HR_DESCRIBE(input, "repeat each row");
    *self = (repeater){.run = query->run, .kept = kept};
    HR_CHECK(hr_materialize(input, values, HR_AS_STORED, &self->input, err));
    self->source = (hr_source){.next = next_chunk, .close = close_source, .rows = self->input->rows, .facts = facts};
    HR_CHECK(hr_pipeline_open(query, &self->source, types, NULL, COLUMNS, out, err));
    for (size_t i = 0, slot = 0; i < own_count; i++) {
        if (!hr_is_needed(demand, i)) continue;
        columns[i] = hr_value_load(graph, &kept[slot], plan->types[i], &self->input->facts[slot], (*out)->columns[ROW]);
        slot++;
    }
    columns[own_count] = (*out)->columns[COPY];
    (*out)->columns = columns;
    hr_pipeline_follow(*out, input, "the repeated rows");
    return HR_OK;
}
