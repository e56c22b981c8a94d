/* One kernel flags the rows that pass, and a second computes the columns for just those. So the output is allocated at
 * its exact size, the second kernel has no idle lanes, and wide columns are fetched last. */
#include "exec/materialize.h"

#include "base/numbers.h"
#include "exec/primitives/primitives.h"

typedef struct {
    hr_source source;
    hr_pipeline *pipeline;

    bool filters;
    hr_generated select;
    u8 *flags;
    hr_emitter emitter;

    hr_scope selection;  /* holds `selected.rows` */
    hr_row_set selected; /* the current chunk's rows that are still to be written */
} materializer;

/* One launch takes every row, unless the text that the filter computes does not fit. */
static hr_status flag_rows(materializer *sink, u8 *flags, int64_t rows, hr_error *err) {
    for (int64_t first = 0, most = rows; first < rows;) {
        hr_row_set window = {NULL, first, hr_min(most, rows - first)};
        hr_scope scope = hr_scope_open(sink->pipeline->query->run, err);
        sink->flags = flags + first;
        hr_generated_launch(&scope, &sink->select, window, NULL);
        if (hr_scope_close(&scope) == HR_OK) {
            first += window.count;
            continue;
        }
        if (scope.status != HR_NO_MEMORY || !sink->select.uses_scratch || window.count == 1) return scope.status;
        most = hr_max(window.count / HR_WINDOW_SHRINKAGE, 1);
        sink->select.scratch_bytes = 0;
    }
    return HR_OK;
}

static hr_status select_rows(materializer *sink, int64_t rows, hr_error *err) {
    hr_scope *scope = &sink->selection;
    *scope = hr_scope_open(sink->pipeline->query->run, err);
    sink->selected = (hr_row_set){.count = rows};
    if (!sink->filters) return HR_OK;
    hr_scope launch = hr_scope_open(scope->run, err);
    u8 *flags = hr_scope_scratch(&launch, rows);
    if (hr_scope_note(scope, launch.status) && hr_scope_note(scope, flag_rows(sink, flags, rows, err)))
        sink->selected.count = hr_select_rows(scope, flags, rows, &sink->selected.rows);
    hr_scope_close(&launch);
    return scope->status;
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
    hr_status status = hr_emit(&sink->emitter, &sink->selected, out, err);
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

hr_status hr_materialize(hr_pipeline *pipeline, hr_values values, hr_layout layout, hr_source **out, hr_error *err) {
    hr_graph *graph = &pipeline->query->graph;
    materializer *sink = HR_GRAPH_NEW(graph, materializer, 1);
    if (graph->failed) return hr_no_memory(err);
    *sink = (materializer){{.next = next_chunk, .close = close_source, .rows = (int64_t)pipeline->rows},
                           pipeline,
                           hr_pipeline_has_filter(pipeline)};
    hr_pipeline_seal(pipeline);
    if (sink->filters) HR_CHECK(compile_select(sink, err));
    HR_CHECK(hr_emitter_open(&sink->emitter, pipeline, values, layout, sink->filters, err));
    sink->source.facts = sink->emitter.facts;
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
