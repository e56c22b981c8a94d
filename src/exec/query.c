#include "exec/query.h"

#include "base/numbers.h"
#include "base/waits.h"
#include "exec/costs.h"
#include "exec/join/order.h"
#include "exec/lower.h"
#include "exec/nested/fields.h"
#include "exec/table.h"
#include "formats/parquet/scan.h"
#include "scan/remote.h"

#include <stdlib.h>

enum { MAX_EARLY_SCANS = 12, EARLY_SCAN_SHARE = 5, LEAST_STATE_SHARE = 32 };

/* The rest of the limit is for chunks in flight, and for a table's old memory while it grows. */
static const double STATES_SHARE = 0.55;

void *hr_query_own(hr_query *query, size_t size, void (*close)(void *)) {
    void *state = hr_graph_alloc(&query->graph, 1, size);
    if (state) HR_GRAPH_PUSH(&query->graph, query->cleanups, (hr_cleanup){close, state});
    return query->graph.failed ? NULL : state;
}

int64_t hr_query_limit(const hr_query *query) {
    return query->run->pool ? hr_pool_limit(query->run->pool) : query->control->device_bytes;
}

int64_t hr_query_state_bytes(const hr_query *query) {
    int64_t limit = hr_query_limit(query);
    return hr_max(((int64_t)(STATES_SHARE * (double)limit) - *query->control->state_bytes) / 2,
                  limit / LEAST_STATE_SHARE);
}

void hr_query_count_state(const hr_query *query, int64_t *counted, int64_t bytes) {
    *query->control->state_bytes += bytes - *counted;
    *counted = bytes;
}

/* Inputs have lower ids than their readers, so one pass down the ids finds every node, with no recursion. */
static hr_status find_nodes(hr_query *query, hr_error *err) {
    query->nodes = HR_GRAPH_NEW(&query->graph, hr_node, query->root->id + 1);
    if (!query->nodes) return hr_no_memory(err);
    hr_query_node(query, query->root)->plan = query->root;
    for (size_t id = query->root->id + 1; id-- > 0;) {
        const hr_plan *plan = query->nodes[id].plan;
        for (size_t i = 0; plan && i < plan->input_count; i++) {
            const hr_plan *input = plan->inputs[i];
            hr_node *node = input->id < id ? hr_query_node(query, input) : NULL;
            if (!node || (node->plan && node->plan != input))
                return hr_fail(err, HR_INVALID, "a plan mixes the nodes of several builders");
            node->plan = input;
            node->reader = plan;
            node->readers++;
        }
    }
    return HR_OK;
}

static void free_chunks(void *list) {
    hr_chunk_list_free(list);
}

static hr_status open_one_row(hr_query *query, hr_source **out, hr_error *err) {
    static const hr_column_facts none;
    hr_chunk_list *list = hr_query_own(query, sizeof *list, free_chunks);
    hr_chunk *row = list ? hr_chunk_new(0, 1) : NULL;
    HR_CHECK(row ? hr_chunk_list_add(list, row, err) : hr_no_memory(err));
    *out = hr_chunk_list_source(query, list, &none, (hr_cleanup){0});
    return *out ? HR_OK : hr_no_memory(err);
}

static hr_status open_parquet(hr_query *query, hr_node *node, hr_error *err) {
    bool prunes = node->readers == 1 && node->reader->kind == HR_PLAN_FILTER && hr_query_uses(query, HR_PASS_PRUNE);
    return hr_parquet_open(query->run, &node->plan->parquet, node->used_parts, prunes ? node->reader->predicate : NULL,
                           &node->source, err);
}

typedef struct {
    hr_query *query;
    HR_LIST(hr_node *) nodes;
} remote_scans;

static hr_status open_remote_scan(void *data, size_t index, hr_error *err) {
    const remote_scans *scans = data;
    return open_parquet(scans->query, scans->nodes.items[index], err);
}

