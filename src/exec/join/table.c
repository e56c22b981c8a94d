#include "exec/join/table.h"

#include "base/numbers.h"
#include "exec/sort/sort.h"
#include "primitives/primitives.h"

#include <string.h>

/* A dense index takes two bits for each possible code. It is chosen when that is about what slots would take, and at
 * up to a much larger cost per row while it is small outright, since probes in key order then read it in order. */
enum { CODES_PER_DENSE_BYTE = 4, SLOT_BYTES_PER_ROW = 32, SPARSE_BYTES_PER_ROW = 4096, BITS_PER_WORD = 64 };

/* Clearing a larger index than this, for codes that the rows may not have, could cost more than measuring them. */
enum { MOST_CLAIMED_CODES = 1 << 26 };

/* Slots, and the lists of rows that share a key. */
enum { MOST_INDEX_BYTES_PER_ROW = 48 };

hr_value *hr_join_comparable(hr_graph *graph, hr_value *key) {
    return hr_type_is_float(key->type) ? hr_value_rank(graph, key) : key;
}

hr_value *hr_join_code(hr_graph *graph, const hr_join_table *table, hr_value *const *keys) {
    if (table->exact_key) return hr_value_rank(graph, keys[0]);
    hr_value *code = hr_value_hash(graph, keys, table->key_count);
    for (size_t i = 0; i < table->key_count && !table->needs.nulls_equal; i++)
        if (keys[i]->facts.nullable)
            code = hr_value_new(graph, &(hr_recipe){code->type, {HR_OP("same")}, HR_ARGS(code, keys[i])});
    return code;
}

void hr_join_table_close(void *table) {
    hr_join_table *closing = table;
    hr_scope_close(&closing->scope);
    hr_stash_close(&closing->stash);
    if (closing->state_bytes) hr_query_count_state(closing->query, &closing->state_bytes, 0);
}

int64_t hr_join_footprint(const hr_stash *stash, size_t key_count) {
    return stash->bytes + (key_count ? stash->chunks.rows * MOST_INDEX_BYTES_PER_ROW : 0);
}

bool hr_join_fits(const hr_stash *stash, size_t key_count, int64_t budget) {
    if (stash->chunks.rows <= 1) return true;
    return stash->chunks.rows <= HR_MAX_CHUNK_ROWS && hr_join_footprint(stash, key_count) <= budget;
}

int64_t hr_join_budget(const hr_query *query, size_t key_count) {
    hr_join_policy policy = query->control->joins;
    int64_t memory = hr_query_state_bytes(query);
    if (key_count == 0 || (query->nesting.depth > 0 && !query->nesting.keeps_policy)) return memory;
    if (policy.strategy == HR_JOINS_SHUFFLE) return 0;
    return policy.strategy == HR_JOINS_AUTO && policy.broadcast_bytes ? hr_min(memory, policy.broadcast_bytes) : memory;
}

static const hr_join_key *upload_keys(hr_scope *scope, hr_graph *graph, const hr_join_table *table) {
    hr_join_key *keys = HR_GRAPH_NEW(graph, hr_join_key, table->key_count);
    if (!keys) {
        hr_scope_note(scope, hr_no_memory(scope->err));
        return NULL;
    }
    for (size_t i = 0; i < table->key_count; i++) {
        const hr_column *column = &table->columns[table->payload_count + 1 + i];
        keys[i] = (hr_join_key){hr_scope_pin_column(scope, column),
                                hr_type_is_text(column->type) ? 0 : (u64)hr_type_width(column->type)};
    }
    return hr_scope_put(scope, keys, (int64_t)(table->key_count * sizeof *keys));
}

static bool is_dense(const hr_join_table *table, const hr_join_index *index) {
    const hr_query *query = table->query;
    if (!table->exact_key || !hr_query_uses(query, HR_PASS_DENSE_JOINS)) return false;
    int64_t sparse = hr_min(table->rows * SPARSE_BYTES_PER_ROW, query->run->chunk_bytes / 2);
    return (index->high - index->low) / CODES_PER_DENSE_BYTE <= (u64)hr_max(table->rows * SLOT_BYTES_PER_ROW, sparse);
}

