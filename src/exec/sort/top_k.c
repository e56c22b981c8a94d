/* Rows are only ever compared with one bound, so a pass reads little more than the first key, whatever the types. */
#include "exec/sort/top_k.h"

#include "base/numbers.h"
#include "exec/sort/compare.h"
#include "primitives/primitives.h"

#include <math.h>

enum { SAMPLE_ROWS = 2048, ROWS_PER_WANTED_ROW = 4 };

typedef struct {
    const u32 *rows; /* NULL for all */
    int64_t count;
} row_list;

static bool is_worth_narrowing(int64_t count, int64_t limit) {
    return count > HR_SMALL_SORT_ROWS && count / ROWS_PER_WANTED_ROW > limit;
}

static row_list rows_before_bound(hr_scope *scope, const hr_flag_leading_args *args) {
    row_list leading;
    HR_LAUNCH(scope, hr_flag_leading, args->count, *args);
    leading.count = hr_select_rows(scope, args->flags, args->count, &leading.rows);
    return leading;
}

/* A row of a sorted sample that is all but sure to have `limit` contenders before it: four deviations past where the
 * last wanted row is expected. */
static const u32 *choose_pivot(hr_scope *scope, hr_sort_fields keys, row_list contenders, int64_t limit) {
    hr_sample_rows_args args = {contenders.rows, hr_scratch_rows(scope, SAMPLE_ROWS), contenders.count, SAMPLE_ROWS};
    u32 *sorted = hr_scratch_rows(scope, SAMPLE_ROWS);
    HR_LAUNCH(scope, hr_sample_rows, SAMPLE_ROWS, args);
    hr_merge_sort(scope, keys, args.sample, SAMPLE_ROWS, sorted);
    double expected = (double)limit * SAMPLE_ROWS / (double)contenders.count;
    return sorted ? sorted + (int)(expected + 4 * sqrt(expected)) + 4 : NULL;
}

static row_list find_contenders(hr_scope *scope, const hr_chunk *chunk, const hr_chunk *best,
                                const hr_sort_request *request) {
    row_list contenders = {NULL, chunk->rows};
    hr_flag_leading_args args = {.count = chunk->rows, .flags = hr_scope_scratch(scope, chunk->rows)};
    args.keys = hr_pin_sort_keys(scope, chunk, request->keys, request->key_count);
    if (best) {
        args.bound_keys = hr_pin_sort_keys(scope, best, request->keys, request->key_count);
        args.earlier_row = (u32)(best->rows - 1);
        contenders = rows_before_bound(scope, &args);
    }
    args.bound_keys = args.keys;
    while (is_worth_narrowing(contenders.count, request->limit)) {
        args.pivot = choose_pivot(scope, args.keys, contenders, request->limit);
        row_list fewer = rows_before_bound(scope, &args);
        if (fewer.count < request->limit) break; /* an unlucky sample costs time, not rows */
        contenders = fewer;
    }
    return contenders;
}

hr_chunk *hr_keep_contenders(hr_scope *scope, hr_chunk *chunk, const hr_chunk *best, const hr_sort_request *request) {
    if (!best && !is_worth_narrowing(chunk->rows, request->limit)) return chunk;
    row_list contenders = find_contenders(scope, chunk, best, request);
    if (contenders.count == chunk->rows) return chunk;
    hr_chunk *kept = contenders.count ? hr_chunk_gather(scope, chunk, contenders.rows, contenders.count) : NULL;
    hr_chunk_free(chunk);
    return kept;
}
