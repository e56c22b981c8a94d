#include "exec/group/updates.h"

typedef struct {
    hr_draft draft;
    hr_graph *graph;
    const hr_aggregation *aggregation;
    const hr_record *record;
    hr_parameter *table, *unplaced;
    hr_value *position;
    hr_value *slot, *start; /* of the row's group, and of its record */
    hr_value *cell;         /* in the block's cache */
    hr_value *fitted;       /* whether all that the row has tried so far found room */
} drafter;

static hr_value *in_table(const drafter *kernel, hr_type type, hr_function function, hr_value *const *args,
                          size_t count) {
    return HR_VALUE(kernel->graph, type, function, args, count, &kernel->table, 1);
}

#define IN_TABLE(kernel, type_id, function, ...)                                                                       \
    in_table(kernel, HR_TYPE(type_id), function, (hr_value *[]){(kernel)->start, __VA_ARGS__},                         \
             1 + sizeof((hr_value *[]){__VA_ARGS__}) / sizeof(void *))

/* Whether a state takes the row, and `also` holds. Only some kinds take nulls. */
static hr_value *takes_row(const drafter *kernel, const hr_state *state, hr_value *also) {
    hr_graph *graph = kernel->graph;
    bool skips_nulls = state->input && state->kind != HR_STATE_DISTINCT && state->kind != HR_STATE_CHOSEN;
    if (state->filter) also = hr_value_holds(graph, state->filter, also);
    if (!skips_nulls || !state->input->facts.nullable) return also;
    return hr_value_holds(graph, hr_value_is_valid(graph, state->input), also);
}

static hr_value *score(const drafter *kernel, const hr_state *state) {
    hr_function function = {HR_OP("row_score", state->kind == HR_STATE_FIRST_ROW)};
    if (state->input)
        function = (hr_function){HR_OP("score", hr_shape_of(state->input->type), state->kind == HR_STATE_MIN ? -1 : 0)};
    return HR_VALUE(kernel->graph, HR_TYPE(HR_UINT64), function,
                    HR_ARGS(state->input ? state->input : kernel->position));
}

static void require_room(drafter *kernel, hr_value *has_room) {
    kernel->fitted = hr_value_holds(kernel->graph, hr_draft_run(&kernel->draft, has_room), kernel->fitted);
}

/* Starts a kernel, up to the point where it has the row's record. */
static drafter start_kernel(hr_group_kernels *kernels, hr_pipeline *pipeline, const hr_aggregation *aggregation,
                            bool updates) {
    hr_graph *graph = &pipeline->query->graph;
    const hr_grouping *groups = &aggregation->groupings.items[0];
    drafter kernel = {{graph},
                      graph,
                      aggregation,
                      &groups->store->record,
                      groups->table,
                      HR_PARAMETER(graph, hr_unplaced_rows, &kernels->unplaced),
                      hr_pipeline_position(pipeline),
                      .fitted = hr_value_truth(graph)};
    hr_draft *draft = &kernel.draft;
    hr_draft_counters(draft, hr_grouping_counter(aggregation->groupings.count));
    hr_draft_steps(draft, &pipeline->steps);
    for (size_t i = 0; updates && i < aggregation->states.count; i++) {
        const hr_state *state = aggregation->states.items[i];
        if (state->filter) hr_draft_prefetch(draft, state->filter);
        if (state->input && state->kind != HR_STATE_CHOSEN) hr_draft_prefetch(draft, state->input);
    }
    kernel.slot = kernel.start = hr_value_constant(graph, HR_TYPE(HR_UINT64), 0);
    if (!groups->count) return kernel;
    kernel.slot = hr_grouping_search(groups, draft, kernel.fitted, hr_grouping_counter(0));
    hr_draft_filter(draft, HR_VALUE(graph, HR_TYPE(HR_BOOLEAN), {HR_OP("is_placed", HR_DEFERRED_COUNTER)},
                                    HR_ARGS(kernel.slot), HR_PARAMETERS(kernel.table, kernel.unplaced)));
    kernel.start = HR_VALUE(graph, HR_TYPE(HR_UINT64), {HR_OP("record_start", hr_record_words(kernel.record))},
                            HR_ARGS(kernel.slot));
    return kernel;
}

