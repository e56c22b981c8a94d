/* One kernel flags the rows that pass, and a second computes the columns for just those. So the output is allocated at
 * its exact size, the second kernel has no idle lanes, and wide columns are fetched last. */
#include "exec/materialize.h"

#include "base/numbers.h"
#include "exec/primitives/primitives.h"
#include "kernels/operators/pipeline_abi.h"

/* Compile time grows faster than a kernel's length, and a kernel pins all that it writes. */
enum { COLUMNS_PER_KERNEL = 24, WINDOW_CHUNKS = 2 };

typedef struct {
    hr_generated kernel;
    size_t count, columns[COLUMNS_PER_KERNEL];
    hr_output outputs[COLUMNS_PER_KERNEL];
} emitter;

typedef struct {
    hr_source source;
    hr_pipeline *pipeline;
    hr_values values;
    bool *passes_through;
    bool filters;
    hr_generated select;
    u8 *flags;
    HR_LIST(emitter *) emitters;
    int64_t window_rows; /* a probe can make rows far wider than the source's */

    hr_scope selection;  /* holds `selected.rows` */
    hr_row_set selected; /* the current chunk's rows that are still to be written */
} materializer;

static hr_status select_rows(materializer *sink, int64_t rows, hr_error *err) {
    hr_scope *scope = &sink->selection;
    *scope = hr_scope_open(sink->pipeline->query->run, err);
    sink->selected = (hr_row_set){.count = rows};
    if (!sink->filters) return HR_OK;
    hr_scope launch = hr_scope_open(scope->run, err);
    sink->flags = hr_scope_scratch(&launch, rows);
    hr_generated_launch(&launch, &sink->select, sink->selected, NULL);
    if (hr_scope_note(scope, launch.status))
        sink->selected.count = hr_select_rows(scope, sink->flags, rows, &sink->selected.rows);
    hr_scope_close(&launch);
    return scope->status;
}

static hr_status emit(const materializer *sink, emitter *part, hr_row_set rows, hr_chunk *chunk, hr_error *err) {
    hr_scope scope = hr_scope_open(sink->pipeline->query->run, err);
    for (size_t i = 0; i < part->count; i++) {
        const hr_value *value = sink->values.items[part->columns[i]];
        hr_column_writer writer = hr_scope_new_column(&scope, value->type, rows.count, value->facts.nullable,
                                                      &chunk->columns[part->columns[i]]);
        part->outputs[i] = (hr_output){writer.values, writer.valid};
    }
    u64 long_bytes[COLUMNS_PER_KERNEL] = {0};
    hr_generated_launch(&scope, &part->kernel, rows, long_bytes);
    for (size_t i = 0, text = 0; i < part->count && scope.status == HR_OK; i++) {
        hr_column *column = &chunk->columns[part->columns[i]];
        int64_t bytes = hr_type_is_text(column->type) ? (int64_t)long_bytes[text++] : 0;
        if (bytes) hr_adopt_text(&scope, column, part->outputs[i].values, rows.count, bytes);
    }
    return hr_scope_close(&scope);
}

static hr_status write_window(materializer *sink, hr_row_set rows, hr_chunk **out, hr_error *err) {
    hr_status status = HR_OK;
    hr_pipeline *pipeline = sink->pipeline;
    hr_chunk *chunk = hr_chunk_new(sink->values.count, rows.count);
    hr_chunk *window = sink->filters ? NULL : hr_chunk_slice(pipeline->chunk, rows.first, rows.count);
    if (!chunk || (!sink->filters && !window)) HR_TRY(hr_no_memory(err));
    for (size_t i = 0; window && i < sink->values.count; i++)
        if (sink->passes_through[i])
            chunk->columns[i] = hr_column_share(&window->columns[sink->values.items[i]->column - pipeline->inputs]);
    for (size_t i = 0; i < sink->emitters.count; i++) HR_TRY(emit(sink, sink->emitters.items[i], rows, chunk, err));
    *out = chunk;
    chunk = NULL;
done:
    hr_chunk_free(window);
    hr_chunk_free(chunk);
    return status;
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    materializer *sink = (materializer *)source;
    *out = NULL;
    while (sink->selected.count == 0) {
        int64_t rows;
        hr_scope_close(&sink->selection);
        HR_CHECK(hr_pipeline_advance(sink->pipeline, &rows, err));
        if (rows == 0) {
            hr_pipeline_close(sink->pipeline);
            return HR_OK;
        }
        HR_CHECK(select_rows(sink, rows, err));
    }
    hr_row_set window = sink->selected;
    window.count = hr_divide_up(window.count, hr_divide_up(window.count, sink->window_rows));
    sink->selected.count -= window.count;
    sink->selected.first += window.count;
    if (window.rows) sink->selected.rows += window.count;
    hr_status status = write_window(sink, window, out, err);
    if (sink->selected.count == 0) hr_scope_close(&sink->selection);
    return status;
}

static void close_source(hr_source *source) {
    materializer *sink = (materializer *)source;
    hr_scope_close(&sink->selection);
    hr_pipeline_close(sink->pipeline);
}

static hr_status compile_select(materializer *sink, hr_error *err) {
    hr_graph *graph = &sink->pipeline->query->graph;
    hr_draft draft = hr_draft_new(graph);
    hr_draft_steps(&draft, &sink->pipeline->steps);
    hr_parameter *flags = hr_parameter_new(graph, HR_PARAMETER_BYTES, "u8 *", (const void *)&sink->flags, sizeof(u8 *));
    hr_line(&draft.after_row, "%s[item] = passed;", hr_draft_parameter(&draft, flags));
    return hr_pipeline_compile(sink->pipeline, &draft, "pipeline_select", &sink->select, err);
}

