#include "exec/group/keys.h"

enum { WORD_BITS = 64 };

static const double MAX_CODES = 0x1p62;

static bool find_range(const hr_value *key, const hr_run *run, hr_group_digit *digit) {
    if (!hr_type_is_whole(key->type)) return false;
    hr_column_facts facts = key->facts;
    if (!facts.bounded || (facts.is_hearsay && !run->trusts_statistics) || facts.low > facts.high) {
        int bits = key->type.id == HR_BOOLEAN ? 1 : 8 * hr_type_width(key->type);
        if (bits == WORD_BITS) return false;
        facts.low = key->type.id == HR_BOOLEAN || hr_type_is_unsigned(key->type) ? 0 : -((int64_t)1 << (bits - 1));
        facts.high = facts.low + ((int64_t)1 << bits) - 1;
    }
    if ((double)facts.high - (double)facts.low > MAX_CODES) return false;
    u64 span = (u64)facts.high - (u64)facts.low + 1;
    *digit = (hr_group_digit){(u64)facts.low, span, span + facts.nullable};
    return true;
}

static bool find_digits(hr_grouping *grouping, const hr_run *run) {
    u64 codes = 1;
    for (size_t i = 0; i < grouping->count; i++) {
        hr_group_digit *digit = &grouping->keys[i].digit;
        if (!find_range(grouping->keys[i].value, run, digit) || (double)codes * (double)digit->radix > MAX_CODES)
            return false;
        digit->stride = codes;
        codes *= digit->radix;
    }
    grouping->store->codes = (int64_t)codes;
    return true;
}

static hr_value *code_of(hr_graph *graph, const hr_grouping *grouping) {
    hr_function add_digit = {.code = "u64 digit = ?1 ? (u64)$1 - @0.low : @0.span;"
                                     " if (?1 && digit >= @0.span) { $fail; digit = 0; } $r = $0 + digit * @0.stride;",
                             .nulls = HR_NULL_NEVER,
                             .failure = HR_CORRUPT,
                             .failure_message =
                                 "a column with values outside the bounds that its file's statistics give"};
    hr_value *code = hr_value_new(graph, &(hr_recipe){HR_TYPE(HR_UINT64), {.code = "$r = 0;"}});
    for (size_t i = 0; i < grouping->count; i++) {
        hr_key *key = &grouping->keys[i];
        hr_parameter *digit = HR_PARAMETER(graph, hr_group_digit, &key->digit);
        code =
            hr_value_new(graph, &(hr_recipe){code->type, add_digit, HR_ARGS(code, key->value), HR_PARAMETERS(digit)});
    }
    return code;
}

static u32 bits_of(const hr_value *key) {
    if (hr_type_is_text(key->type)) return 0;
    return hr_type_is_float(key->type) ? WORD_BITS : 8 * (u32)hr_type_width(key->type);
}

/* Widest first, so that no key straddles two words. */
static void pack_keys(hr_grouping *grouping) {
    hr_group_store *store = grouping->store;
    u32 bits = 0;
    for (u32 width = 2 * WORD_BITS; width >= 8; width /= 2) {
        for (size_t i = 0; i < grouping->count; i++) {
            if (bits_of(grouping->keys[i].value) != width) continue;
            grouping->keys[i].bit = bits;
            bits += width;
        }
    }
    for (size_t i = 0; i < grouping->count; i++) {
        hr_key *key = &grouping->keys[i];
        if (key->value->facts.nullable) key->null_bit = bits++;
        if (!hr_type_is_text(key->value->type)) continue;
        key->bit = grouping->text_count++;
        store->heap_bytes_per_row += key->value->facts.row_bytes;
    }
    hr_record_reserve(&store->record, HR_KEY_WORDS, (bits + WORD_BITS - 1) / WORD_BITS);
    hr_record_reserve(&store->record, HR_VIEWS, 2 * grouping->text_count);
}

bool hr_grouping_init(hr_grouping *grouping, hr_query *query, hr_values keys) {
    hr_graph *graph = &query->graph;
    *grouping = (hr_grouping){hr_group_store_new(query), NULL, HR_GRAPH_NEW(graph, hr_key, keys.count), keys.count};
    if (graph->failed) return false;
    grouping->table = HR_PARAMETER(graph, hr_group_table, &grouping->store->table);
    for (size_t i = 0; i < keys.count; i++) grouping->keys[i].value = keys.items[i];
    if ((keys.count == 0 || hr_query_uses(query, HR_PASS_DENSE_GROUPS)) && find_digits(grouping, query->run))
        grouping->code = code_of(graph, grouping);
    else
        pack_keys(grouping);
    return !graph->failed;
}

