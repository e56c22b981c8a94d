/* Many rows are sorted in rounds. A round packs the first 64 bits that vary among tied rows into a code, radix-sorts by
 * it, and keeps only the rows that are still tied. Bits that no longer vary within any group cost nothing, so a round
 * needs no memory of the last one, and each group skips the whole prefix that its texts share. Most sorts end in one or
 * two rounds. The last few rows are compared instead, as are texts that keep yielding only a few rows a round. */
#include "exec/sort/rounds.h"

#include "base/numbers.h"
#include "exec/sort/codes.h"
#include "exec/sort/compare.h"
#include "exec/sort/radix.h"
#include "primitives/primitives.h"

enum { MAX_ROUNDS_PER_KEY = 12 };

typedef struct {
    const hr_chunk *chunk;
    const hr_sort_column *columns; /* those that tied rows may still differ in, as are `keys` */
    hr_sort_fields keys;
    u32 *order;
    hr_tied_rows tied;
    hr_scope tied_memory;
} sorter;

static void place_rows(hr_scope *scope, const sorter *sort, const u32 *rows) {
    hr_place_rows_args args = {rows, sort->tied.positions, sort->order, sort->tied.count};
    if (rows != sort->order) HR_LAUNCH(scope, hr_place_rows, args.count, args);
}

/* Narrows the tied rows to those whose sorted codes are equal. */
static void keep_ties(hr_scope *scope, sorter *sort, const u64 *codes) {
    int64_t count = sort->tied.count;
    hr_ties_args args = {.codes = codes, .from = sort->tied};
    args.is_tied = hr_scope_scratch(scope, count);
    args.starts_group = hr_scratch_rows(scope, count);
    HR_LAUNCH(scope, hr_sort_flag_ties, count, args);
    args.to.count = hr_select_rows(scope, args.is_tied, count, &args.picks);

    hr_scope memory = hr_inner_scope_open(scope);
    if (args.to.count) {
        u64 *groups_before = hr_scope_scratch(scope, (count + 1) * (int64_t)sizeof(u64));
        hr_prefix_sum(scope, args.starts_group, count, groups_before);
        args.groups_before = groups_before;
        args.to.rows = hr_scratch_rows(&memory, args.to.count);
        args.to.positions = hr_scratch_rows(&memory, args.to.count);
        args.to.groups = hr_scratch_rows(&memory, args.to.count);
        if (hr_scope_note(scope, memory.status)) {
            HR_LAUNCH(scope, hr_sort_keep_ties, args.to.count, args);
            hr_scope_download(scope, &args.to.group_count, groups_before + count, sizeof(u64));
        }
    }
    hr_inner_scope_close(scope, &sort->tied_memory);
    sort->tied_memory = memory;
    sort->tied = args.to;
}

/* True if it finished a key. */
static bool sort_one_round(hr_scope *scope, sorter *sort) {
    hr_sort_fields keys = {sort->keys.fields, (u32)hr_min(sort->keys.count, HR_ROUND_KEYS)};
    bool is_text[HR_ROUND_KEYS];
    for (size_t i = 0; i < keys.count; i++)
        is_text[i] = hr_type_is_text(sort->chunk->columns[sort->columns[i].column].type);

    hr_scope work = hr_inner_scope_open(scope);
    u64 *codes = hr_scope_scratch(&work, sort->tied.count * (int64_t)sizeof(u64));
    hr_code_layout layout = hr_encode_ties(&work, keys, is_text, &sort->tied, codes);
    sort->columns += layout.keys_inside;
    sort->keys.fields += layout.keys_inside;
    sort->keys.count -= (u32)layout.keys_inside;
    if (layout.bits) {
        hr_radix_sort(&work, codes, sort->tied.rows, sort->tied.count, layout.bits);
        place_rows(&work, sort, sort->tied.rows);
        if (sort->keys.count) keep_ties(&work, sort, codes);
    }
    hr_inner_scope_close(scope, &work);
    return layout.keys_inside > 0;
}

static void sort_in_rounds(hr_scope *scope, sorter *sort) {
    hr_sort_fields all_keys = sort->keys;
    place_rows(scope, sort, NULL);
    for (int rounds = 0; scope->status == HR_OK && sort->keys.count && sort->tied.count;) {
        if (sort->tied.count <= hr_most_compared_rows(scope->run) || rounds == MAX_ROUNDS_PER_KEY) {
            u32 *sorted = hr_scratch_rows(scope, sort->tied.count);
            hr_merge_sort(scope, all_keys, sort->tied.rows, sort->tied.count, sorted);
            place_rows(scope, sort, sorted);
            break;
        }
        rounds = sort_one_round(scope, sort) ? 0 : rounds + 1;
    }
}

void hr_sort_rows_into(hr_scope *scope, const hr_chunk *chunk, const hr_sort_column *keys, size_t key_count,
                       u32 *order) {
    hr_scope work = hr_inner_scope_open(scope);
    hr_sort_fields fields = hr_pin_sort_keys(&work, chunk, keys, key_count);
    if (chunk->rows <= hr_most_compared_rows(scope->run)) {
        hr_merge_sort(&work, fields, NULL, chunk->rows, order);
    } else {
        hr_tied_rows all_rows = {.rows = order, .count = chunk->rows, .group_count = 1};
        sorter sort = {chunk, keys, fields, order, all_rows, hr_inner_scope_open(&work)};
        sort_in_rounds(&work, &sort);
        hr_inner_scope_close(&work, &sort.tied_memory);
    }
    hr_inner_scope_close(scope, &work);
}

const u32 *hr_sort_rows(hr_scope *scope, const hr_chunk *chunk, const hr_sort_column *keys, size_t key_count) {
    u32 *order = hr_scratch_rows(scope, chunk->rows);
    hr_sort_rows_into(scope, chunk, keys, key_count, order);
    return scope->status == HR_OK ? order : NULL;
}
