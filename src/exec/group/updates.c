#include "exec/group/updates.h"

typedef struct {
    hr_draft draft;
    const hr_aggregation *aggregation;
    const hr_record *record;
    hr_value *position;
    const char *table, *defer;
    const char *heap; /* the first two arguments of a function that adds to the heap */
} writer;

/* Whether a state takes the row. Only some kinds take nulls. */
static const char *takes_row(writer *kernel, const hr_state *state) {
    hr_draft *draft = &kernel->draft;
    bool skips_nulls = state->input && state->kind != HR_STATE_DISTINCT && state->kind != HR_STATE_CHOSEN;
    return hr_graph_format(draft->graph, "%s && %s",
                           state->filter ? hr_draft_value(draft, state->filter).value : "true",
                           skips_nulls ? hr_draft_value(draft, state->input).valid : "true");
}

/* The greatest of these marks the row that a state wants, and none is zero. */
static const char *row_score(writer *kernel, const hr_state *state) {
    const char *position = hr_draft_value(&kernel->draft, kernel->position).value;
    return hr_graph_format(kernel->draft.graph, state->kind == HR_STATE_FIRST_ROW ? "~(u64)%s" : "(u64)%s + 1",
                           position);
}

static const char *score(writer *kernel, const hr_state *state) {
    if (!state->input) return row_score(kernel, state);
    hr_graph *graph = kernel->draft.graph;
    hr_type type = state->input->type;
    const char *value = hr_draft_value(&kernel->draft, state->input).value,
               *flip = state->kind == HR_STATE_MIN ? "~0ull" : "0";
    if (hr_type_is_float(type)) return hr_graph_format(graph, "hr_float_score(%s, %s)", value, flip);
    return hr_graph_format(graph, "%s(%s) ^ %s", hr_type_is_unsigned(type) ? "(u64)" : "hr_rank_i64", value, flip);
}

/* Starts a kernel, up to the point where it has the row's `slot` and `record`. */
static writer start_kernel(hr_group_kernels *kernels, hr_pipeline *pipeline, const hr_aggregation *aggregation,
                           bool updates) {
    hr_graph *graph = &pipeline->query->graph;
    const hr_grouping *groups = &aggregation->groupings.items[0];
    writer kernel = {hr_draft_new(graph), aggregation, &groups->store->record, hr_pipeline_position(pipeline)};
    hr_draft *draft = &kernel.draft;
    hr_draft_counters(draft, hr_grouping_counter(aggregation->groupings.count));
    hr_draft_steps(draft, &pipeline->steps);
    /* Inputs are loaded ahead of the search, so that they are in flight together. */
    for (size_t i = 0; updates && i < aggregation->states.count; i++) {
        const hr_state *state = aggregation->states.items[i];
        if (state->filter) hr_draft_value(draft, state->filter);
        if (state->input && state->kind != HR_STATE_CHOSEN) hr_draft_value(draft, state->input);
    }
    const char *unplaced = hr_draft_parameter(draft, HR_PARAMETER(graph, hr_unplaced_rows, &kernels->unplaced));
    const char *where = hr_graph_format(graph, "%s, args->head.counters + %d, row", unplaced, HR_DEFERRED_COUNTER);
    kernel.defer = hr_graph_format(graph, "hr_group_defer(%s)", where);
    kernel.table = hr_draft_parameter(draft, groups->table);
    kernel.heap = hr_graph_format(graph, "&%s, args->head.counters + %zu + HR_GROUP_HEAP_TAKEN", kernel.table,
                                  hr_grouping_counter(0));
    hr_line(&draft->body, "u32 slot = %s;",
            groups->count ? hr_grouping_write_search(groups, draft, 0, hr_grouping_counter(0)) : "0");
    hr_line(&draft->body, "if (slot == HR_NO_ROW) { hr_group_miss(&%s, %s); break; }", kernel.table, where);
    hr_line(&draft->body, "u64 *record = %s.records + (u64)slot * %u; bool fitted = true;", kernel.table,
            hr_record_words(kernel.record));
    return kernel;
}

