#include "primitives/children.h"

#include "kernels/tables/children_abi.h"
#include "primitives/primitives.h"

#include <stdlib.h>

static hr_children_args args_for(hr_scope *scope, const hr_column *column, const u32 *picks, int64_t rows) {
    hr_device_column pinned = hr_scope_pin_column(scope, column);
    return (hr_children_args){pinned.values, pinned.valid, picks, rows};
}

int64_t hr_count_children(hr_scope *scope, const hr_column *column, const u32 *picks, int64_t rows, u64 *sums) {
    hr_scope work = hr_inner_scope_open(scope);
    hr_children_args args = args_for(&work, column, picks, rows);
    args.counts = hr_scope_scratch(&work, rows * (int64_t)sizeof(u32));
    HR_LAUNCH(&work, hr_count_children, rows, args);
    hr_prefix_sum(&work, args.counts, rows, sums);
    int64_t total = 0;
    if (work.status == HR_OK) hr_scope_download(&work, &total, sums + rows, sizeof total);
    return hr_inner_scope_close(scope, &work) ? total : 0;
}

const u32 *hr_list_children(hr_scope *scope, const hr_column *column, const u32 *picks, int64_t rows, const u64 *sums,
                            int64_t total) {
    if (total > HR_MAX_CHUNK_ROWS)
        hr_scope_note(scope, hr_fail(scope->err, HR_NO_MEMORY, "some lists hold 2^31 items or more"));
    hr_children_args args = args_for(scope, column, picks, rows);
    args.sums = sums;
    args.total = total;
    args.listed = hr_scope_scratch(scope, total * (int64_t)sizeof(u32));
    HR_LAUNCH(scope, hr_list_children, total, args);
    return args.listed;
}

/* Rows of a column that is being made, whose ranges still refer to `children`. */
typedef struct {
    hr_column rows;
    int64_t count;
    hr_chunk *children;
    int64_t total; /* of the ranges' lengths, once it is settled */
} stretch;

/* Gives the children that the rows keep, which will be those from `first` on, or NULL for none. */
static hr_chunk *settle_stretch(hr_scope *scope, stretch *own, int64_t first) {
    stretch part = *own;
    if (!part.children || part.count == 0) return NULL;
    hr_scope work = hr_inner_scope_open(scope);
    u64 *sums = hr_scope_scratch(&work, (part.count + 1) * (int64_t)sizeof(u64));
    int64_t total = own->total = hr_count_children(&work, &part.rows, NULL, part.count, sums);
    hr_children_args args = args_for(&work, &part.rows, NULL, part.count);
    args.first = (u32)first;
    hr_chunk *kept = NULL;
    if (total >= part.children->rows) {
        kept = hr_children_share(part.children);
    } else if (total) {
        const u32 *listed = hr_list_children(&work, &part.rows, NULL, part.count, sums, total);
        kept = hr_chunk_gather(&work, part.children, listed, total);
    }
    if (total < part.children->rows) args.sums = sums;
    if (args.sums || first) HR_LAUNCH(&work, hr_renumber_children, part.count, args);
    hr_inner_scope_close(scope, &work);
    return kept;
}

/* Neighbours that have the same children are settled as one. */
static stretch take_stretch(const hr_row_parts *set, size_t column, const hr_column *made, size_t *part, int64_t *row) {
    stretch next = {*made, .children = set->parts[*part]->columns[column].children};
    hr_column_skip(&next.rows, *row);
    for (; *part < set->part_count && set->parts[*part]->columns[column].children == next.children; ++*part)
        next.count += set->part_count == 1 ? set->rows : set->parts[*part]->rows;
    *row += next.count;
    return next;
}

void hr_settle_children(hr_scope *scope, const hr_row_parts *set, size_t column, hr_column *made) {
    hr_chunk **kept = (hr_chunk **)calloc(set->part_count, sizeof(hr_chunk *));
    if (!kept) {
        hr_scope_note(scope, hr_no_memory(scope->err));
        return;
    }
    size_t count = 0;
    int64_t row = 0, total = 0;
    for (size_t part = 0; part < set->part_count && scope->status == HR_OK;) {
        stretch next = take_stretch(set, column, made, &part, &row);
        kept[count] = settle_stretch(scope, &next, total);
        if (kept[count]) total += kept[count++]->rows;
    }
    for (size_t i = 0; count > 1 && i < count; i++) { /* a concat uses its parts up */
        hr_chunk *own = hr_chunk_slice(kept[i], 0, kept[i]->rows);
        if (!own) hr_scope_note(scope, hr_no_memory(scope->err));
        hr_chunk_free(kept[i]);
        kept[i] = own;
    }
    made->children = count ? hr_chunk_concat(scope, kept, count) : NULL;
    free((void *)kept);
}

int64_t hr_trim_children(hr_scope *scope, hr_column *column, int64_t rows) {
    stretch all = {*column, rows, column->children};
    column->children = settle_stretch(scope, &all, 0);
    int64_t bytes = hr_bytes_of_children(all.children, all.total);
    hr_chunk_free(all.children);
    return bytes;
}

void hr_number_structs(hr_scope *scope, int64_t rows, hr_span *ranges) {
    *ranges = (hr_span){0};
    hr_children_args args = {hr_scope_alloc(scope, rows * (int64_t)sizeof(hr_range), &ranges->buffer), .rows = rows};
    HR_LAUNCH(scope, hr_number_structs, rows, args);
}
