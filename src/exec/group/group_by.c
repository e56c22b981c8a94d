/* A group-by ends its input's pipeline in a table, and starts the next from that table's slots. So a filter or a join
 * above it reads the records where they lie. */
#include "base/numbers.h"
#include "exec/group/fill.h"
#include "exec/lower.h"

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

typedef struct {
    hr_query *query;
    const hr_plan *plan;
    const hr_demand *demand;
    hr_pipeline *input;
    hr_values keys;
    hr_bound_aggregate *aggregates; /* those that nothing needs have no definition */
} group_node;

static void bind_expressions(group_node *node) {
    const hr_group_by *group_by = &node->plan->group_by;
    hr_binder binder = hr_pipeline_binder(node->input);
    for (size_t i = 0; i < group_by->key_count; i++)
        HR_GRAPH_PUSH(binder.graph, node->keys, hr_bind(&binder, group_by->keys[i], NULL));
    for (size_t i = 0; i < group_by->aggregate_count; i++) {
        if (!hr_is_needed(node->demand, group_by->key_count + i)) continue;
        const hr_aggregate *definition = &group_by->aggregates[i];
        hr_bound_aggregate *bound = &node->aggregates[i];
        bound->definition = definition;
        if (definition->filter)
            bound->filter = hr_value_holds(binder.graph, hr_bind(&binder, definition->filter, NULL), NULL);
        if (definition->input) bound->input = hr_bind(&binder, definition->input, bound->filter);
    }
}

/* A launch that runs out of scratch space is repeated, and would then count its rows twice. */
static hr_status compute_text_first(group_node *node, hr_error *err) {
    hr_graph *graph = &node->query->graph;
    HR_LIST(hr_value **) slots = {0};
    for (size_t i = 0; i < node->keys.count; i++) HR_GRAPH_PUSH(graph, slots, &node->keys.items[i]);
    for (size_t i = 0; i < node->plan->group_by.aggregate_count; i++) {
        HR_GRAPH_PUSH(graph, slots, &node->aggregates[i].input);
        HR_GRAPH_PUSH(graph, slots, &node->aggregates[i].filter);
    }
    bool needs_scratch = false;
    for (size_t i = 0; i < slots.count; i++) needs_scratch |= *slots.items[i] && (*slots.items[i])->needs_scratch;
    for (size_t i = 0; i < node->input->steps.count; i++)
        needs_scratch |= node->input->steps.items[i].value->needs_scratch;
    HR_CHECK(hr_query_status(node->query, err));
    return needs_scratch ? hr_pipeline_cut(&node->input, slots.items, slots.count, err) : HR_OK;
}

static hr_status read_groups(const group_node *node, const hr_grouping *groups, hr_pipeline **out, hr_error *err) {
    hr_graph *graph = &node->query->graph;
    const hr_plan *plan = node->plan;
    slot_source *slots = HR_GRAPH_NEW(graph, slot_source, 1);
    hr_value **columns = HR_GRAPH_NEW(graph, hr_value *, plan->column_count);
    if (!slots || !columns) return hr_no_memory(err);
    *slots =
        (slot_source){{.next = next_slots, .close = close_slots, .rows = groups->store->table.capacity}, groups->store};
    HR_CHECK(hr_pipeline_open(node->query, &slots->source, NULL, NULL, 0, out, err));
    HR_DESCRIBE(*out, "read the groups of pipeline %d", node->input->number);

    hr_record_reader reader = {graph, groups, hr_pipeline_position(*out)};
    hr_function is_used = {.code = "$r = record[0] != HR_NO_TAG;"};
    if (groups->count) hr_pipeline_filter(*out, hr_record_value(&reader, HR_TYPE(HR_BOOLEAN), is_used, NULL));
    for (size_t i = 0; i < plan->column_count; i++) {
        if (!hr_is_needed(node->demand, i)) continue;
        columns[i] = i < groups->count ? hr_record_key(&reader, i)
                                       : hr_aggregate_result(&reader, &node->aggregates[i - groups->count],
                                                             plan->types[i], &(*out)->steps);
    }
    (*out)->columns = columns;
    return HR_OK;
}

hr_status hr_lower_group_by(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                            hr_error *err) {
    size_t count = plan->group_by.aggregate_count;
    group_node node = {query, plan, demand, .aggregates = HR_GRAPH_NEW(&query->graph, hr_bound_aggregate, count)};
    HR_CHECK(hr_lower_input(query, plan, demand, 0, &node.input, err));
    bind_expressions(&node);
    HR_CHECK(compute_text_first(&node, err));

    hr_aggregation aggregation;
    if (!hr_aggregation_init(&aggregation, query, node.keys)) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++)
        if (node.aggregates[i].definition && !hr_aggregation_add(&aggregation, &node.aggregates[i]))
            return hr_no_memory(err);
    const hr_grouping *groups = &aggregation.groupings.items[0];
    if (groups->count)
        HR_DESCRIBE(node.input, "group by %zu %s keys: %zu states", groups->count,
                    groups->code ? "densely coded" : "hashed", aggregation.states.count);
    else
        HR_DESCRIBE(node.input, "reduce: %zu states", aggregation.states.count);
    HR_CHECK(hr_aggregation_fill(&aggregation, node.input, err));
    return read_groups(&node, groups, out, err);
}