static hr_status finish_kernel(drafter *kernel, const char *entry, hr_generated *out, hr_error *err) {
    hr_graph *graph = kernel->graph;
    if (kernel->fitted != hr_value_truth(graph))
        hr_draft_run(&kernel->draft, HR_VALUE(graph, HR_TYPE(HR_BOOLEAN), {HR_OP("defer_unless", HR_DEFERRED_COUNTER)},
                                              HR_ARGS(kernel->fitted), HR_PARAMETERS(kernel->unplaced)));
    return hr_draft_finish(&kernel->draft, kernel->aggregation->query->run, entry, out, err);
}

/* A slot changes when the table grows, but the position of one of the group's rows does not. */
static void fill_label(drafter *kernel) {
    hr_function label = {HR_OP("group_label", hr_field_word(kernel->record, kernel->aggregation->label_field))};
    *kernel->aggregation->label = *IN_TABLE(kernel, HR_UINT64, label, kernel->position);
}

/* Drafts what may be repeated: everything but the update of cached words. Gives what that update takes. */
static hr_value *prepare(drafter *kernel, const hr_state *state) {
    hr_graph *graph = kernel->graph;
    hr_value *takes = takes_row(kernel, state, hr_value_truth(graph));
    if (state->kind == HR_STATE_DISTINCT) {
        const hr_grouping *set = &kernel->aggregation->groupings.items[state->set];
        hr_value *found = hr_grouping_search(set, &kernel->draft, takes, hr_grouping_counter(state->set));
        require_room(kernel, hr_value_map(graph, HR_TYPE(HR_BOOLEAN), "is_found", found));
        return found;
    }
    if (state->kind == HR_STATE_DEVIATIONS) {
        hr_function from_pivot = {HR_OP("from_pivot", hr_field_word(kernel->record, state->extra))};
        return IN_TABLE(kernel, HR_FLOAT64, from_pivot, takes, state->input);
    }
    if (state->field.section == HR_CHAMPIONS) {
        hr_function offer = {HR_OP("offer_champion", hr_field_word(kernel->record, state->field),
                                   (int64_t)hr_grouping_counter(0), hr_type_is_text(state->input->type),
                                   state->kind == HR_STATE_MIN ? -1 : 1),
                             .nulls = HR_NULL_NEVER};
        require_room(kernel, IN_TABLE(kernel, HR_BOOLEAN, offer, takes, state->input));
    }
    if (state->kind == HR_STATE_COUNT) return hr_value_constant(graph, HR_TYPE(HR_UINT64), 1);
    return state->field.section == HR_MAXIMA ? score(kernel, state) : state->input;
}

static void update_word(drafter *kernel, const char *operation, u32 word, hr_value *takes, hr_value *amount) {
    u32 first = hr_section_start(kernel->record, HR_WHOLE_SUMS);
    hr_function update = {HR_OP(operation, first, word - first), .nulls = HR_NULL_NEVER};
    hr_draft_run(&kernel->draft, HR_VALUE(kernel->graph, HR_TYPE(HR_BOOLEAN), update,
                                          HR_ARGS(kernel->start, kernel->cell, takes, amount),
                                          HR_PARAMETERS(kernel->draft.cache_plan, kernel->table)));
}

static void update(drafter *kernel, const hr_state *state, hr_value *amount) {
    static const char *const operations[HR_SECTION_COUNT] = {[HR_WHOLE_SUMS] = "add_whole",
                                                             [HR_FLOAT_SUMS] = "add_float",
                                                             [HR_MAXIMA] = "raise_score",
                                                             [HR_WIDE_SUMS] = "add_wide"};
    hr_graph *graph = kernel->graph;
    const char *operation = operations[state->field.section];
    if (!operation) return;
    u32 word = hr_field_word(kernel->record, state->field);
    if (state->kind ==
        HR_STATE_DISTINCT) { /* fitted or not, since the value will not be new when the row comes again */
        hr_value *is_new = hr_value_map(graph, HR_TYPE(HR_BOOLEAN), "is_new", amount);
        update_word(kernel, operation, word, is_new, is_new);
        return;
    }
    hr_value *takes = takes_row(kernel, state, kernel->fitted);
    update_word(kernel, operation, word, takes, amount);
    if (state->kind == HR_STATE_DEVIATIONS)
        update_word(kernel, operation, word + HR_FLOAT_SUM_WORDS, takes,
                    HR_VALUE(graph, amount->type, {HR_OP("combine_f64", '*')}, HR_ARGS(amount, amount)));
}

