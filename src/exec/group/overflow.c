#include "exec/group/overflow.h"

#include "exec/materialize.h"
#include "exec/partition/series.h"
#include "primitives/primitives.h"

static void close_overflow(void *overflow) {
    hr_dealer_close(&((hr_group_overflow *)overflow)->dealer);
}

hr_status hr_group_overflow_open(hr_pipeline *pipeline, const hr_aggregation *aggregation, int64_t rows_left,
                                 hr_group_overflow **out, hr_error *err) {
    hr_query *query = pipeline->query;
    hr_graph *graph = &query->graph;
    hr_group_overflow *overflow = hr_query_own(query, sizeof *overflow, close_overflow);
    if (!overflow) return hr_no_memory(err);
    hr_values values = hr_regrouping_init(&overflow->regrouping, aggregation, pipeline);
    size_t count = values.count;
    HR_GRAPH_PUSH(graph, values, hr_value_hash(graph, aggregation->keys.items, aggregation->keys.count));
    hr_type *types = HR_GRAPH_NEW(graph, hr_type, count);
    HR_CHECK(hr_emitter_open(&overflow->emitter, pipeline, values, HR_COMPACT, true, err));
    for (size_t i = 0; i < count; i++) types[i] = values.items[i]->type;

    const hr_group_store *store = aggregation->groupings.items[0].store;
    double bytes = hr_group_store_bytes_for(store, store->groups_per_row * (double)rows_left);
    size_t partitions = hr_partition_count(query->run, bytes, store->budget, count);
    hr_dealer_init(&overflow->dealer, &(hr_stash){types, overflow->emitter.facts, count}, count, partitions,
                   (u64)query->nesting.depth);
    *out = overflow;
    return HR_OK;
}

hr_status hr_group_overflow_add(hr_group_overflow *overflow, const u8 *missed, hr_error *err) {
    const hr_pipeline *pipeline = overflow->emitter.pipeline;
    hr_scope scope = hr_scope_open(pipeline->query->run, err);
    hr_row_set rows = {0};
    rows.count = hr_select_rows(&scope, missed, pipeline->chunk->rows, &rows.rows);
    for (hr_chunk *chunk; rows.count > 0 && scope.status == HR_OK;)
        if (hr_scope_note(&scope, hr_emit(&overflow->emitter, &rows, &chunk, err)))
            hr_scope_note(&scope, hr_dealer_add(&overflow->dealer, scope.run, chunk, err));
    return hr_scope_close(&scope);
}

typedef struct {
    hr_series series;
    hr_group_overflow *overflow;
    size_t next;
} partition_series;

static hr_status next_partition(hr_series *series, hr_builder *builder, const hr_plan **plan, hr_error *err) {
    partition_series *partitions = (partition_series *)series;
    hr_dealer *dealer = &partitions->overflow->dealer;
    HR_CHECK(hr_dealer_flush(dealer, series->parent->run, err));
    while (partitions->next < dealer->count && dealer->parts[partitions->next].chunks.rows == 0) partitions->next++;
    if (partitions->next == dealer->count) return HR_OK;
    *plan = hr_regroup(builder, &partitions->overflow->regrouping,
                       hr_plan_take_stash(builder, &dealer->parts[partitions->next++]));
    return HR_OK;
}

hr_status hr_group_overflow_append(hr_group_overflow *overflow, hr_pipeline **pipeline, hr_error *err) {
    const hr_aggregation *aggregation = &overflow->regrouping.aggregation;
    partition_series *partitions = hr_query_own(aggregation->query, sizeof *partitions, hr_series_close);
    if (!partitions) return hr_no_memory(err);
    *partitions = (partition_series){{.next_plan = next_partition}, overflow};
    hr_values columns = hr_pipeline_pick(*pipeline, aggregation->needed, aggregation->plan->column_count);
    hr_pipeline *ended = *pipeline;
    HR_DESCRIBE(ended, "group the rows that were partitioned");
    HR_CHECK(hr_materialize(ended, columns, HR_COMPACT, &partitions->series.current, err));
    HR_CHECK(
        hr_series_open(&partitions->series, aggregation->query, aggregation->plan, aggregation->needed, pipeline, err));
    hr_pipeline_follow(*pipeline, ended, "the groups");
    return HR_OK;
}
