/* Concatenation. An input is lowered only when its turn comes, so only one holds memory at a time. */
#include "exec/lower.h"

typedef struct {
    hr_source source;
    hr_query *query;
    const hr_plan *plan;
    hr_demand demand;
    size_t next_input;
    hr_source *current;
} concatenation;

static void close_current(hr_source *source) {
    concatenation *concat = (concatenation *)source;
    hr_source_close(concat->current);
    concat->current = NULL;
}

static hr_status open_next_input(concatenation *concat, hr_error *err) {
    hr_pipeline *pipeline;
    close_current(&concat->source);
    HR_CHECK(hr_lower_input(concat->query, concat->plan, &concat->demand, concat->next_input++, &pipeline, err));
    HR_DESCRIBE(pipeline, "be part %zu of a concat", concat->next_input);
    hr_values values = hr_pipeline_pick(pipeline, concat->demand.needed, concat->plan->column_count);
    return hr_materialize(pipeline, values, HR_AS_STORED, &concat->current, err);
}

static hr_status next_chunk(hr_source *source, hr_chunk **out, hr_error *err) {
    concatenation *concat = (concatenation *)source;
    *out = NULL;
    for (;;) {
        if (concat->current) HR_CHECK(concat->current->next(concat->current, out, err));
        if (*out || concat->next_input == concat->plan->input_count) return HR_OK;
        HR_CHECK(open_next_input(concat, err));
    }
}

hr_status hr_lower_concat(hr_query *query, const hr_plan *plan, const hr_demand *demand, hr_pipeline **out,
                          hr_error *err) {
    concatenation *concat = HR_GRAPH_NEW(&query->graph, concatenation, 1);
    hr_column_facts *facts = HR_GRAPH_NEW(&query->graph, hr_column_facts, plan->column_count);
    if (!concat || !facts) return hr_no_memory(err);
    const hr_column_estimate *estimates = hr_query_node(query, plan)->estimate.columns;
    for (size_t i = 0, count = 0; i < plan->column_count; i++)
        if (hr_is_needed(demand, i))
            facts[count++] =
                (hr_column_facts){.nullable = true, .encoded = true, .row_bytes = estimates[i].facts.row_bytes};
    *concat = (concatenation){{.next = next_chunk, .close = close_current, .facts = facts}, query, plan, *demand};
    while (query->dry && concat->next_input < plan->input_count) HR_CHECK(open_next_input(concat, err));
    HR_CHECK(hr_pipeline_open(query, &concat->source, plan->types, demand->needed, plan->column_count, out, err));
    HR_DESCRIBE(*out, "concat %zu parts", plan->input_count);
    return HR_OK;
}
