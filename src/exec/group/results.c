/* The values that read an aggregate's result out of a finished record. */
#include "exec/group/states.h"

static u32 word_of(const hr_record_reader *reader, hr_field field) {
    return hr_field_word(&reader->grouping->store->record, field);
}

static const char *extreme_code(hr_graph *graph, const hr_state *state, u32 word) {
    hr_type type = state->input->type;
    const char *spelling = hr_type_spelling(type), *flip = state->kind == HR_STATE_MIN ? "~0ull" : "0";
    if (hr_type_is_text(type)) return hr_graph_format(graph, "hr_champion_text(&@0, record[%u])", word);
    if (hr_type_is_float(type))
        return hr_graph_format(graph, "(%s)hr_float_of_score(record[%u], %s)", spelling, word, flip);
    if (!hr_type_is_whole(type)) return hr_graph_format(graph, "hr_champion_wide(&@0, record[%u])", word);
    return hr_graph_format(graph, "(%s)(record[%u] ^ %s%s)", spelling, word, flip,
                           hr_type_is_unsigned(type) ? "" : " ^ 1ull << 63");
}

/* For a value that is held as it is: a float as a Float64, and any smaller whole number in one word. */
static const char *held_code(hr_graph *graph, hr_type type, u32 word) {
    const char *spelling = hr_type_spelling(type);
    if (hr_type_is_text(type)) return hr_graph_format(graph, "hr_record_text(&@0, record + %u)", word);
    if (hr_type_is_float(type)) return hr_graph_format(graph, "(%s)hr_f64_of_bits(record[%u])", spelling, word);
    if (!hr_type_is_whole(type))
        return hr_graph_format(graph, "hr_wide_of_words(record[%u], record[%u])", word, word + 1);
    return hr_graph_format(graph, "(%s)record[%u]", spelling, word);
}

static const char *value_code(const hr_record_reader *reader, const hr_bound_aggregate *aggregate, hr_type type) {
    hr_graph *graph = reader->graph;
    const hr_state *state = aggregate->state;
    u32 word = word_of(reader, state->field), count = aggregate->count ? word_of(reader, aggregate->count->field) : 0;
    hr_aggregate_kind kind = aggregate->definition->kind;
    if (kind == HR_AGG_MEAN)
        return hr_graph_format(graph, "hr_mean(hr_float_sum_at(record + %u, 1), (f64)record[%u])", word, count);
    if (state->kind == HR_STATE_SUM && hr_type_is_float(type))
        return hr_graph_format(graph, "(%s)hr_round_sum(hr_float_sum_at(record + %u, 1)).%s", hr_type_spelling(type),
                               word, kind == HR_AGG_SUM ? "total" : "error");
    switch (state->kind) {
    case HR_STATE_DEVIATIONS: return hr_graph_format(graph, "hr_variance(record + %u, record[%u], @1)", word, count);
    case HR_STATE_MIN:
    case HR_STATE_MAX: return extreme_code(graph, state, word);
    case HR_STATE_FIRST_ROW: return hr_graph_format(graph, "(i64)~record[%u]", word);
    case HR_STATE_LAST_ROW: return hr_graph_format(graph, "(i64)(record[%u] - 1)", word);
    default: return held_code(graph, type, word);
    }
}

/* NULL if the result is never null. */
static const char *validity_code(const hr_record_reader *reader, const hr_bound_aggregate *aggregate) {
    const hr_state *state = aggregate->state;
    bool may_have_no_row = aggregate->filter || reader->grouping->count == 0;
    hr_field witness;
    if (aggregate->count) {
        bool always = state->kind != HR_STATE_DEVIATIONS && !may_have_no_row && !aggregate->input->facts.nullable;
        if (always) return NULL;
        witness = aggregate->count->field;
    } else if (state->kind == HR_STATE_CHOSEN && (state->input->facts.nullable || may_have_no_row)) {
        witness = state->input->facts.nullable ? state->extra : state->row->field;
    } else {
        return NULL;
    }
    return hr_graph_format(reader->graph, "record[%u] > %s", word_of(reader, witness),
                           state->kind == HR_STATE_DEVIATIONS ? "@1" : "0");
}

hr_value *hr_aggregate_result(const hr_record_reader *reader, const hr_bound_aggregate *aggregate, hr_type type,
                              hr_steps *steps) {
    hr_graph *graph = reader->graph;
    const hr_state *state = aggregate->state;
    const char *validity = validity_code(reader, aggregate);
    hr_function read = {.code = hr_graph_format(graph, "$r = %s; ?r = %s;", value_code(reader, aggregate, type),
                                                validity ? validity : "true"),
                        .adds_nulls = validity != NULL};
    if (state->field.section == HR_WIDE_SUMS) {
        read.code = hr_graph_format(graph, "%s if (!hr_wide_sum_fits(record + %u)) $fail;", read.code,
                                    word_of(reader, state->field));
        read.failure = HR_COMPUTE;
        read.failure_message = "overflow in decimal addition in sum";
    }
    u64 *ddof = state->kind == HR_STATE_DEVIATIONS ? HR_GRAPH_NEW(graph, u64, 1) : NULL;
    if (ddof) *ddof = (u64)aggregate->definition->ddof;
    hr_value *result = hr_record_value(reader, type, read, ddof ? HR_PARAMETER(graph, u64, ddof) : NULL);
    if (hr_type_is_text(type)) result->facts.row_bytes = aggregate->input->facts.row_bytes;
    if (read.failure != HR_OK) HR_GRAPH_PUSH(graph, *steps, (hr_step){result, false});
    return result;
}