/* A slot changes when the table grows, but the position of one of the group's rows does not. */
static void write_label(writer *kernel) {
    const char *position = hr_draft_value(&kernel->draft, kernel->position).value;
    hr_line(&kernel->draft.body, "u64 label = hr_first_offer(record + %u, (u64)%s + 1);",
            hr_field_word(kernel->record, kernel->aggregation->label_field), position);
}

/* What may be repeated: everything but the updates of cached words. */
static void write_preparation(writer *kernel, const hr_state *state, size_t number) {
    hr_draft *draft = &kernel->draft;
    hr_writer *body = &draft->body;
    if (state->kind == HR_STATE_DISTINCT) {
        size_t set = state->set;
        const char *search =
            hr_grouping_write_search(&kernel->aggregation->groupings.items[set], draft, set, hr_grouping_counter(set));
        hr_line(body, "u32 had%zu = added%zu; if (%s) fitted &= %s != HR_NO_ROW;", set, set, takes_row(kernel, state),
                search);
    } else if (state->kind == HR_STATE_DEVIATIONS) {
        hr_line(body, "f64 distance%zu = %s ? hr_from_pivot(record + %u, %s) : 0;", number, takes_row(kernel, state),
                hr_field_word(kernel->record, state->extra), hr_draft_value(draft, state->input).value);
    } else if (state->field.section == HR_CHAMPIONS) {
        hr_line(body, "if (%s) fitted &= hr_champion_offer%s(%s, record + %u, %s, %d);", takes_row(kernel, state),
                hr_type_is_text(state->input->type) ? "" : "_wide", kernel->heap,
                hr_field_word(kernel->record, state->field), hr_draft_value(draft, state->input).value,
                state->kind == HR_STATE_MIN ? -1 : 1);
    }
}

/* The cached words are at `words`, `stride` apart. */
static void write_update(writer *kernel, const hr_state *state, size_t number) {
    hr_draft *draft = &kernel->draft;
    hr_writer *body = &draft->body;
    if (state->field.section < HR_WHOLE_SUMS) return;
    u32 word = hr_field_word(kernel->record, state->field) - hr_section_start(kernel->record, HR_WHOLE_SUMS);
    const char *at = hr_graph_format(draft->graph, "words + %u * stride", word);
    const char *when = hr_graph_format(draft->graph, "if (fitted && %s)", takes_row(kernel, state));
    const char *input = state->input ? hr_draft_value(draft, state->input).value : NULL;
    if (state->kind == HR_STATE_DISTINCT) /* the value will not be new when a deferred row comes again */
        hr_line(body, "if (added%zu != had%zu) hr_atomic_add_u64(%s, 1);", state->set, state->set, at);
    else if (state->kind == HR_STATE_DEVIATIONS)
        hr_line(body,
                "%s { f64 distance = distance%zu; hr_add_float(%s, stride, distance, 0); "
                "hr_add_float(%s + HR_FLOAT_SUM_WORDS * stride, stride, distance * distance, 0); }",
                when, number, at, at);
    else if (state->field.section == HR_WHOLE_SUMS)
        hr_line(body, "%s hr_atomic_add_u64(%s, (u64)%s);", when, at, state->kind == HR_STATE_COUNT ? "1" : input);
    else if (state->field.section == HR_FLOAT_SUMS)
        hr_line(body, "%s hr_add_float(%s, stride, %s, 0);", when, at, input);
    else if (state->field.section == HR_WIDE_SUMS)
        hr_line(body, "%s hr_add_wide(%s, stride, %s);", when, at, input);
    else
        hr_line(body, "%s hr_atomic_max_u64(%s, %s);", when, at, score(kernel, state));
}

static void write_updates(writer *kernel) {
    for (size_t i = 0; i < kernel->aggregation->states.count; i++)
        write_update(kernel, kernel->aggregation->states.items[i], i);
}