static void write_store(hr_draft *draft, hr_value *value, const hr_output *output) {
    hr_operand operand = hr_draft_value(draft, value);
    const char *to = hr_draft_parameter(draft, HR_PARAMETER(draft->graph, hr_output, output));
    if (value->facts.nullable) hr_line(&draft->body, "%s.valid[item] = %s;", to, operand.valid);
    if (!hr_type_is_text(value->type)) {
        const char *type = value->type.id == HR_BOOLEAN ? "u8" : hr_type_spelling(value->type);
        hr_line(&draft->body, "((%s *)%s.values)[item] = %s ? %s : 0;", type, to, operand.valid, operand.value);
        return;
    }
    size_t counter = hr_draft_counters(draft, 1);
    hr_line(&draft->before, "u64 long_bytes%zu = 0;", counter);
    hr_line(&draft->body, "((hr_view *)%s.values)[item] = hr_loose_view(%s ? %s : hr_str(0, 0), &long_bytes%zu);", to,
            operand.valid, operand.value, counter);
    hr_line(&draft->after, "hr_add_to_counter(args->head.counters + %zu, long_bytes%zu);", counter, counter);
}

static hr_status compile_emitter(materializer *sink, emitter *part, hr_error *err) {
    hr_draft draft = hr_draft_new(&sink->pipeline->query->graph);
    if (!sink->filters && part == sink->emitters.items[0]) hr_draft_steps(&draft, &sink->pipeline->steps);
    /* A store might alias a later load, so all loads come first and can be in flight together. */
    for (size_t i = 0; i < part->count; i++) hr_draft_value(&draft, sink->values.items[part->columns[i]]);
    for (size_t i = 0; i < part->count; i++)
        write_store(&draft, sink->values.items[part->columns[i]], &part->outputs[i]);
    return hr_pipeline_compile(sink->pipeline, &draft, "pipeline_emit", &part->kernel, err);
}

static emitter *add_emitter(materializer *sink) {
    hr_graph *graph = &sink->pipeline->query->graph;
    emitter *part = HR_GRAPH_NEW(graph, emitter, 1);
    if (part) HR_GRAPH_PUSH(graph, sink->emitters, part);
    return part;
}

static void share_out_columns(materializer *sink, hr_layout layout, hr_column_facts *facts) {
    emitter *part = !sink->filters && sink->pipeline->steps.count ? add_emitter(sink) : NULL;
    double row_bytes = 1;
    for (size_t i = 0; i < sink->values.count; i++) {
        const hr_value *value = sink->values.items[i];
        bool compact = !value->facts.encoded && !hr_type_is_text(value->type);
        facts[i] = value->facts;
        sink->passes_through[i] = !sink->filters && value->column && (compact || layout == HR_AS_STORED);
        if (sink->passes_through[i]) continue;
        facts[i].encoded = false;
        row_bytes += facts[i].row_bytes;
        if (!part || part->count == COLUMNS_PER_KERNEL) part = add_emitter(sink);
        if (part) part->columns[part->count++] = i;
    }
    sink->window_rows =
        hr_max(1, (int64_t)((double)(WINDOW_CHUNKS * sink->pipeline->query->run->chunk_bytes) / row_bytes));
}

hr_status hr_materialize(hr_pipeline *pipeline, hr_values values, hr_layout layout, hr_source **out, hr_error *err) {
    hr_graph *graph = &pipeline->query->graph;
    materializer *sink = HR_GRAPH_NEW(graph, materializer, 1);
    hr_column_facts *facts = HR_GRAPH_NEW(graph, hr_column_facts, values.count);
    bool *passes_through = HR_GRAPH_NEW(graph, bool, values.count);
    if (graph->failed) return hr_no_memory(err);
    *sink = (materializer){{.next = next_chunk, .close = close_source, .rows = (int64_t)pipeline->rows, .facts = facts},
                           pipeline,
                           values,
                           passes_through,
                           hr_pipeline_has_filter(pipeline)};
    share_out_columns(sink, layout, facts);
    hr_pipeline_seal(pipeline);
    if (sink->filters) HR_CHECK(compile_select(sink, err));
    for (size_t i = 0; i < sink->emitters.count; i++) HR_CHECK(compile_emitter(sink, sink->emitters.items[i], err));
    *out = &sink->source;
    return hr_query_status(pipeline->query, err);
}

hr_status hr_pipeline_cut(hr_pipeline **pipeline, hr_value **const *slots, size_t count, hr_error *err) {
    hr_pipeline *ended = *pipeline;
    hr_graph *graph = &ended->query->graph;
    hr_type *types = HR_GRAPH_NEW(graph, hr_type, count);
    bool *present = HR_GRAPH_NEW(graph, bool, count);
    if (!types || !present) return hr_no_memory(err);
    hr_values values = {0};
    for (size_t i = 0; i < count; i++) {
        if (!*slots[i]) continue;
        present[i] = true;
        types[i] = (*slots[i])->type;
        HR_GRAPH_PUSH(graph, values, *slots[i]);
    }
    hr_source *source;
    HR_DESCRIBE(ended, "pass on %zu columns", values.count);
    HR_CHECK(hr_materialize(ended, values, HR_AS_STORED, &source, err));
    HR_CHECK(hr_pipeline_open(ended->query, source, types, present, count, pipeline, err));
    HR_DESCRIBE(*pipeline, "read pipeline %d", ended->number);
    for (size_t i = 0; i < count; i++) *slots[i] = (*pipeline)->columns[i];
    return HR_OK;
}