/* Each would wait for its footers in turn. */
static hr_status open_remote_scans(hr_query *query, hr_error *err) {
    enum { AT_ONCE = 8 };
    remote_scans scans = {query};
    for (hr_node *node = query->nodes; node <= query->nodes + query->root->id; node++) {
        const hr_parquet_scan *scan = node->plan && node->plan->kind == HR_PLAN_PARQUET ? &node->plan->parquet : NULL;
        if (scan && scan->path_count && hr_is_remote(*scan->paths)) HR_GRAPH_PUSH(&query->graph, scans.nodes, node);
    }
    return hr_parallel_waits(scans.nodes.count, AT_ONCE, open_remote_scan, &scans, err);
}

static hr_status open_leaf(hr_query *query, hr_node *node, hr_error *err) {
    const hr_plan *plan = node->plan;
    if (plan->kind == HR_PLAN_ONE_ROW) return open_one_row(query, &node->source, err);
    if (plan->kind == HR_PLAN_SOURCE || plan->kind == HR_PLAN_ARGUMENTS) {
        const hr_nesting *nesting = &query->nesting;
        if (plan->kind == HR_PLAN_ARGUMENTS && !nesting->arguments)
            return hr_fail(err, HR_INVALID, "only a subquery has arguments");
        node->source = plan->kind == HR_PLAN_SOURCE
                           ? plan->source.kind->open(query, plan->source.data)
                           : hr_chunk_list_source(query, nesting->arguments, nesting->argument_facts, (hr_cleanup){0});
        return node->source ? HR_OK : hr_no_memory(err);
    }
    if (plan->kind == HR_PLAN_TABLE) return hr_table_open(query, plan->table, &node->source, err);
    return node->source ? HR_OK : open_parquet(query, node, err);
}

static hr_status study_node(hr_query *query, hr_node *node, hr_error *err) {
    const hr_plan *plan = node->plan;
    node->estimate.columns = HR_GRAPH_NEW(&query->graph, hr_column_estimate, plan->column_count);
    const hr_estimate **inputs = HR_GRAPH_NEW(&query->graph, const hr_estimate *, plan->input_count);
    if (!node->estimate.columns || !inputs) return hr_no_memory(err);
    if (plan->input_count == 0) {
        HR_CHECK(open_leaf(query, node, err));
        hr_estimate_source(plan, node->source, &node->estimate);
        if (query->nesting.depth == 0) query->control->watch.rows_to_read += node->source->rows;
        node->is_narrowed = node->needed && node->source->narrow;
        return !node->is_narrowed || node->source->narrow(node->source, node->needed) ? HR_OK : hr_no_memory(err);
    }
    node->has_costly = hr_is_costly(plan);
    for (size_t i = 0; i < plan->input_count; i++) {
        const hr_node *input = hr_query_node(query, plan->inputs[i]);
        inputs[i] = &input->estimate;
        node->has_costly |= input->has_costly;
    }
    hr_estimate_node(plan, inputs, &node->estimate);
    return HR_OK;
}

double hr_row_bytes(const hr_node *node) {
    double bytes = 0;
    for (size_t i = 0; i < node->plan->column_count; i++)
        if (!node->needed || node->needed[i]) bytes += node->estimate.columns[i].facts.row_bytes;
    return bytes;
}

typedef struct {
    hr_source *source;
    double bytes;
} sized_source;

static int smaller_first(const void *left, const void *right) {
    double a = ((const sized_source *)left)->bytes, b = ((const sized_source *)right)->bytes;
    return (a > b) - (a < b);
}

/* Small inputs mostly feed the first pipelines. While they are decoded and joined, the large ones keep the link busy.
 */
