/* A row for each item of a packed list. The items are views into their lists' heap, so they are not copied. */
#include "base/numbers.h"
#include "exec/lower.h"
#include "exec/primitives/primitives.h"
#include "kernels/operators/nested_abi.h"

/* The input's chunks hold the kept columns, and then the lists. */
typedef struct {
    hr_source source;
    const hr_run *run;
    const hr_explosion *spec;
    hr_source *input;
    size_t kept;

    hr_chunk *chunk;
    hr_buffer *sums, **starts;
    int64_t next_item, items, window;
} exploder;

static hr_explode_args args_for(const exploder *self, hr_scope *scope, size_t list) {
    hr_type type = self->spec->item_types[list];
    return (hr_explode_args){.lists = hr_scope_pin_column(scope, &self->chunk->columns[self->kept + list]),
                             .rows = self->chunk->rows,
                             .width = hr_type_is_text(type) ? 0 : (u32)hr_type_width(type),
                             .sums = hr_scope_pin(scope, self->sums),
                             .starts = hr_scope_pin(scope, self->starts[list])};
}

static void drop_chunk(exploder *self) {
    hr_chunk_free(self->chunk);
    hr_buffer_release(self->sums);
    self->chunk = NULL;
    self->sums = NULL;
    for (size_t i = 0; i < self->spec->count; i++) {
        hr_buffer_release(self->starts[i]);
        self->starts[i] = NULL;
    }
}

static hr_status find_items(exploder *self, hr_error *err) {
    hr_scope scope = hr_scope_open(self->run, err);
    hr_explode_args args = args_for(self, &scope, 0);
    args.counts = hr_scope_scratch(&scope, args.rows * (int64_t)sizeof(u32));
    u64 *sums = hr_scope_alloc(&scope, (args.rows + 1) * (int64_t)sizeof(u64), &self->sums);
    HR_LAUNCH(&scope, hr_explode_count, args.rows, args);
    hr_prefix_sum(&scope, args.counts, args.rows, sums);
    self->next_item = self->items = 0;
    if (sums) hr_scope_download(&scope, &self->items, sums + args.rows, sizeof self->items);
    for (size_t i = 0; i < self->spec->count; i++) {
        if (!hr_type_is_text(self->spec->item_types[i])) continue;
        args = args_for(self, &scope, i);
        args.starts = hr_scope_alloc(&scope, self->items * (int64_t)sizeof(u32), &self->starts[i]);
        HR_LAUNCH(&scope, hr_explode_locate, args.rows, args);
    }
    return hr_scope_close(&scope);
}

static hr_status write_window(exploder *self, hr_chunk **out, hr_error *err) {
    hr_scope scope = hr_scope_open(self->run, err);
    int64_t count = hr_min(self->window, self->items - self->next_item);
    hr_explode_args args = args_for(self, &scope, 0);
    u32 *parents = args.parents = hr_scope_scratch(&scope, count * (int64_t)sizeof(u32));
    args.first = self->next_item;
    args.count = count;
    HR_LAUNCH(&scope, hr_explode_parents, count, args);

    self->chunk->column_count = self->kept;
    hr_chunk *kept = hr_chunk_gather_within(&scope, self->chunk, parents, count, 2 * self->run->chunk_bytes);
    self->chunk->column_count += self->spec->count;
    hr_chunk *result = kept ? hr_chunk_new(self->chunk->column_count, kept->rows) : NULL;
    if (kept && !result) hr_scope_note(&scope, hr_no_memory(err));
    for (size_t i = 0; result && i < self->kept; i++) result->columns[i] = hr_column_share(&kept->columns[i]);
    for (size_t i = 0; result && i < self->spec->count; i++) {
        hr_column *column = &result->columns[self->kept + i];
        args = args_for(self, &scope, i);
        args.first = self->next_item;
        args.count = result->rows;
        args.parents = parents;
        args.items = hr_scope_new_column(&scope, HR_TYPE(HR_BINARY), result->rows, false, column).values;
        column->heap = self->chunk->columns[self->kept + i].heap;
        hr_buffer_retain(column->heap.buffer);
        HR_LAUNCH(&scope, hr_explode_items, args.count, args);
    }
    hr_chunk_free(kept);
    if (result && scope.status == HR_OK) {
        self->next_item += result->rows;
        *out = result;
    } else {
        hr_chunk_free(result);
    }
    return hr_scope_close(&scope);
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    exploder *self = (exploder *)source;
    *out = NULL;
    while (self->next_item == self->items) {
        drop_chunk(self);
        HR_CHECK(self->input->next(self->input, &self->chunk, err));
        if (!self->chunk) return HR_OK;
        HR_CHECK(find_items(self, err));
    }
    return write_window(self, out, err);
}

static void close_source(hr_source *source) {
    exploder *self = (exploder *)source;
    drop_chunk(self);
    hr_source_close(self->input);
}

hr_status hr_lower_explode(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                           hr_error *err) {
    const hr_explosion *spec = &plan->explosion;
    hr_graph *graph = &query->graph;
    size_t width = plan->inputs[0]->column_count;
    exploder *self = HR_GRAPH_NEW(graph, exploder, 1);
    hr_buffer **starts = HR_GRAPH_NEW(graph, hr_buffer *, spec->count);
    bool *present = HR_GRAPH_NEW(graph, bool, plan->column_count);
    hr_column_facts *facts = HR_GRAPH_NEW(graph, hr_column_facts, plan->column_count);
    if (!self || !starts || !present || !facts) return hr_no_memory(err);
    for (size_t i = 0; i < plan->column_count; i++) present[i] = i >= width || hr_is_needed(demand, i);

    hr_pipeline *input;
    HR_CHECK(hr_lower_input(query, plan, demand, 0, &input, err));
    hr_values values = hr_pipeline_pick(input, present, width);
    *self = (exploder){.run = query->run, .spec = spec, .kept = values.count, .starts = starts};
    hr_binder binder = hr_pipeline_binder(input);
    for (size_t i = 0; i < spec->count; i++) HR_GRAPH_PUSH(graph, values, hr_bind(&binder, spec->lists[i], NULL));
    HR_DESCRIBE(input, "explode %zu lists", spec->count);
    HR_CHECK(hr_materialize(input, values, HR_COMPACT, &self->input, err));

    double row_bytes = sizeof(u32);
    for (size_t i = 0; i < values.count; i++) {
        facts[i] = i < self->kept ? self->input->facts[i] : (hr_column_facts){.row_bytes = sizeof(hr_view)};
        row_bytes += facts[i].row_bytes;
    }
    self->window = hr_clamp((int64_t)((double)query->run->chunk_bytes / row_bytes), 1, HR_MAX_CHUNK_ROWS);
    self->source = (hr_source){.next = next_chunk, .close = close_source, .rows = self->input->rows, .facts = facts};
    HR_CHECK(hr_pipeline_open(query, &self->source, plan->types, present, plan->column_count, out, err));
    HR_DESCRIBE(*out, "read the items of pipeline %d", input->number);
    return HR_OK;
}
