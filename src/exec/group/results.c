/* The values that read an aggregate's result out of a finished record. */
#include "exec/group/states.h"

static u32 word_of(const hr_record_reader *reader, hr_field field) {
    return hr_field_word(&reader->grouping->store->record, field);
}

static hr_function extreme(const hr_state *state, u32 word) {
    hr_type type = state->input->type;
    int64_t flip = state->kind == HR_STATE_MIN ? -1 : 0;
    if (hr_type_is_float(type)) return (hr_function){HR_OP("record_float_score", word, flip)};
    if (!hr_type_is_whole(type)) return (hr_function){HR_OP("record_champion", word, hr_type_is_text(type))};
    return (hr_function){HR_OP("record_score", word, hr_type_is_unsigned(type) ? flip : flip ^ INT64_MIN)};
}

static hr_function reading(const hr_record_reader *reader, const hr_bound_aggregate *aggregate, hr_type type) {
    const hr_state *state = aggregate->state;
    u32 word = word_of(reader, state->field), count = aggregate->count ? word_of(reader, aggregate->count->field) : 0;
    hr_aggregate_kind kind = aggregate->definition->kind;
    const char *own = hr_aggregate_definition_of(kind)->reading;
    if (own) return (hr_function){HR_OP(own, word, count)};
    if (state->field.section == HR_WIDE_SUMS)
        return (hr_function){HR_OP("record_wide_sum", word), .failure = HR_COMPUTE,
                             .failure_message = "overflow in decimal addition in sum"};
    if (state->kind == HR_STATE_SUM && hr_type_is_float(type))
        return (hr_function){HR_OP("record_float_sum", word, kind == HR_AGG_SUM_ERROR)};
    switch (state->kind) {
    case HR_STATE_MIN:
    case HR_STATE_MAX: return extreme(state, word);
    case HR_STATE_FIRST_ROW: return (hr_function){HR_OP("record_score", word, -1, 0)};
    case HR_STATE_LAST_ROW: return (hr_function){HR_OP("record_score", word, 0, -1)};
    default: return (hr_function){HR_OP("record_value", word, hr_shape_of(type))};
    }
}

/* The field that is zero, or at most ddof, where the result is null. NULL if it never is. */
static const hr_field *witness_of(const hr_record_reader *reader, const hr_bound_aggregate *aggregate) {
    const hr_state *state = aggregate->state;
    bool may_have_no_row = aggregate->filter || reader->grouping->count == 0;
    if (aggregate->count) {
        bool always = state->kind != HR_STATE_DEVIATIONS && !may_have_no_row && !aggregate->input->facts.nullable;
        return always ? NULL : &aggregate->count->field;
    }
    if (state->kind != HR_STATE_CHOSEN) return NULL;
    return state->input->facts.nullable ? &state->extra : may_have_no_row ? &state->row->field : NULL;
}

hr_value *hr_aggregate_result(const hr_record_reader *reader, const hr_bound_aggregate *aggregate, hr_type type,
                              hr_steps *steps) {
    hr_graph *graph = reader->graph;
    uint64_t *word = aggregate->state->kind == HR_STATE_DEVIATIONS ? HR_GRAPH_NEW(graph, uint64_t, 1) : NULL;
    if (word) *word = (uint64_t)aggregate->definition->ddof;
    if (graph->failed) return &graph->placeholder;
    hr_value *ddof = word ? hr_value_word(graph, word) : NULL;
    hr_value *result = hr_record_value(reader, type, reading(reader, aggregate, type), ddof);
    if (hr_type_is_text(type)) result->facts.row_bytes = aggregate->input->facts.row_bytes;
    if (result->function.failure != HR_OK) HR_GRAPH_PUSH(graph, *steps, (hr_step){result, false});
    const hr_field *witness = witness_of(reader, aggregate);
    return witness ? hr_value_only_if(graph, result, hr_record_exceeds(reader, word_of(reader, *witness), ddof))
                   : result;
}
