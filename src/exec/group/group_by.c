/* A group-by ends its input's pipeline in a table, and starts the next from that table's slots. So a filter or a join
 * above it reads the records where they lie. */
#include "base/numbers.h"
#include "exec/dictionaries.h"
#include "exec/group/fill.h"
#include "exec/lower.h"

#include <math.h>

/* What the next pipeline may take for a slot, in flags and lists of rows. */
enum { BYTES_PER_SLOT = 8 };

typedef struct {
    hr_source source;
    hr_group_store *store;
    int64_t next;
} slot_source;

static hr_status next_slots(hr_source *source, hr_chunk **out, hr_error *err) {
    slot_source *slots = (slot_source *)source;
    int64_t count = hr_min(source->rows - slots->next, slots->store->query->run->chunk_bytes / BYTES_PER_SLOT);
    slots->next += count;
    *out = count ? hr_chunk_new(0, count) : NULL;
    return count && !*out ? hr_no_memory(err) : HR_OK;
}

static void close_slots(hr_source *source) {
    hr_group_store_close(((slot_source *)source)->store);
}

static bool is_needed(const hr_aggregation *aggregation, size_t column) {
    return !aggregation->needed || aggregation->needed[column];
}

static void bind_expressions(hr_aggregation *aggregation, hr_binder binder) {
    const hr_group_by *group_by = &aggregation->plan->group_by;
    for (size_t i = 0; i < group_by->key_count; i++)
        HR_GRAPH_PUSH(binder.graph, aggregation->keys, hr_bind(&binder, group_by->keys[i], NULL));
    for (size_t i = 0; i < group_by->aggregate_count; i++) {
        if (!is_needed(aggregation, group_by->key_count + i)) continue;
        const hr_aggregate *definition = &group_by->aggregates[i];
        hr_bound_aggregate *bound = &aggregation->aggregates[i];
        bound->definition = definition;
        if (definition->filter)
            bound->filter = hr_value_holds(binder.graph, hr_bind(&binder, definition->filter, NULL), NULL);
        if (definition->input) bound->input = hr_bind(&binder, definition->input, bound->filter);
    }
}

/* A launch that runs out of scratch space is repeated, and would then count its rows twice. */
static hr_status compute_text_first(hr_aggregation *aggregation, hr_pipeline **input, hr_error *err) {
    hr_graph *graph = &aggregation->query->graph;
    HR_LIST(hr_value **) slots = {0};
    for (size_t i = 0; i < aggregation->keys.count; i++) HR_GRAPH_PUSH(graph, slots, &aggregation->keys.items[i]);
    for (size_t i = 0; i < aggregation->plan->group_by.aggregate_count; i++) {
        HR_GRAPH_PUSH(graph, slots, &aggregation->aggregates[i].input);
        HR_GRAPH_PUSH(graph, slots, &aggregation->aggregates[i].filter);
    }
    bool needs_scratch = false;
    for (size_t i = 0; i < slots.count; i++) needs_scratch |= *slots.items[i] && (*slots.items[i])->needs_scratch;
    for (size_t i = 0; i < (*input)->steps.count; i++) needs_scratch |= (*input)->steps.items[i].value->needs_scratch;
    HR_CHECK(hr_query_status(aggregation->query, err));
    return needs_scratch ? hr_pipeline_cut(input, slots.items, slots.count, err) : HR_OK;
}

/* Tables of distinct values cannot freeze, so they are used only if they would fit with every row distinct, and with
 * far more rows than were estimated. */
static bool distinct_values_fit(const hr_aggregation *aggregation, const hr_pipeline *input) {
    enum { ESTIMATE_MARGIN = 16 };
    double rows = ESTIMATE_MARGIN * input->rows, bytes = 0;
    if (input->reads_input || aggregation->query->nesting.depth > 0)
        rows = fmin(rows, fmax((double)input->source->rows, input->rows));
    for (size_t i = 1; i < aggregation->groupings.count; i++)
        bytes += hr_group_store_bytes_for(aggregation->groupings.items[i].store, rows);
    return bytes <= (double)hr_query_state_bytes(aggregation->query);
}

