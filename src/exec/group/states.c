#include "exec/group/states.h"

static bool add_grouping(hr_aggregation *aggregation, hr_values keys) {
    hr_graph *graph = &aggregation->query->graph;
    hr_grouping grouping;
    if (graph->failed || !hr_grouping_init(&grouping, aggregation->query, keys)) return false;
    HR_GRAPH_PUSH(graph, aggregation->groupings, grouping);
    return !graph->failed;
}

/* Keys that take several words would be hashed and copied again for each distinct value, so a label stands for them. */
static void add_distinct_set(hr_aggregation *aggregation, hr_value *input) {
    hr_graph *graph = &aggregation->query->graph;
    const hr_grouping *groups = &aggregation->groupings.items[0];
    hr_record *record = hr_aggregation_record(aggregation);
    if (!aggregation->label && (groups->text_count > 0 || record->words[HR_KEY_WORDS] > 1)) {
        aggregation->label = hr_value_constant(graph, HR_TYPE(HR_UINT64), 0);
        aggregation->label_field = hr_record_reserve(record, HR_PLAIN_WORDS, 1);
    }
    hr_values keys = {0};
    if (aggregation->label)
        HR_GRAPH_PUSH(graph, keys, aggregation->label);
    else
        for (size_t i = 0; i < aggregation->keys.count; i++) HR_GRAPH_PUSH(graph, keys, aggregation->keys.items[i]);
    HR_GRAPH_PUSH(graph, keys, input);
    add_grouping(aggregation, keys);
}

static bool fits_a_word(hr_type type) {
    return hr_type_is_whole(type) || hr_type_is_float(type);
}

static hr_field reserve_sum(hr_record *record, hr_type type) {
    if (type.id == HR_DECIMAL) return hr_record_reserve(record, HR_WIDE_SUMS, HR_WIDE_SUM_WORDS);
    if (hr_type_is_float(type)) return hr_record_reserve(record, HR_FLOAT_SUMS, HR_FLOAT_SUM_WORDS);
    return hr_record_reserve(record, HR_WHOLE_SUMS, 1);
}

static void reserve_chosen(hr_aggregation *aggregation, hr_state *state) {
    hr_record *record = hr_aggregation_record(aggregation);
    hr_type type = state->input->type; /* NOLINT(clang-analyzer-core.NullDereference): what is chosen is an input */
    state->field =
        hr_record_reserve(record, hr_type_is_text(type) ? HR_VIEWS : HR_PLAIN_WORDS, fits_a_word(type) ? 1 : 2);
    if (state->input->facts.nullable) state->extra = hr_record_reserve(record, HR_PLAIN_WORDS, 1);
    aggregation->chooses = true;
}

static void reserve_words(hr_aggregation *aggregation, hr_state *state) {
    hr_record *record = hr_aggregation_record(aggregation);
    switch (state->kind) {
    case HR_STATE_COUNT: state->field = hr_record_reserve(record, HR_WHOLE_SUMS, 1); break;
    /* NOLINTBEGIN(clang-analyzer-core.NullDereference): the plan gives these an input */
    case HR_STATE_SUM: state->field = reserve_sum(record, state->input->type); break;
    case HR_STATE_MIN:
    case HR_STATE_MAX:
        state->field = hr_record_reserve(record, fits_a_word(state->input->type) ? HR_MAXIMA : HR_CHAMPIONS, 1);
        break;
    /* NOLINTEND(clang-analyzer-core.NullDereference) */
    case HR_STATE_DISTINCT:
        state->field = hr_record_reserve(record, HR_WHOLE_SUMS, 1);
        state->set = aggregation->groupings.count;
        add_distinct_set(aggregation, state->input);
        break;
    case HR_STATE_DEVIATIONS:
        state->field = hr_record_reserve(record, HR_FLOAT_SUMS, 2 * HR_FLOAT_SUM_WORDS);
        state->extra = hr_record_reserve(record, HR_PLAIN_WORDS, 1);
        break;
    case HR_STATE_FIRST_ROW:
    case HR_STATE_LAST_ROW: state->field = hr_record_reserve(record, HR_MAXIMA, 1); break;
    case HR_STATE_CHOSEN: reserve_chosen(aggregation, state); break;
    case HR_STATE_NONE: break;
    }
    if (state->field.section != HR_VIEWS && state->field.section != HR_CHAMPIONS) return;
    hr_group_store *store = aggregation->groupings.items[0].store;
    store->holds_text_values = true;
    store->heap_bytes_per_row += state->input->facts.row_bytes;
}

static const hr_state *state_for(hr_aggregation *aggregation, hr_state wanted) {
    for (size_t i = 0; i < aggregation->states.count; i++) {
        const hr_state *state = aggregation->states.items[i];
        if (state->kind == wanted.kind && state->input == wanted.input && state->filter == wanted.filter &&
            state->row == wanted.row)
            return state;
    }
    hr_graph *graph = &aggregation->query->graph;
    hr_state *state = HR_GRAPH_NEW(graph, hr_state, 1);
    if (!state) return NULL;
    *state = wanted;
    reserve_words(aggregation, state);
    HR_GRAPH_PUSH(graph, aggregation->states, state);
    return state;
}

static void add_aggregate(hr_aggregation *aggregation, hr_bound_aggregate *aggregate) {
    hr_value *input = aggregate->input, *filter = aggregate->filter;
    hr_state count = {HR_STATE_COUNT, input && input->facts.nullable ? input : NULL, filter};
    hr_state state = {hr_aggregate_definition_of(aggregate->definition->kind)->state, input, filter};
    bool may_see_nothing = count.input || filter || aggregation->keys.count == 0;
    bool counts = hr_aggregate_has(aggregate->definition, HR_READS_THE_COUNT) ||
                  (may_see_nothing && (state.kind == HR_STATE_MIN || state.kind == HR_STATE_MAX));
    if (state.kind == HR_STATE_COUNT) state = count;
    if (hr_aggregate_picks_a_row(aggregate->definition) && input)
        state =
            (hr_state){HR_STATE_CHOSEN, input, filter, state_for(aggregation, (hr_state){state.kind, NULL, filter})};
    aggregate->state = state_for(aggregation, state);
    if (counts) aggregate->count = state_for(aggregation, count);
}

bool hr_aggregation_lay_out(hr_aggregation *aggregation) {
    if (!add_grouping(aggregation, aggregation->keys)) return false;
    for (size_t i = 0; i < aggregation->plan->group_by.aggregate_count; i++)
        if (aggregation->aggregates[i].definition) add_aggregate(aggregation, &aggregation->aggregates[i]);
    aggregation->groupings.items[0].store->may_freeze = aggregation->keys.count > 0;
    return !aggregation->query->graph.failed;
}