static void open_cache(drafter *kernel, hr_cache_plan *plan) {
    const hr_record *record = kernel->record;
    u32 first = hr_section_start(record, HR_WHOLE_SUMS), count = hr_cached_word_count(record);
    hr_cached_words kinds = {hr_section_start(record, HR_FLOAT_SUMS) - first,
                             hr_section_start(record, HR_MAXIMA) - first,
                             hr_section_start(record, HR_WIDE_SUMS) - first, count};
    *plan = (hr_cache_plan){.kinds = kinds, first, hr_record_words(record)};
    kernel->draft.cache_plan = HR_PARAMETER(kernel->graph, hr_cache_plan, plan);
    kernel->draft.cache_table = kernel->table;
    kernel->cell = HR_VALUE(kernel->graph, HR_TYPE(HR_UINT32), {HR_OP("cache_cell", count)}, HR_ARGS(kernel->slot),
                            HR_PARAMETERS(kernel->draft.cache_plan));
}

static void draft_updates(drafter *kernel, hr_cache_plan *plan) {
    const hr_aggregation *aggregation = kernel->aggregation;
    hr_value **amounts = HR_GRAPH_NEW(kernel->graph, hr_value *, aggregation->states.count);
    if (!amounts) return;
    if (aggregation->label) fill_label(kernel);
    for (size_t i = 0; i < aggregation->states.count; i++) amounts[i] = prepare(kernel, aggregation->states.items[i]);
    if (hr_cached_word_count(kernel->record)) open_cache(kernel, plan);
    for (size_t i = 0; i < aggregation->states.count; i++) update(kernel, aggregation->states.items[i], amounts[i]);
}

static hr_value *is_chosen(const drafter *kernel, const hr_state *row) {
    hr_function holds = {HR_OP("record_holds", hr_field_word(kernel->record, row->field))};
    return IN_TABLE(kernel, HR_BOOLEAN, holds, score(kernel, row));
}

static void draft_choices(drafter *kernel) {
    const hr_aggregation *aggregation = kernel->aggregation;
    hr_value *any = hr_value_constant(kernel->graph, HR_TYPE(HR_BOOLEAN), false);
    for (size_t i = 0; i < aggregation->states.count; i++) {
        const hr_state *state = aggregation->states.items[i];
        if (state->kind == HR_STATE_FIRST_ROW || state->kind == HR_STATE_LAST_ROW)
            any = HR_VALUE(kernel->graph, any->type, {HR_OP("combine_bits", '|')},
                           HR_ARGS(any, is_chosen(kernel, state)));
    }
    hr_draft_filter(&kernel->draft, any);
    for (size_t i = 0; i < aggregation->states.count; i++) {
        const hr_state *state = aggregation->states.items[i];
        if (state->kind != HR_STATE_CHOSEN) continue;
        u32 witness = state->input->facts.nullable ? hr_field_word(kernel->record, state->extra) : 0;
        hr_function keep = {HR_OP("keep_chosen", hr_field_word(kernel->record, state->field),
                                  (int64_t)hr_grouping_counter(0), hr_shape_of(state->input->type), witness),
                            .nulls = HR_NULL_NEVER};
        hr_value *kept = IN_TABLE(kernel, HR_BOOLEAN, keep, is_chosen(kernel, state->row), state->input);
        if (hr_type_is_text(state->input->type))
            require_room(kernel, kept);
        else
            hr_draft_run(&kernel->draft, kept);
    }
}

hr_status hr_group_kernels_compile(hr_group_kernels *kernels, hr_pipeline *pipeline, const hr_aggregation *aggregation,
                                   hr_error *err) {
    drafter kernel = start_kernel(kernels, pipeline, aggregation, true);
    draft_updates(&kernel, &kernels->cache);
    HR_CHECK(finish_kernel(&kernel, "pipeline_group", &kernels->update, err));
    if (!aggregation->chooses) return HR_OK;

    kernel = start_kernel(kernels, pipeline, aggregation, false);
    draft_choices(&kernel);
    return finish_kernel(&kernel, "pipeline_choose", &kernels->choose, err);
}
