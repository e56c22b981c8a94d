#include "exec/partition/series.h"

#include "exec/lower.h"

static void close_current(hr_series *series) {
    hr_source_close(series->current);
    series->current = NULL;
    if (series->has_query) hr_query_close(&series->query);
    series->has_query = false;
    hr_builder_free(series->builder);
    series->builder = NULL;
}

void hr_series_close(void *series) {
    hr_series *closing = series;
    close_current(closing);
    if (closing->close) closing->close(closing);
}

static void close_source(hr_source *source) {
    hr_series_close(source);
}

static hr_status open_next(hr_series *series, hr_error *err) {
    const hr_plan *plan = NULL;
    close_current(series);
    series->builder = hr_builder_new();
    if (!series->builder) return hr_no_memory(err);
    series->nesting = (hr_nesting){series->parent->nesting.depth + 1};
    HR_CHECK(series->next_plan(series, series->builder, &plan, err));
    HR_CHECK(hr_builder_status(series->builder, err));
    if (!plan) return HR_OK;
    series->has_query = true;
    HR_CHECK(hr_query_open_nested(&series->query, series->parent, plan, series->nesting, err));
    return hr_lower_root(&series->query, &series->current, err);
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    hr_series *series = (hr_series *)source;
    *out = NULL;
    for (;;) {
        if (series->current) HR_CHECK(series->current->next(series->current, out, err));
        if (*out) return HR_OK;
        HR_CHECK(open_next(series, err));
        if (!series->current) return HR_OK;
    }
}

hr_status hr_series_open(hr_series *series, hr_query *query, const hr_plan *plan, const bool *needed, hr_pipeline **out,
                         hr_error *err) {
    const hr_estimate *estimate = &hr_query_node(query, plan)->estimate;
    hr_column_facts *facts = HR_GRAPH_NEW(&query->graph, hr_column_facts, plan->column_count);
    if (!facts) return hr_no_memory(err);
    for (size_t i = 0, count = 0; i < plan->column_count; i++)
        if (!needed || needed[i])
            facts[count++] = (hr_column_facts){.nullable = true, .row_bytes = estimate->columns[i].facts.row_bytes};
    series->source =
        (hr_source){.next = next_chunk, .close = close_source, .rows = (int64_t)estimate->rows, .facts = facts};
    series->parent = query;
    return hr_pipeline_open(query, &series->source, plan->types, needed, plan->column_count, out, err);
}
