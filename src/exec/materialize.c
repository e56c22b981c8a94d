/* One kernel flags the rows that pass, and a second computes the columns for just those. So the output is allocated at
 * its exact size, the second kernel has no idle lanes, and wide columns are fetched last. */
#include "exec/materialize.h"

#include "exec/selector.h"

typedef struct {
    hr_source source;
    hr_pipeline *pipeline;

    bool filters;
    hr_selector selector;
    hr_emitter emitter;

    hr_scope selection;  /* holds `selected.rows` */
    hr_row_set selected; /* the current chunk's rows that are still to be written */
} materializer;

static hr_status select_rows(materializer *sink, int64_t rows, hr_error *err) {
    sink->selection = hr_scope_open(sink->pipeline->query->run, err);
    sink->selected = sink->filters ? hr_selector_list(&sink->selector, &sink->selection) : (hr_row_set){.count = rows};
    return sink->selection.status;
}

static hr_status write_chunk(materializer *sink, hr_chunk **out, hr_error *err) {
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

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    materializer *sink = (materializer *)source;
    hr_account *of_reader = hr_query_charge(sink->pipeline->query, &sink->pipeline->account);
    hr_status status = write_chunk(sink, out, err);
    if (*out) sink->pipeline->account.rows += (*out)->rows;
    hr_query_charge(sink->pipeline->query, of_reader);
    return status;
}

static void close_source(hr_source *source) {
    materializer *sink = (materializer *)source;
    hr_scope_close(&sink->selection);
    hr_pipeline_close(sink->pipeline);
}

hr_status hr_materialize(hr_pipeline *pipeline, hr_values values, hr_layout layout, hr_source **out, hr_error *err) {
    hr_graph *graph = &pipeline->query->graph;
    materializer *sink = HR_GRAPH_NEW(graph, materializer, 1);
    if (graph->failed) return hr_no_memory(err);
    *sink = (materializer){{.next = next_chunk, .close = close_source, .rows = (int64_t)pipeline->rows},
                           pipeline,
                           hr_pipeline_has_filter(pipeline)};
    hr_pipeline_seal(pipeline);
    if (sink->filters) HR_CHECK(hr_selector_open(&sink->selector, pipeline, err));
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
    hr_pipeline_follow(*pipeline, ended, "the rows");
    for (size_t i = 0; i < count; i++) *slots[i] = (*pipeline)->columns[i];
    return HR_OK;
}
