#include "exec/group/store.h"

#include "base/numbers.h"

#include <math.h>

enum { MIN_SLOTS = 64, MIN_HEAP_BYTES = 1024, ALWAYS_DIRECT_CODES = 1 << 16 };

/* Clearing and scanning this many empty records costs less than hashing one group's rows. */
enum { DIRECT_CODES_PER_GROUP = 6 };

static const double USUAL_LOAD = 0.5, HIGH_LOAD = 0.7;
static const int64_t MAX_SLOTS = (int64_t)HR_NO_ROW - 1, MAX_HEAP_BYTES = 64 * HR_GIB;

static void free_buffer(hr_buffer **buffer) {
    if (*buffer) hr_buffer_unpin(*buffer);
    hr_buffer_release(*buffer);
    *buffer = NULL;
}

void hr_group_store_close(void *store) {
    free_buffer(&((hr_group_store *)store)->records);
    free_buffer(&((hr_group_store *)store)->heap);
}

hr_group_store *hr_group_store_new(hr_query *query) {
    hr_group_store *store = hr_query_own(query, sizeof *store, hr_group_store_close);
    if (!store) return NULL;
    *store = (hr_group_store){query, .groups_per_row = 1};
    /* One table's rows come out in its hash order, and under the same hash would crowd one end of the next. */
    store->table.seed = query->cleanups.count * 0x9E3779B97F4A7C15ULL;
    return store;
}

static void *allocate(hr_scope *scope, int64_t bytes, hr_buffer **out) {
    void *device = NULL;
    *out = NULL;
    if (scope->status == HR_OK)
        hr_scope_note(scope, hr_buffer_new(scope->run->pool, scope->run->counters, bytes, out, &device, scope->err));
    return device;
}

static int64_t record_bytes(const hr_group_store *store) {
    return hr_record_words(&store->record) * (int64_t)sizeof(u64);
}

static hr_group_move_args move_args(const hr_group_store *store) {
    const hr_record *record = &store->record;
    hr_record_shape shape = {hr_record_words(record), hr_section_start(record, HR_VIEWS), record->words[HR_VIEWS] / 2,
                             record->words[HR_CHAMPIONS]};
    return (hr_group_move_args){store->table, store->table, shape};
}

static void resize(hr_scope *scope, hr_group_store *store, int64_t slots) {
    if (slots > MAX_SLOTS) hr_scope_note(scope, hr_fail(scope->err, HR_NO_MEMORY, "a group-by has too many groups"));
    hr_group_move_args args = move_args(store);
    hr_buffer *records;
    args.to.direct = store->codes && slots >= store->codes;
    args.to.capacity = (u32)(args.to.direct ? store->codes : slots);
    args.to.records = allocate(scope, args.to.capacity * record_bytes(store), &records);
    hr_scope_fill(scope, args.to.records, 0, args.to.capacity * record_bytes(store));
    if (store->groups) HR_LAUNCH(scope, hr_group_rehash, args.from.capacity, args);
    free_buffer(&store->records);
    store->records = records;
    store->table = args.to;
}

/* Guesses stay within the operator's share of memory; only groups that really exist take it further. */
static int64_t slots_wanted(const hr_group_store *store, int64_t rows, int64_t rows_left) {
    double groups = (double)store->groups, slots = store->table.capacity;
    int64_t affordable = hr_clamp(hr_query_state_bytes(store->query) / record_bytes(store), MIN_SLOTS, MAX_SLOTS);
    double in_the_end = store->has_seen_rows ? groups + store->groups_per_row * (double)rows_left : 0;
    if (store->codes && store->codes <= affordable &&
        (double)store->codes <= fmax(ALWAYS_DIRECT_CODES, DIRECT_CODES_PER_GROUP * in_the_end))
        return store->codes;

    double expected = groups + store->groups_per_row * (double)rows;
    if (slots > 0 && !store->full && expected <= HIGH_LOAD * slots) return 0;
    double wanted =
        fmin(fmax(fmax(expected / USUAL_LOAD, MIN_SLOTS), (store->full ? 4 : 2) * slots), (double)affordable);
    if (store->full || groups > HIGH_LOAD * slots) return (int64_t)fmax(wanted, 1.5 * slots);
    return wanted > 1.25 * slots ? (int64_t)wanted : 0;
}

