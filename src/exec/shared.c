/* A node with several readers runs once. Its chunks are kept, unpinned, until the last reader is done. Only a large
 * scan runs again for each reader: its pages cost the link far less than its decoded columns would, out and back. */
#include "exec/chunk_list.h"
#include "exec/lower.h"
#include "formats/parquet/scan.h"

enum { KEPT_SCANS_IN_LIMIT = 4 };

typedef struct hr_shared_result {
    hr_chunk_list chunks;
    const hr_column_facts *facts;
    size_t readers_left;
    int pipeline;
} shared_result;

static void free_chunks(void *shared) {
    hr_chunk_list_free(&((shared_result *)shared)->chunks);
}

static void end_reader(void *shared) {
    if (--((shared_result *)shared)->readers_left == 0) free_chunks(shared);
}

static hr_status run_once(hr_query *query, hr_node *node, hr_operator *lower, hr_error *err) {
    hr_pipeline *pipeline;
    hr_source *source;
    shared_result *shared = hr_query_own(query, sizeof *shared, free_chunks);
    if (!shared) return hr_no_memory(err);
    HR_CHECK(lower(query, node->plan, &(hr_demand){node->needed}, &pipeline, err));
    HR_DESCRIBE(pipeline, "keep for %zu readers", node->readers);
    HR_CHECK(hr_materialize(pipeline, hr_pipeline_pick(pipeline, node->needed, node->plan->column_count), HR_AS_STORED,
                            &source, err));
    *shared = (shared_result){.facts = source->facts, .readers_left = node->readers, .pipeline = pipeline->number};
    node->shared = shared;
    return hr_chunk_list_drain(&shared->chunks, query, source, err);
}

/* Of its own columns only, since a wide node may have many readers. */
static hr_status open_reader(hr_query *query, const hr_node *node, const hr_demand *demand, hr_pipeline **out,
                             hr_error *err) {
    const hr_plan *plan = node->plan;
    bool *present = HR_GRAPH_NEW(&query->graph, bool, plan->column_count);
    size_t count = 0;
    for (size_t i = 0; present && i < plan->column_count; i++)
        count += present[i] = node->needed[i] && hr_is_needed(demand, i);
    size_t *picked = HR_GRAPH_NEW(&query->graph, size_t, count);
    if (!present || !picked) return hr_no_memory(err);
    for (size_t i = 0, kept = 0, next = 0; next < count; kept += node->needed[i++])
        if (present[i]) picked[next++] = kept;
    shared_result *shared = node->shared;
    hr_source *source =
        hr_chunk_list_columns(query, &shared->chunks, shared->facts, picked, count, (hr_cleanup){end_reader, shared});
    return source ? hr_pipeline_open(query, source, plan->types, present, plan->column_count, out, err)
                  : hr_no_memory(err);
}

static bool picks_columns(const hr_plan *plan) {
    bool picks = plan->kind == HR_PLAN_PROJECT;
    for (size_t i = 0; picks && i < plan->column_count; i++) picks = plan->projections[i]->kind == HR_EXPR_COLUMN;
    return picks;
}

/* The Parquet scan that this node is, or picks its columns from, if it is too large to keep. Otherwise NULL. */
static hr_node *scan_to_repeat(const hr_query *query, hr_node *node) {
    while (picks_columns(node->plan)) {
        node = hr_query_node(query, node->plan->inputs[0]);
        if (node->readers > 1) return NULL;
    }
    if (node->plan->kind != HR_PLAN_PARQUET) return NULL;
    if (!node->source) return node; /* an earlier reader chose so */
    double bytes = 0;
    for (size_t i = 0; i < node->plan->column_count; i++)
        bytes += node->source->facts[i].row_bytes * node->estimate.rows;
    return KEPT_SCANS_IN_LIMIT * bytes > (double)hr_query_limit(query) ? node : NULL;
}

hr_status hr_lower_shared(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_operator *lower,
                          hr_pipeline **out, hr_error *err) {
    hr_node *node = hr_query_node(query, plan);
    hr_node *scan = node->shared ? NULL : scan_to_repeat(query, node);
    if (scan && !scan->source) {
        HR_CHECK(hr_parquet_open(query->run, &scan->plan->parquet, scan->used_parts, NULL, &scan->source, err));
        if (!query->dry) query->control->watch.rows_to_read += scan->source->rows;
    }
    if (scan) return lower(query, plan, demand, out, err);
    if (!node->shared) HR_CHECK(run_once(query, node, lower, err));
    HR_CHECK(open_reader(query, node, demand, out, err));
    HR_DESCRIBE(*out, "read the rows of pipeline %d", node->shared->pipeline);
    return HR_OK;
}