static void describe(const hr_aggregation *aggregation, hr_pipeline *input) {
    const hr_grouping *groups = &aggregation->groupings.items[0];
    const hr_group_by *group_by = &aggregation->plan->group_by;
    const hr_plan *rows = aggregation->plan->inputs[0];
    if (groups->count == 0) {
        HR_DESCRIBE(input, "reduce %s", HR_COLUMN_NAMES(aggregation->plan, aggregation->needed));
        return;
    }
    HR_DESCRIBE(input, "group by %s", HR_INPUT_NAMES(rows, group_by->keys, group_by->key_count));
    HR_REMARK(input, "(the keys are %s, and a group has %zu states)", groups->code ? "densely coded" : "hashed",
              aggregation->states.count);
    double expected = hr_query_node(aggregation->query, aggregation->plan)->estimate.rows;
    if (hr_group_store_bytes_for(groups->store, expected) > (double)groups->store->budget)
        HR_REMARK(input, "if groups pass %lld bytes, partition the rows of the rest", (long long)groups->store->budget);
}

static hr_status read_groups(const hr_aggregation *aggregation, hr_pipeline **out, hr_error *err) {
    hr_graph *graph = &aggregation->query->graph;
    const hr_plan *plan = aggregation->plan;
    const hr_grouping *groups = &aggregation->groupings.items[0];
    slot_source *slots = HR_GRAPH_NEW(graph, slot_source, 1);
    hr_value **columns = HR_GRAPH_NEW(graph, hr_value *, plan->column_count);
    if (!slots || !columns) return hr_no_memory(err);
    *slots =
        (slot_source){{.next = next_slots, .close = close_slots, .rows = groups->store->table.capacity}, groups->store};
    HR_CHECK(hr_pipeline_open(aggregation->query, &slots->source, NULL, NULL, 0, out, err));

    hr_record_reader reader = hr_record_reader_at(graph, groups, hr_pipeline_position(*out));
    if (groups->count) hr_pipeline_filter(*out, hr_record_exceeds(&reader, 0, NULL)); /* it has a tag */
    for (size_t i = 0; i < plan->column_count; i++) {
        if (!is_needed(aggregation, i)) continue;
        columns[i] = i < groups->count ? hr_record_key(&reader, i)
                                       : hr_aggregate_result(&reader, &aggregation->aggregates[i - groups->count],
                                                             plan->types[i], &(*out)->steps);
    }
    (*out)->columns = columns;
    return HR_OK;
}

hr_status hr_lower_group_by(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                            hr_error *err) {
    hr_aggregation aggregation = {query, plan, demand->needed};
    aggregation.aggregates = HR_GRAPH_NEW(&query->graph, hr_bound_aggregate, plan->group_by.aggregate_count);
    hr_pipeline *input;
    HR_CHECK(hr_lower_input(query, plan, demand, 0, &input, err));
    hr_binder binder;
    HR_CHECK(hr_binder_with_lookups(input, plan->group_by.keys, NULL, plan->group_by.key_count, &binder, err));
    bind_expressions(&aggregation, binder);
    HR_CHECK(compute_text_first(&aggregation, &input, err));
    if (!hr_aggregation_lay_out(&aggregation)) return hr_no_memory(err);
    if (!distinct_values_fit(&aggregation, input)) return hr_group_in_two_steps(&aggregation, input, out, err);

    hr_group_overflow *overflow;
    describe(&aggregation, input);
    HR_CHECK(hr_aggregation_fill(&aggregation, input, &overflow, err));
    HR_CHECK(read_groups(&aggregation, out, err));
    HR_DESCRIBE(*out, "read the groups of pipeline %d", input->number);
    input->account.rows = aggregation.keys.count ? aggregation.groupings.items[0].store->groups : 1;
    return overflow ? hr_group_overflow_append(overflow, out, err) : HR_OK;
}