static int64_t live_heap_bytes(hr_scope *scope, const hr_group_store *store) {
    if (store->table.heap_used == 0) return 0;
    hr_group_move_args args = move_args(store);
    int64_t live = 0;
    args.total = hr_scope_zeros(scope, sizeof(u64));
    HR_LAUNCH(scope, hr_group_measure_heap, args.from.capacity, args);
    hr_scope_download(scope, &live, args.total, sizeof live);
    return live;
}

/* Beaten champions and replaced values leave their text behind, so a heap that is mostly such waste is compacted. */
static void renew_heap(hr_scope *scope, hr_group_store *store, int64_t room) {
    int64_t used = (int64_t)store->table.heap_used, live = live_heap_bytes(scope, store);
    int64_t kept = 2 * live < used ? live : used, bytes = kept + hr_max(room, kept / 2);
    if (bytes > MAX_HEAP_BYTES)
        hr_scope_note(scope, hr_fail(scope->err, HR_NO_MEMORY, "a group-by holds too much text"));
    hr_group_move_args args = move_args(store);
    hr_buffer *heap;
    args.to.heap = allocate(scope, bytes, &heap);
    args.to.heap_capacity = (u64)bytes;
    args.to.heap_used = 0;
    if (kept < used) {
        args.total = hr_scope_zeros(scope, sizeof(u64));
        HR_LAUNCH(scope, hr_group_compact_heap, args.from.capacity, args);
    } else if (used) {
        hr_scope_copy(scope, args.to.heap, args.from.heap, used);
    }
    free_buffer(&store->heap);
    store->heap = heap;
    store->table = args.to;
    store->table.heap_used = (u64)kept;
}

void hr_group_store_reserve(hr_scope *scope, hr_group_store *store, int64_t rows, int64_t rows_left) {
    int64_t slots = store->table.direct ? 0 : slots_wanted(store, rows, rows_left);
    if (slots) resize(scope, store, slots);
    store->full = false;
    if (!store->record.words[HR_VIEWS] && !store->record.words[HR_CHAMPIONS]) return;

    double share = (double)hr_query_state_bytes(store->query) / 2;
    int64_t expected = (int64_t)fmin(store->heap_bytes_per_row * (double)rows, share);
    if (store->heap_shortfall || !store->heap ||
        expected > (int64_t)(store->table.heap_capacity - store->table.heap_used))
        renew_heap(scope, store,
                   hr_round_up(hr_max(hr_max(expected, store->heap_shortfall), MIN_HEAP_BYTES), sizeof(u64)));
    store->heap_shortfall = 0;
}

void hr_group_store_count(hr_group_store *store, const u64 *counters) {
    hr_group_table *table = &store->table;
    store->groups += (int64_t)counters[HR_GROUPS_ADDED];
    store->recent_groups += (int64_t)counters[HR_GROUPS_ADDED];
    store->full = counters[HR_GROUPS_FULL];
    int64_t room = (int64_t)(table->heap_capacity - table->heap_used), asked = (int64_t)counters[HR_GROUP_HEAP_TAKEN];
    table->heap_used += (u64)hr_min(asked, room);
    store->recent_heap_bytes += hr_min(asked, room);
    /* Many rows may have asked for the same text, so the room grows in steps. */
    if (asked > room) store->heap_shortfall = hr_min(asked, hr_max(2 * room, hr_query_state_bytes(store->query) / 8));
}

void hr_group_store_learn(hr_group_store *store, int64_t rows) {
    store->groups_per_row = (double)store->recent_groups / (double)rows;
    store->heap_bytes_per_row = (double)store->recent_heap_bytes / (double)rows;
    store->recent_groups = store->recent_heap_bytes = 0;
    store->has_seen_rows = true;
}
