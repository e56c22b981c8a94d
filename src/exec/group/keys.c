#include "exec/group/keys.h"

#include "base/numbers.h"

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
    hr_function add_digit = {HR_OP("add_digit"), .nulls = HR_NULL_NEVER, .failure = HR_CORRUPT,
                             .failure_message =
                                 "a column with values outside the bounds that its file's statistics give"};
    hr_value *code = hr_value_constant(graph, HR_TYPE(HR_UINT64), 0);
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

static void pack(hr_graph *graph, hr_value **word, hr_function function, hr_value *part) {
    function.nulls = HR_NULL_NEVER;
    *word = HR_VALUE(graph, HR_TYPE(HR_UINT64), function, HR_ARGS(*word, part));
}

/* `parts` has the words, and then each text and its view. */
static void pack_key(hr_graph *graph, const hr_key *key, hr_value **parts, u32 word_count) {
    hr_value *value = key->value, **word = &parts[key->bit / WORD_BITS];
    u32 bits = bits_of(value);
    if (value->facts.nullable)
        pack(graph, &parts[key->null_bit / WORD_BITS], (hr_function){HR_OP("pack_null", key->null_bit % WORD_BITS)},
             value);
    if (bits == 0) {
        hr_type pair = {HR_DECIMAL, .precision = HR_MAX_PRECISION};
        parts[word_count + 2 * key->bit] = value;
        parts[word_count + 2 * key->bit + 1] =
            HR_VALUE(graph, pair, {HR_OP("view"), .nulls = HR_NULL_NEVER}, HR_ARGS(value));
        return;
    }
    hr_function put = {HR_OP("pack_key", hr_min(bits, WORD_BITS), key->bit % WORD_BITS)};
    pack(graph, word, put, hr_type_is_float(value->type) ? hr_value_rank(graph, value) : value);
    if (bits > WORD_BITS) pack(graph, word + 1, put, hr_value_map(graph, HR_TYPE(HR_UINT64), "high_word", value));
}

hr_value *hr_grouping_search(const hr_grouping *grouping, hr_draft *draft, hr_value *takes, size_t first_counter) {
    hr_graph *graph = draft->graph;
    const hr_record *record = &grouping->store->record;
    u32 words = record->words[HR_KEY_WORDS], count = 2 + (grouping->code ? 1 : words + 2 * grouping->text_count);
    hr_value **args = HR_GRAPH_NEW(graph, hr_value *, count);
    if (!args) return &graph->placeholder;
    args[0] = hr_draft_tally(draft, first_counter + HR_GROUPS_ADDED);
    args[1] = takes;
    args[2] = grouping->code;
    for (u32 i = 0; i < words; i++) args[2 + i] = hr_value_constant(graph, HR_TYPE(HR_UINT64), 0);
    for (size_t i = 0; !grouping->code && i < grouping->count; i++)
        pack_key(graph, &grouping->keys[i], args + 2, words);
    hr_function find = {HR_OP(grouping->code ? "find_code" : "find_key", hr_record_words(record),
                              (int64_t)first_counter, grouping->text_count),
                        .nulls = HR_NULL_NEVER};
    return hr_draft_run(draft, HR_VALUE(graph, HR_TYPE(HR_UINT64), find, args, count, &grouping->table, 1));
}

hr_record_reader hr_record_reader_at(hr_graph *graph, const hr_grouping *grouping, hr_value *slot) {
    hr_value *words = hr_value_constant(graph, HR_TYPE(HR_UINT64), hr_record_words(&grouping->store->record));
    return (hr_record_reader){graph, grouping,
                              HR_VALUE(graph, words->type, {HR_OP("combine_whole", '*')}, HR_ARGS(slot, words))};
}

hr_value *hr_record_value(const hr_record_reader *reader, hr_type type, hr_function function, hr_value *extra) {
    hr_value *args[] = {reader->start, extra};
    return HR_VALUE(reader->graph, type, function, args, extra ? 2 : 1, &reader->grouping->table, 1);
}

hr_value *hr_record_exceeds(const hr_record_reader *reader, u32 word, hr_value *least) {
    if (!least) least = hr_value_constant(reader->graph, HR_TYPE(HR_UINT64), 0);
    return hr_record_value(reader, HR_TYPE(HR_BOOLEAN), (hr_function){HR_OP("record_exceeds", word)}, least);
}

static hr_value *decoded_key(const hr_record_reader *reader, size_t index) {
    const hr_grouping *grouping = reader->grouping;
    const hr_key *key = &grouping->keys[index];
    hr_function read = {HR_OP("record_digit", index == 0, index + 1 == grouping->count),
                        .adds_nulls = key->value->facts.nullable};
    return HR_VALUE(reader->graph, key->value->type, read, HR_ARGS(reader->start),
                    HR_PARAMETERS(grouping->table, HR_PARAMETER(reader->graph, hr_group_digit, &key->digit)));
}

static hr_value *unpacked_key(const hr_record_reader *reader, const hr_key *key) {
    hr_type type = key->value->type;
    hr_function read = {HR_OP("record_value", 1 + key->bit / WORD_BITS, hr_shape_of(type), key->bit % WORD_BITS)};
    if (hr_type_is_text(type))
        read.fixed[0] = hr_section_start(&reader->grouping->store->record, HR_VIEWS) + 2 * key->bit;
    if (hr_type_is_float(type)) read = (hr_function){HR_OP("record_float_score", 1 + key->bit / WORD_BITS, 0)};
    hr_value *value = hr_record_value(reader, type, read, NULL);
    if (!key->value->facts.nullable) return value;
    hr_function is_given = {HR_OP("record_lacks_bit", 1 + key->null_bit / WORD_BITS, key->null_bit % WORD_BITS)};
    return hr_value_only_if(reader->graph, value, hr_record_value(reader, HR_TYPE(HR_BOOLEAN), is_given, NULL));
}

hr_value *hr_record_key(const hr_record_reader *reader, size_t key) {
    const hr_key *held = &reader->grouping->keys[key];
    hr_value *value = reader->grouping->code ? decoded_key(reader, key) : unpacked_key(reader, held);
    value->facts = held->value->facts;
    value->facts.encoded = false;
    return value;
}
