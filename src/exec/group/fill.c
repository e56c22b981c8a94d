/* Rows go in by windows that grow quickly. What one window shows sizes the tables, and shapes the cache, for the next.
 */
#include "exec/group/fill.h"

#include "base/numbers.h"
#include "exec/group/updates.h"
#include "exec/selector.h"

#include <math.h>

enum { FIRST_WINDOW_ROWS = 1 << 14, WINDOW_GROWTH = 32, FEW_GROUPS = 4, MAX_REPLICAS = 32 };
enum { PROBES_IF_ALL_FIT = 16, PROBES_FOR_COMMON_GROUPS = 2 };

/* A warp takes as long to group one row as to group thirty-two, so where few rows pass the filters they are listed
 * first. That costs three launches for each chunk. */
enum { LEAST_ROWS_TO_LIST = 1 << 17 };
static const double MOST_SHARE_TO_LIST = 0.25;

typedef struct {
    const hr_aggregation *aggregation;
    hr_pipeline *pipeline;
    hr_group_kernels kernels;
    u64 *counters;
    hr_selector selector;
    bool lists_rows;
    hr_scope chunk_scope; /* holds that list, and the flags of missed rows */
    int64_t rows_seen;    /* by the kernels; these two count only the listed rows of a chunk that has a list */
    int64_t rows_later;   /* in the chunks to come, by estimate */
    hr_group_overflow *overflow;
} group_sink;

static hr_group_store *store_at(const group_sink *sink, size_t grouping) {
    return sink->aggregation->groupings.items[grouping].store;
}

static hr_cache_shape cache_for(const hr_group_store *store) {
    u32 words = hr_cached_word_count(&store->record), replicas = MAX_REPLICAS;
    if (words == 0 || words > HR_CACHE_CELLS || !hr_query_uses(store->query, HR_PASS_BLOCK_GROUPS))
        return (hr_cache_shape){0};
    int64_t groups = hr_max(store->groups, FEW_GROUPS), lines = store->codes == 1 ? 1 : 2 * groups;
    while (replicas > 1 && lines * words * replicas > HR_CACHE_CELLS) replicas /= 2;
    if (store->codes != 1) lines = hr_min(HR_CACHE_CELLS / (words * replicas), HR_CACHE_LINES);
    return (hr_cache_shape){(u32)lines, replicas, groups <= lines ? PROBES_IF_ALL_FIT : PROBES_FOR_COMMON_GROUPS};
}

static void reserve(hr_scope *scope, const group_sink *sink, int64_t rows, int64_t rows_left) {
    for (size_t i = 0; i < sink->aggregation->groupings.count; i++)
        hr_group_store_reserve(scope, store_at(sink, i), rows, rows_left);
}

static bool may_defer(const group_sink *sink) {
    for (size_t i = 0; i < sink->aggregation->groupings.count; i++)
        if (!store_at(sink, i)->table.direct || store_at(sink, i)->heap) return true;
    return false;
}

/* Launches a kernel, and again on the rows that it deferred, until there are none. */
static hr_status take_in(group_sink *sink, hr_generated *kernel, hr_row_set rows, hr_error *err) {
    hr_scope scope = hr_scope_open(sink->pipeline->query->run, err);
    u32 *lists[2] = {0};
    for (size_t round = 0; rows.count > 0 && scope.status == HR_OK; round++) {
        u32 **deferred = &lists[round % 2];
        if (round > 0) reserve(&scope, sink, 0, 0);
        if (!*deferred && may_defer(sink)) *deferred = hr_scope_scratch(&scope, rows.count * (int64_t)sizeof(u32));
        sink->kernels.unplaced.deferred = *deferred;
        if (store_at(sink, 0)->table.frozen && !sink->kernels.unplaced.missed && scope.status == HR_OK) {
            sink->kernels.unplaced.missed = hr_scope_zeros(&sink->chunk_scope, sink->pipeline->chunk->rows);
            hr_scope_note(&scope, sink->chunk_scope.status);
        }
        sink->kernels.cache.shape = cache_for(store_at(sink, 0));
        hr_generated_launch(&scope, kernel, rows, sink->counters);
        for (size_t i = 0; i < sink->aggregation->groupings.count; i++)
            hr_group_store_count(store_at(sink, i), sink->counters + hr_grouping_counter(i));
        rows = (hr_row_set){*deferred, 0, (int64_t)sink->counters[HR_DEFERRED_COUNTER]};
    }
    return hr_scope_close(&scope);
}

