#include "exec/group/store.h"

#include "base/numbers.h"

#include <math.h>

enum { MIN_SLOTS = 64, MIN_HEAP_BYTES = 1024, ALWAYS_DIRECT_CODES = 1 << 16 };

/* Clearing and scanning this many empty records costs less than hashing one group's rows. */
enum { DIRECT_CODES_PER_GROUP = 6 };

static const double USUAL_LOAD = 0.5, HIGH_LOAD = 0.7, LEAST_GROWTH = 1.25;

/* While new groups keep coming at much the same rate, a table grows for the rows still to come, to save rehashing. */
static const double STEADY_RATE = 0.95, FARTHEST_FORECAST = 16, FORECAST_LOAD = 0.65;
enum { ROWS_THAT_SHOW_A_RATE = 1 << 22 };

/* Of the budget. Both leave room for the old memory while the new is filled. */
static const double HASHED_SHARE = 0.7, HEAP_SHARE = 0.3;
static const int64_t MAX_SLOTS = (int64_t)HR_NO_ROW - 1, MAX_HEAP_BYTES = 64 * HR_GIB;

static void free_buffer(hr_buffer **buffer) {
    if (*buffer) hr_buffer_unpin(*buffer);
    hr_buffer_release(*buffer);
    *buffer = NULL;
}

void hr_group_store_close(void *store) {
    hr_group_store *closing = store;
    free_buffer(&closing->records);
    free_buffer(&closing->heap);
    if (closing->state_bytes) hr_query_count_state(closing->query, &closing->state_bytes, 0);
}

hr_group_store *hr_group_store_new(hr_query *query) {
    hr_group_store *store = hr_query_own(query, sizeof *store, hr_group_store_close);
    if (!store) return NULL;
    *store = (hr_group_store){query, .budget = hr_query_state_bytes(query), .groups_per_row = 1};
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

double hr_group_store_bytes_for(const hr_group_store *store, double groups) {
    double slots = store->codes ? fmin(groups / USUAL_LOAD, (double)store->codes) : groups / USUAL_LOAD;
    return slots * (double)record_bytes(store) + groups * store->heap_bytes_per_row / fmax(store->groups_per_row, 0.01);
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

static int64_t affordable_slots(const hr_group_store *store) {
    return hr_clamp(store->budget / record_bytes(store), MIN_SLOTS, MAX_SLOTS / 2);
}

static bool suits_direct_indexing(const hr_group_store *store, int64_t rows_left) {
    double in_the_end = store->has_seen_rows ? (double)store->groups + store->groups_per_row * (double)rows_left : 0;
    return store->codes && store->codes <= affordable_slots(store) &&
           (double)store->codes <= fmax(ALWAYS_DIRECT_CODES, DIRECT_CODES_PER_GROUP * in_the_end);
}

/* A search for a missing group ends at an empty slot, so those must stay common. */
static void freeze(hr_scope *scope, hr_group_store *store) {
    double slots = (double)store->groups / HIGH_LOAD;
    if (!store->table.direct && slots > LEAST_GROWTH * store->table.capacity) resize(scope, store, (int64_t)slots);
    store->table.frozen = true;
}

/* Guesses stay within the budget. Groups that really exist freeze the table there, or if it may not, take it further.
 */
static void reserve_slots(hr_scope *scope, hr_group_store *store, int64_t rows, int64_t rows_left) {
    double groups = (double)store->groups, slots = store->table.capacity,
           expected = groups + store->groups_per_row * (double)rows;
    if (slots > 0 && !store->full && expected <= HIGH_LOAD * slots) return;
    double wanted = fmax(fmax(expected / USUAL_LOAD, MIN_SLOTS), (store->full ? 4 : 2) * slots);
    if (store->grows_steadily) {
        double in_the_end = groups + store->groups_per_row * (double)rows_left;
        wanted = fmax(wanted, fmin(in_the_end, FARTHEST_FORECAST * groups) / FORECAST_LOAD);
    }
    wanted = fmin(wanted, fmax(HASHED_SHARE * (double)affordable_slots(store), MIN_SLOTS));
    if (wanted > LEAST_GROWTH * slots) {
        resize(scope, store, (int64_t)wanted);
    } else if (store->full || groups > HIGH_LOAD * slots) {
        if (store->may_freeze)
            freeze(scope, store);
        else
            resize(scope, store, (int64_t)(2 * slots));
    }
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
    if (store->may_freeze && (double)live > HEAP_SHARE * (double)store->budget) freeze(scope, store);
    if (store->table.frozen && !store->holds_text_values) return;
    int64_t kept = 2 * live < used ? live : used, bytes = hr_round_up(kept + hr_max(room, kept / 2), sizeof(u64));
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

static void reserve_heap(hr_scope *scope, hr_group_store *store, int64_t rows) {
    if (!store->record.words[HR_VIEWS] && !store->record.words[HR_CHAMPIONS]) return;
    if (store->table.frozen && !store->holds_text_values) return;
    int64_t expected = (int64_t)fmin(store->heap_bytes_per_row * (double)rows, HEAP_SHARE * (double)store->budget);
    int64_t room = (int64_t)(store->table.heap_capacity - store->table.heap_used);
    if (store->heap && !store->heap_shortfall && expected <= room) return;
    renew_heap(scope, store, hr_max(hr_max(expected, store->heap_shortfall), MIN_HEAP_BYTES));
}

void hr_group_store_reserve(hr_scope *scope, hr_group_store *store, int64_t rows, int64_t rows_left) {
    if (!store->table.direct && !store->table.frozen) {
        if (suits_direct_indexing(store, rows_left))
            resize(scope, store, store->codes);
        else
            reserve_slots(scope, store, rows, rows_left);
    }
    reserve_heap(scope, store, rows);
    store->full = false;
    store->heap_shortfall = 0;
    hr_query_count_state(store->query, &store->state_bytes,
                         hr_buffer_size(store->records) + hr_buffer_size(store->heap));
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
    if (asked > room) store->heap_shortfall = hr_min(asked, hr_max(2 * room, store->budget / 8));
}

void hr_group_store_learn(hr_group_store *store, int64_t rows) {
    double rate = (double)store->recent_groups / (double)rows;
    store->grows_steadily = rows >= ROWS_THAT_SHOW_A_RATE && rate >= STEADY_RATE * store->groups_per_row;
    if (!store->table.frozen) store->groups_per_row = rate;
    store->heap_bytes_per_row = (double)store->recent_heap_bytes / (double)rows;
    store->recent_groups = store->recent_heap_bytes = 0;
    store->has_seen_rows = true;
}