static void start_scans(hr_query *query) {
    HR_LIST(sized_source) scans = {0};
    for (size_t id = 0; id <= query->root->id; id++) {
        const hr_node *node = &query->nodes[id];
        if (!node->source || !node->source->start) continue;
        HR_GRAPH_PUSH(&query->graph, scans, (sized_source){node->source, hr_row_bytes(node) * node->estimate.rows});
    }
    if (scans.count < 2) return;
    qsort(scans.items, scans.count, sizeof *scans.items, smaller_first);
    double room = (double)hr_pool_room(query->run->pool) / EARLY_SCAN_SHARE;
    for (size_t i = 0; i < scans.count && i < MAX_EARLY_SCANS; i++) {
        room -= scans.items[i].bytes;
        if (room < 0) return;
        scans.items[i].source->start(scans.items[i].source);
    }
}

/* A shared node runs, and a source opens, before all its readers have said what they need. So that is worked out
 * beforehand, where it matters. */
static void find_needed_columns(hr_query *query) {
    bool matters = query->nesting.depth == 0 && query->control->terms.rival_threads, scans_structs = false;
    for (const hr_node *node = query->nodes; node <= query->nodes + query->root->id; node++) {
        matters |= node->readers > 1 || (query->nesting.depth == 0 && node->plan && node->plan->kind == HR_PLAN_SOURCE);
        scans_structs |= node->plan && hr_scans_structs(node->plan);
    }
    for (size_t id = query->root->id + 1; (matters || scans_structs) && id-- > 0;) {
        const hr_node *node = &query->nodes[id];
        for (size_t i = 0; node->plan && i < node->plan->input_count; i++) {
            hr_node *input = hr_query_node(query, node->plan->inputs[i]);
            if (!input->needed) input->needed = HR_GRAPH_NEW(&query->graph, bool, input->plan->column_count);
            if (!input->needed) return;
            hr_mark_needed(query, node->plan, &(hr_demand){node->needed}, i, input->needed);
        }
    }
    if (scans_structs) hr_find_used_fields(query);
}

static hr_status study(hr_query *query, hr_error *err) {
    HR_CHECK(find_nodes(query, err));
    find_needed_columns(query);
    HR_CHECK(hr_query_status(query, err));
    HR_CHECK(open_remote_scans(query, err));
    for (size_t id = 0; id <= query->root->id; id++)
        if (query->nodes[id].plan) HR_CHECK(study_node(query, &query->nodes[id], err));
    return hr_query_status(query, err);
}

static hr_status require_gain(hr_query *query, hr_error *err) {
    hr_costs costs = hr_query_costs(query);
    if (costs.device_seconds <= costs.rival_seconds) return hr_query_status(query, err);
    return hr_fail(err, HR_SLOWER, "about %.1f ms on the host, against %.1f ms on the GPU", 1e3 * costs.rival_seconds,
                   1e3 * costs.device_seconds);
}

hr_status hr_query_open(hr_query *query, const hr_run *run, hr_control *control, const hr_plan *root, bool dry,
                        hr_error *err) {
    *query = (hr_query){.run = run, .control = control, .root = root, .dry = dry};
    HR_CHECK(hr_passes_from_environment(&query->passes, err));
    HR_CHECK(study(query, err));
    if (!dry && control->terms.rival_threads) HR_CHECK(require_gain(query, err));
    hr_order_joins(query);
    if (!dry && hr_query_uses(query, HR_PASS_EARLY_SCANS)) start_scans(query);
    return hr_query_status(query, err);
}

hr_status hr_query_open_nested(hr_query *query, const hr_query *parent, const hr_plan *root, hr_nesting nesting,
                               hr_error *err) {
    *query = (hr_query){parent->run, parent->control, nesting, parent->passes, root};
    return study(query, err);
}

void hr_query_close(hr_query *query) {
    if (query->control) hr_query_charge(query, NULL);
    for (size_t i = query->cleanups.count; i-- > 0;) query->cleanups.items[i].release(query->cleanups.items[i].data);
    for (size_t id = 0; query->nodes && id <= query->root->id; id++) hr_source_close(query->nodes[id].source);
    hr_graph_free(&query->graph);
}