static void write_packing(hr_draft *draft, const hr_key *key, size_t name) {
    hr_operand operand = hr_draft_value(draft, key->value);
    hr_writer *body = &draft->body;
    u32 word = key->bit / WORD_BITS, bits = bits_of(key->value);
    if (key->value->facts.nullable)
        hr_line(body, "words%zu[%u] |= (u64)!%s << %u;", name, key->null_bit / WORD_BITS, operand.valid,
                key->null_bit % WORD_BITS);
    if (bits == 0)
        hr_line(body, "texts%zu[%u] = hr_viewed(%s ? %s : hr_str(0, 0));", name, key->bit, operand.valid,
                operand.value);
    else if (hr_type_is_float(key->value->type))
        hr_line(body, "if (%s) words%zu[%u] = hr_rank_f64(%s);", operand.valid, name, word, operand.value);
    else
        hr_line(body, "if (%s) words%zu[%u] |= (u64)(u%u)%s << %u;", operand.valid, name, word,
                bits > WORD_BITS ? WORD_BITS : bits, operand.value, key->bit % WORD_BITS);
    if (bits > WORD_BITS)
        hr_line(body, "if (%s) words%zu[%u] = (u64)(%s >> 64);", operand.valid, name, word + 1, operand.value);
}

const char *hr_grouping_write_search(const hr_grouping *grouping, hr_draft *draft, size_t name, size_t first_counter) {
    hr_graph *graph = draft->graph;
    const hr_record *record = &grouping->store->record;
    hr_line(&draft->before, "u32 added%zu = 0;", name);
    hr_line(&draft->after, "hr_add_to_counter(args->head.counters + %zu + HR_GROUPS_ADDED, added%zu);", first_counter,
            name);
    const char *table =
        hr_graph_format(graph, "&%s, %u", hr_draft_parameter(draft, grouping->table), hr_record_words(record));
    const char *report = hr_graph_format(graph, "args->head.counters + %zu, &added%zu", first_counter, name);
    if (grouping->code)
        return hr_graph_format(graph, "hr_group_find_code(%s, %s, %s)", table,
                               hr_draft_value(draft, grouping->code).value, report);
    u32 words = record->words[HR_KEY_WORDS], texts = grouping->text_count;
    hr_line(&draft->body, "u64 words%zu[%u] = {0}; hr_viewed_text texts%zu[%u];", name, words + 1, name, texts + 1);
    for (size_t i = 0; i < grouping->count; i++) write_packing(draft, &grouping->keys[i], name);
    return hr_graph_format(graph, "hr_group_find_key(%s, words%zu, %u, texts%zu, %u, %s)", table, name, words, name,
                           texts, report);
}

hr_value *hr_record_value(const hr_record_reader *reader, hr_type type, hr_function function, hr_parameter *extra) {
    const hr_grouping *grouping = reader->grouping;
    function.code = hr_graph_format(reader->graph, "const u64 *record = @0.records + $0 * %u; %s",
                                    hr_record_words(&grouping->store->record), function.code);
    hr_parameter *parameters[] = {grouping->table, extra};
    return hr_value_new(reader->graph, &(hr_recipe){type, function, &reader->slot, 1, parameters, extra ? 2 : 1});
}

static const char *digit_code(const hr_record_reader *reader, size_t index) {
    const hr_value *key = reader->grouping->keys[index].value;
    return hr_graph_format(reader->graph, "u64 digit = (record[0] - HR_FIRST_TAG)%s%s; $r = (%s)(@1.low + digit);%s",
                           index > 0 ? " / @1.stride" : "", index + 1 < reader->grouping->count ? " % @1.radix" : "",
                           hr_type_spelling(key->type), key->facts.nullable ? " ?r = digit != @1.span;" : "");
}

static const char *unpacking_code(const hr_record_reader *reader, const hr_key *key) {
    hr_graph *graph = reader->graph;
    hr_type type = key->value->type;
    u32 word = 1 + key->bit / WORD_BITS, bits = bits_of(key->value);
    const char *value;
    if (bits == 0)
        value = hr_graph_format(graph, "hr_record_text(&@0, record + %u)",
                                hr_section_start(&reader->grouping->store->record, HR_VIEWS) + 2 * key->bit);
    else if (hr_type_is_float(type))
        value = hr_graph_format(graph, "(%s)hr_float_of_score(record[%u], 0)", hr_type_spelling(type), word);
    else if (bits > WORD_BITS)
        value = hr_graph_format(graph, "hr_wide_of_words(record[%u], record[%u])", word, word + 1);
    else
        value = hr_graph_format(graph, "(%s)(u%u)(record[%u] >> %u)", hr_type_spelling(type), bits, word,
                                key->bit % WORD_BITS);
    if (!key->value->facts.nullable) return hr_graph_format(graph, "$r = %s;", value);
    return hr_graph_format(graph, "$r = %s; ?r = !(record[%u] >> %u & 1);", value, 1 + key->null_bit / WORD_BITS,
                           key->null_bit % WORD_BITS);
}

hr_value *hr_record_key(const hr_record_reader *reader, size_t key) {
    const hr_key *held = &reader->grouping->keys[key];
    bool coded = reader->grouping->code;
    hr_function read = {.code = coded ? digit_code(reader, key) : unpacking_code(reader, held),
                        .adds_nulls = held->value->facts.nullable};
    hr_parameter *digit = coded ? HR_PARAMETER(reader->graph, hr_group_digit, &held->digit) : NULL;
    hr_value *value = hr_record_value(reader, held->value->type, read, digit);
    value->facts = held->value->facts;
    value->facts.encoded = false;
    return value;
}