static int64_t window_rows(const group_sink *sink, int64_t available) {
    if (sink->aggregation->groupings.count == 1 && store_at(sink, 0)->codes == 1 &&
        !store_at(sink, 0)->heap_bytes_per_row)
        return available;
    int64_t window = hr_max(FIRST_WINDOW_ROWS, WINDOW_GROWTH * hr_min(sink->rows_seen, HR_MAX_CHUNK_ROWS));
    if (available <= 2 * window) window = available;
    double row_bytes = fmax(sizeof(u32), store_at(sink, 0)->heap_bytes_per_row);
    return hr_clamp((int64_t)((double)sink->pipeline->query->run->chunk_bytes / row_bytes), 1, window);
}

static hr_status take_in_windows(group_sink *sink, hr_row_set rows, hr_error *err) {
    while (rows.count > 0) {
        hr_row_set window = {rows.rows, rows.first, window_rows(sink, rows.count)};
        hr_scope scope = hr_scope_open(sink->pipeline->query->run, err);
        reserve(&scope, sink, window.count, rows.count + sink->rows_later);
        HR_CHECK(hr_scope_close(&scope));
        HR_CHECK(take_in(sink, &sink->kernels.update, window, err));
        if (sink->aggregation->chooses) HR_CHECK(take_in(sink, &sink->kernels.choose, window, err));
        for (size_t i = 0; i < sink->aggregation->groupings.count; i++)
            hr_group_store_learn(store_at(sink, i), window.count);
        sink->rows_seen += window.count;
        rows = hr_rows_after(rows, window.count);
    }
    return HR_OK;
}

static hr_row_set choose_rows(group_sink *sink, int64_t rows) {
    const hr_pipeline *pipeline = sink->pipeline;
    hr_row_set chosen = {.count = rows};
    if (sink->lists_rows) chosen = hr_selector_list(&sink->selector, &sink->chunk_scope);
    double share = (double)chosen.count / (double)rows;
    sink->lists_rows &= share <= MOST_SHARE_TO_LIST;
    sink->rows_later = (int64_t)(share * (double)hr_max(pipeline->source->rows - pipeline->position - rows, 0));
    return chosen;
}

static hr_status take_in_chunk(group_sink *sink, int64_t rows, hr_error *err) {
    hr_status status = HR_OK;
    hr_pipeline *pipeline = sink->pipeline;
    sink->chunk_scope = hr_scope_open(pipeline->query->run, err);
    sink->kernels.unplaced.missed = NULL;
    hr_row_set chosen = choose_rows(sink, rows);
    HR_TRY(sink->chunk_scope.status);
    HR_TRY(take_in_windows(sink, chosen, err));
    if (!sink->kernels.unplaced.missed) goto done;
    int64_t rows_left = hr_max(chosen.count + sink->rows_later, sink->rows_seen);
    if (!sink->overflow) HR_TRY(hr_group_overflow_open(pipeline, sink->aggregation, rows_left, &sink->overflow, err));
    HR_TRY(hr_group_overflow_add(sink->overflow, sink->kernels.unplaced.missed, err));
done:
    hr_scope_close(&sink->chunk_scope);
    return status;
}

hr_status hr_aggregation_fill(const hr_aggregation *aggregation, hr_pipeline *pipeline, hr_group_overflow **overflow,
                              hr_error *err) {
    hr_query *query = pipeline->query;
    group_sink sink = {aggregation, pipeline};
    sink.counters = HR_GRAPH_NEW(&query->graph, u64, hr_grouping_counter(aggregation->groupings.count));
    sink.lists_rows = aggregation->keys.count > 0 && hr_pipeline_has_filter(pipeline) &&
                      pipeline->source->rows >= LEAST_ROWS_TO_LIST && hr_query_uses(query, HR_PASS_SPARSE_GROUPS);
    if (sink.lists_rows) HR_REMARK(pipeline, "while few rows get this far, list them before grouping");
    hr_pipeline_seal(pipeline);
    HR_CHECK(hr_group_kernels_compile(&sink.kernels, pipeline, aggregation, err));
    if (sink.lists_rows) HR_CHECK(hr_selector_open(&sink.selector, pipeline, err));
    for (int64_t rows = 1; rows > 0;) {
        HR_CHECK(hr_pipeline_advance(pipeline, &rows, err));
        if (rows > 0) HR_CHECK(take_in_chunk(&sink, rows, err));
    }
    hr_pipeline_close(pipeline);
    *overflow = sink.overflow;
    for (size_t i = 1; i < aggregation->groupings.count; i++) hr_group_store_close(store_at(&sink, i));

    hr_scope scope = hr_scope_open(query->run, err);
    hr_group_store *groups = store_at(&sink, 0);
    /* With no keys there is a group even if there was no row. */
    if (!query->dry && aggregation->keys.count == 0 && !groups->records) hr_group_store_reserve(&scope, groups, 0, 0);
    return hr_scope_close(&scope);
}
