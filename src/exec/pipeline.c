#include "exec/pipeline.h"

#include <string.h>

static void close_owned(void *pipeline) {
    hr_pipeline_close(pipeline);
}

hr_status hr_pipeline_open(hr_query *query, hr_source *source, const hr_type *types, const bool *present, size_t count,
                           hr_pipeline **out, hr_error *err) {
    hr_graph *graph = &query->graph;
    hr_pipeline *pipeline = hr_query_own(query, sizeof *pipeline, close_owned);
    if (!pipeline) {
        hr_source_close(source);
        return hr_no_memory(err);
    }
    *pipeline = (hr_pipeline){.query = query, .source = source, .rows = (double)source->rows};
    pipeline->columns = HR_GRAPH_NEW(graph, hr_value *, count);
    size_t given = 0;
    for (size_t i = 0; i < count; i++) given += !present || present[i];
    pipeline->inputs = HR_GRAPH_NEW(graph, hr_column, given);
    if (!pipeline->columns || !pipeline->inputs) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        if (present && !present[i]) continue;
        size_t input = pipeline->input_count++;
        pipeline->columns[i] = hr_value_load(graph, &pipeline->inputs[input], types[i], &source->facts[input], NULL);
    }
    *out = pipeline;
    return hr_query_status(query, err);
}

void hr_pipeline_close(hr_pipeline *pipeline) {
    if (!pipeline || !pipeline->source) return;
    hr_source *source = pipeline->source;
    pipeline->source = NULL;
    hr_chunk_free(pipeline->chunk);
    pipeline->chunk = NULL;
    hr_source_close(source);
    for (size_t i = 0; i < pipeline->state.count; i++) pipeline->state.items[i].release(pipeline->state.items[i].data);
}

hr_status hr_pipeline_advance(hr_pipeline *pipeline, int64_t *rows, hr_error *err) {
    const hr_run *run = pipeline->query->run;
    *rows = 0;
    if (pipeline->chunk) {
        /* Another thread may hold the chunk's buffers too, and free them on a queue of its own. */
        HR_CHECK(hr_backend_wait(run->backend, err));
        pipeline->position += pipeline->chunk->rows;
        hr_chunk_free(pipeline->chunk);
        pipeline->chunk = NULL;
    }
    if (!pipeline->source || pipeline->query->dry) return HR_OK;
    HR_CHECK(hr_watch_report(&pipeline->query->control->watch, err));
    hr_query_charge(pipeline->query, pipeline->of_source ? pipeline->of_source : &pipeline->account);
    HR_CHECK(pipeline->source->next(pipeline->source, &pipeline->chunk, err));
    hr_query_charge(pipeline->query, &pipeline->account);
    if (!pipeline->chunk) return HR_OK;
    if (pipeline->of_source) pipeline->of_source->rows_read_on += pipeline->chunk->rows;
    memcpy(pipeline->inputs, pipeline->chunk->columns, pipeline->input_count * sizeof *pipeline->inputs);
    run->counters->chunks++;
    *rows = pipeline->chunk->rows;
    if (pipeline->reads_input) pipeline->query->control->watch.rows_read += *rows;
    hr_scope scope = hr_scope_open(run, err);
    for (size_t i = 0; i < pipeline->preparations.count; i++)
        pipeline->preparations.items[i].prepare(&scope, pipeline->preparations.items[i].data, *rows);
    return hr_scope_close(&scope);
}

void hr_pipeline_filter(hr_pipeline *pipeline, hr_value *condition) {
    HR_GRAPH_PUSH(&pipeline->query->graph, pipeline->steps, (hr_step){condition, true});
}

bool hr_pipeline_has_filter(const hr_pipeline *pipeline) {
    for (size_t i = 0; i < pipeline->steps.count; i++)
        if (pipeline->steps.items[i].filters) return true;
    return false;
}

hr_value *hr_pipeline_position(hr_pipeline *pipeline) {
    hr_graph *graph = &pipeline->query->graph;
    hr_parameter *earlier = HR_PARAMETER(graph, i64, &pipeline->position);
    return HR_VALUE(graph, HR_TYPE(HR_INT64), {HR_OP("position")}, HR_PARAMETERS(earlier));
}

hr_values hr_pipeline_pick(hr_pipeline *pipeline, const bool *needed, size_t count) {
    hr_values values = {0};
    for (size_t i = 0; i < count; i++)
        if (!needed || needed[i]) HR_GRAPH_PUSH(&pipeline->query->graph, values, pipeline->columns[i]);
    return values;
}

void hr_pipeline_follow(hr_pipeline *pipeline, hr_pipeline *origin, const char *what) {
    pipeline->of_source = &origin->account;
    origin->account.is_followed = true;
    HR_DESCRIBE(pipeline, "read %s of pipeline %d", what, origin->number);
}

/* An input of the caller's is an operator of its own. */
static void open_accounts(hr_pipeline *pipeline) {
    hr_query *query = pipeline->query;
    const hr_description_line *line = pipeline->description.items, *end = line + pipeline->description.count;
    if (pipeline->reads_input) {
        pipeline->of_source = &pipeline->of_input;
        pipeline->of_input.is_followed = true;
        pipeline->of_input.is_on_host = pipeline->source->origin.kind == HR_IS_READ_BY_HOST;
        hr_accounts_add(&query->control->accounts, &pipeline->of_input, line++->text);
    }
    hr_writer name = {0};
    hr_write(&name, "pipeline %d", pipeline->number);
    for (const char *separator = ":"; line < end; line++) {
        if (line->is_remark) continue;
        hr_write(&name, "%s %s", separator, line->text);
        separator = ";";
    }
    query->graph.failed |= name.failed;
    hr_accounts_add(&query->control->accounts, &pipeline->account,
                    hr_graph_format(&query->graph, "%s", hr_writer_text(&name)));
    hr_writer_free(&name);
    hr_query_charge(query, &pipeline->account);
}

void hr_pipeline_seal(hr_pipeline *pipeline) {
    hr_query *query = pipeline->query;
    pipeline->number = ++query->pipeline_count;
    if (!hr_query_is_described(query) || query->graph.failed) return;
    if (!query->dry) open_accounts(pipeline);
    if (!query->explanation) return;
    hr_line(query->explanation, "pipeline %d", pipeline->number);
    for (size_t i = 0; i < pipeline->description.count; i++)
        hr_line(query->explanation, "  %s", pipeline->description.items[i].text);
}