/* Memory for the table to keep. A failure also fails `scope`, where the work is done. */
static void *keep(hr_scope *scope, hr_join_table *table, int64_t bytes, int fill) {
    if (scope->status != HR_OK) return NULL;
    void *memory = hr_scope_scratch(&table->scope, bytes);
    hr_query_count_state(table->query, &table->state_bytes, table->state_bytes + bytes);
    if (hr_scope_note(scope, table->scope.status) && fill >= 0) hr_scope_fill(scope, memory, fill, bytes);
    return memory;
}

enum { UNFILLED = -1 };

static void index_densely(hr_scope *scope, hr_join_table *table, hr_join_build_args *args) {
    int64_t words = (int64_t)((args->index.high - args->index.low) / BITS_PER_WORD) + 1;
    args->index.bits = keep(scope, table, words * (int64_t)sizeof(u64), 0);
    if (table->needs.finds_rows) args->counts = hr_scope_zeros(scope, words * (int64_t)sizeof(u32));
    HR_LAUNCH(scope, hr_join_set_bits, table->rows, *args);
    if (!table->needs.finds_rows) return;
    args->index.ranks = keep(scope, table, (words + 1) * (int64_t)sizeof(u64), UNFILLED);
    args->index.rows = keep(scope, table, table->rows * (int64_t)sizeof(u32), UNFILLED);
    hr_prefix_sum(scope, args->counts, words, args->index.ranks);
    HR_LAUNCH(scope, hr_join_place_rows, table->rows, *args);
}

static void index_by_hash(hr_scope *scope, hr_join_table *table, hr_join_build_args *args) {
    int64_t slots = hr_next_power_of_two(2 * table->rows);
    args->index.slots = keep(scope, table, slots * (int64_t)sizeof(u64), 0xFF);
    args->index.mask = (u64)slots - 1;
    HR_LAUNCH(scope, hr_join_represent, table->rows, *args);
}

/* Representatives are sorted as the starts are, so a stable sort by them lists each key's rows in order. */
static void list_members_in_order(hr_scope *scope, hr_join_table *table, hr_buffer *representatives) {
    hr_chunk *chunk = hr_chunk_new(1, table->rows);
    if (!chunk) {
        hr_scope_note(scope, hr_no_memory(scope->err));
        return;
    }
    chunk->columns[0] = (hr_column){HR_TYPE(HR_UINT32), .values.buffer = hr_buffer_retain(representatives)};
    hr_scope_copy(scope, table->members, hr_sort_rows(scope, chunk, &(hr_sort_column){0}, 1),
                  table->rows * (int64_t)sizeof(u32));
    hr_chunk_free(chunk);
}

static void group_rows(hr_scope *scope, hr_join_table *table, hr_join_build_args *args) {
    bool lists = table->needs.lists_matches && !table->unique;
    if (!lists && !table->needs.marks_matches) return;
    int64_t row_id_bytes = table->rows * (int64_t)sizeof(u32);
    hr_buffer *representatives;
    args->representatives = hr_scope_alloc(scope, row_id_bytes, &representatives);
    if (lists) {
        args->counts = hr_scope_zeros(scope, row_id_bytes);
        args->places = hr_scope_scratch(scope, row_id_bytes);
    }
    HR_LAUNCH(scope, hr_join_represent, table->rows, *args);
    if (table->needs.marks_matches) {
        table->representatives = hr_scope_pin(&table->scope, representatives);
        table->matched = keep(scope, table, table->rows, 0);
    }
    if (lists) {
        args->starts = table->starts = keep(scope, table, (table->rows + 1) * (int64_t)sizeof(u64), UNFILLED);
        args->members = table->members = keep(scope, table, row_id_bytes, UNFILLED);
        hr_prefix_sum(scope, args->counts, table->rows, table->starts);
        if (table->needs.stable)
            list_members_in_order(scope, table, representatives);
        else
            HR_LAUNCH(scope, hr_join_list_members, table->rows, *args);
    }
    hr_buffer_release(representatives);
}

/* Measuring the codes takes a launch and a wait, so the key's statistics are tried first. They may be false. */
static bool claim_bounds(const hr_join_table *table, hr_join_index *index) {
    const hr_value *key = table->exact_key;
    if (!key->facts.bounded || key->facts.low > key->facts.high) return false;
    index->low = hr_rank_whole(key->type, key->facts.low);
    index->high = hr_rank_whole(key->type, key->facts.high);
    return index->high - index->low < MOST_CLAIMED_CODES && is_dense(table, index);
}