/* The updates are written twice, so that the compiler knows which memory each atomic is in. */
static void write_cached_updates(writer *kernel, hr_group_kernels *kernels) {
    hr_draft *draft = &kernel->draft;
    const hr_record *record = kernel->record;
    u32 first = hr_section_start(record, HR_WHOLE_SUMS), count = hr_cached_word_count(record);
    const char *shape = hr_draft_parameter(draft, HR_PARAMETER(draft->graph, hr_cache_shape, &kernels->cache));
    hr_draft_value(draft, kernel->position);
    hr_line(&draft->before, "HR_SHARED hr_group_cache cache; hr_cache_clear(&cache, %s, %u);", shape, count);
    hr_line(&draft->body, "u32 cell = hr_cache_find(&cache, %s, %u, slot);", shape, count);
    hr_line(&draft->body, "if (cell != HR_NO_ROW) { u64 *words = cache.cells + cell; u32 stride = %s.replicas;", shape);
    write_updates(kernel);
    hr_line(&draft->body, "} else { u64 *words = record + %u; u32 stride = 1;", first);
    write_updates(kernel);
    hr_line(&draft->body, "}");
    hr_line(&draft->after, "hr_cached_words kinds = {%u, %u, %u, %u};", hr_section_start(record, HR_FLOAT_SUMS) - first,
            hr_section_start(record, HR_MAXIMA) - first, hr_section_start(record, HR_WIDE_SUMS) - first, count);
    hr_line(&draft->after, "hr_cache_flush(&cache, %s, kinds, %s.records + %u, %u);", shape, kernel->table, first,
            hr_record_words(record));
}

static void write_choice(writer *kernel, const hr_state *state) {
    hr_writer *body = &kernel->draft.body;
    hr_type type = state->input->type;
    hr_operand input = hr_draft_value(&kernel->draft, state->input);
    u32 word = hr_field_word(kernel->record, state->field);
    hr_line(body, "if (chosen%u) {", state->row->field.index);
    if (state->input->facts.nullable)
        hr_line(body, "record[%u] = %s;", hr_field_word(kernel->record, state->extra), input.valid);
    if (hr_type_is_text(type))
        hr_line(body, "if (%s) fitted &= hr_record_set_text(%s, record + %u, %s);", input.valid, kernel->heap, word,
                input.value);
    else
        hr_line(body, "record[%u] = %s(%s);", word, hr_type_is_float(type) ? "hr_bits_of_f64" : "(u64)", input.value);
    if (hr_type_storage(type) == HR_STORE_I128) hr_line(body, "record[%u] = (u64)(%s >> 64);", word + 1, input.value);
    hr_line(body, "}");
}

static void write_choices(writer *kernel) {
    const hr_aggregation *aggregation = kernel->aggregation;
    hr_writer *body = &kernel->draft.body;
    hr_line(body, "bool chosen = false;");
    for (size_t i = 0; i < aggregation->states.count; i++) {
        const hr_state *state = aggregation->states.items[i];
        if (state->kind != HR_STATE_FIRST_ROW && state->kind != HR_STATE_LAST_ROW) continue;
        hr_line(body, "bool chosen%u = record[%u] == %s; chosen |= chosen%u;", state->field.index,
                hr_field_word(kernel->record, state->field), row_score(kernel, state), state->field.index);
    }
    hr_line(body, "if (!chosen) break;");
    for (size_t i = 0; i < aggregation->states.count; i++)
        if (aggregation->states.items[i]->kind == HR_STATE_CHOSEN) write_choice(kernel, aggregation->states.items[i]);
}

hr_status hr_group_kernels_compile(hr_group_kernels *kernels, hr_pipeline *pipeline, const hr_aggregation *aggregation,
                                   hr_error *err) {
    writer kernel = start_kernel(kernels, pipeline, aggregation, true);
    if (aggregation->label) write_label(&kernel);
    for (size_t i = 0; i < aggregation->states.count; i++) write_preparation(&kernel, aggregation->states.items[i], i);
    if (hr_cached_word_count(kernel.record)) write_cached_updates(&kernel, kernels);
    hr_line(&kernel.draft.body, "if (!fitted) %s;", kernel.defer);
    HR_CHECK(hr_pipeline_compile(pipeline, &kernel.draft, "pipeline_group", &kernels->update, err));
    if (!aggregation->chooses) return HR_OK;

    kernel = start_kernel(kernels, pipeline, aggregation, false);
    write_choices(&kernel);
    hr_line(&kernel.draft.body, "if (!fitted) %s;", kernel.defer);
    return hr_pipeline_compile(pipeline, &kernel.draft, "pipeline_choose", &kernels->choose, err);
}