/* False if the index lacks some rows, since they lie outside its bounds. */
static bool fill_index(hr_scope *scope, hr_join_table *table, hr_join_build_args *args) {
    hr_join_totals totals = {0};
    args->totals = hr_scope_zeros(scope, sizeof totals);
    if (is_dense(table, &args->index)) {
        index_densely(scope, table, args);
    } else {
        hr_scope_pin(&table->scope, table->columns[table->payload_count].values.buffer);
        index_by_hash(scope, table, args);
    }
    hr_scope_download(scope, &totals, args->totals, sizeof totals);
    table->distinct_keys = table->rows - (int64_t)totals.duplicates;
    return !totals.strays;
}

static void measure_bounds(hr_scope *scope, hr_join_build_args *args) {
    hr_join_totals totals = {0};
    args->totals = hr_scope_zeros(scope, sizeof totals);
    HR_LAUNCH(scope, hr_join_bounds, args->row_count, *args);
    hr_scope_download(scope, &totals, args->totals, sizeof totals);
    args->index = (hr_join_index){~totals.inverted_low, totals.high, .codes = args->index.codes};
}

static void build_index(hr_scope *scope, hr_graph *graph, hr_join_table *table) {
    hr_device_column codes = hr_scope_pin_column(scope, &table->columns[table->payload_count]);
    hr_join_build_args args = {
        .index = {.high = UINT64_MAX, .codes = codes.values}, .valid = codes.valid, .row_count = (u32)table->rows};
    if (!table->exact_key) {
        args.keys = upload_keys(scope, graph, table);
        args.key_count = (u32)table->key_count;
        fill_index(scope, table, &args);
    } else if (!claim_bounds(table, &args.index) || !fill_index(scope, table, &args)) {
        measure_bounds(scope, &args);
        fill_index(scope, table, &args);
    }
    if (scope->status != HR_OK) return;
    table->index = args.index;
    table->unique = table->distinct_keys == table->rows;
    group_rows(scope, table, &args);
}

hr_status hr_join_table_index(hr_query *query, hr_join_table *table, hr_error *err) {
    hr_chunk_list *list = &table->stash.chunks;
    hr_query_count_state(query, &table->state_bytes, table->stash.bytes);
    table->rows = table->distinct_keys = list->rows;
    table->unique = table->key_count ? true : table->rows == 1;
    if (table->rows == 0) return HR_OK;
    hr_scope scope = hr_scope_open_watched(query->run, &query->control->watch, err);
    list->chunks[0] = hr_chunk_concat(&scope, list->chunks, list->count);
    list->count = 1;
    HR_CHECK(hr_scope_close(&scope));
    memcpy(table->columns, list->chunks[0]->columns, table->column_count * sizeof *table->columns);
    if (table->key_count) build_index(&scope, &query->graph, table);
    hr_scope_note(&scope, table->scope.status);
    return hr_scope_close(&scope);
}

hr_values hr_join_row(hr_graph *graph, const hr_join_table *table, hr_values payload, hr_values keys) {
    hr_values values = payload;
    if (keys.count) HR_GRAPH_PUSH(graph, values, hr_join_code(graph, table, keys.items));
    for (size_t i = 0; i < keys.count && !table->exact_key; i++)
        HR_GRAPH_PUSH(graph, values, hr_join_comparable(graph, keys.items[i]));
    return values;
}

hr_status hr_join_table_open(hr_pipeline *pipeline, hr_values payload, hr_values keys, const hr_join_needs *needs,
                             hr_join_table **out, hr_error *err) {
    hr_query *query = pipeline->query;
    hr_join_table *table = hr_query_own(query, sizeof *table, hr_join_table_close);
    if (!table) return hr_no_memory(err);
    *table = (hr_join_table){*needs,         keys.count,     .payload_count = payload.count,
                             .index.low = 1, .query = query, .scope = hr_scope_open(query->run, err)};
    if (keys.count == 1 && !needs->nulls_equal && hr_type_width(keys.items[0]->type) <= (int)sizeof(u64))
        table->exact_key = keys.items[0];
    hr_values values = hr_join_row(&query->graph, table, payload, keys);
    table->column_count = values.count;
    table->columns = HR_GRAPH_NEW(&query->graph, hr_column, values.count);
    HR_CHECK(hr_stash_open(&table->stash, pipeline, values, err));
    table->facts = table->stash.facts;
    table->pipeline = pipeline->number;
    *out = table;
    return HR_OK;
}
