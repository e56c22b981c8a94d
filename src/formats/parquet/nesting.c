/* A page of a nested column has an entry for each value, and for each list or struct that is null or empty. At any
 * depth of lists, the entries that start a row are its *slots*. A list's items are the slots one depth down that lie
 * between its own and the next.
 *
 * In a leaf, a struct has one child and no ranges, since its rows are its child's. */
#include "formats/parquet/nesting.h"

#include "base/numbers.h"
#include "kernels/parquet/slots_abi.h"
#include "kernels/tables/children_abi.h"
#include "primitives/children.h"
#include "primitives/primitives.h"

#include <stdlib.h>

typedef struct {
    hr_scope *scope;
    hr_slots_args levels; /* of the entries that are taken */
} nester;

static hr_slots find_slots(nester *self, u32 repetition, u32 definition) {
    hr_slots_args args = self->levels;
    args.repetition = repetition;
    args.definition = definition;
    args.flags = hr_scope_scratch(self->scope, args.entries);
    HR_LAUNCH(self->scope, hr_flag_slots, args.entries, args);
    hr_slots slots = {0};
    if (args.entries && self->scope->status == HR_OK)
        slots.count = hr_select_rows(self->scope, args.flags, args.entries, &slots.entries);
    return slots;
}

static u32 entry_of_slot(nester *self, hr_slots slots, int64_t slot) {
    u32 entry = (u32)(slot < slots.count ? slot : self->levels.entries);
    if (slots.entries && slot < slots.count) hr_scope_download(self->scope, &entry, slots.entries + slot, sizeof entry);
    return entry;
}

/* Whole pages were decoded, so rows before and after those that are wanted may be there. Gives the entries before. */
static int64_t keep_rows(nester *self, int64_t skipped, int64_t rows) {
    hr_slots all = find_slots(self, 0, 0);
    u32 first = entry_of_slot(self, all, skipped), end = entry_of_slot(self, all, skipped + rows);
    self->levels.repetitions += first;
    self->levels.definitions += first;
    self->levels.entries = end - first;
    return first;
}

static hr_column *add_child(hr_scope *scope, hr_column *parent, int64_t rows) {
    if (rows && scope->status == HR_OK && !(parent->children = hr_chunk_new(1, rows)))
        hr_scope_note(scope, hr_no_memory(scope->err));
    return parent->children ? parent->children->columns : NULL;
}

/* Gives the slots of its child. */
static hr_slots write_group(nester *self, const hr_field *group, hr_slots own, hr_column *column) {
    hr_slots_args args = self->levels;
    column->type.id = group->is_list ? HR_LIST_TYPE : HR_STRUCT_TYPE;
    args.own = args.inner = own;
    args.definition = group->definition;
    if (group->is_optional) args.valid = hr_scope_alloc(self->scope, own.count, &column->valid.buffer);
    if (group->is_list) {
        args.inner = find_slots(self, group->repetition + 1, group->definition + 1);
        args.ranges = hr_scope_alloc(self->scope, own.count * (int64_t)sizeof(hr_range), &column->values.buffer);
    }
    if (args.valid || args.ranges) HR_LAUNCH(self->scope, hr_describe_slots, own.count, args);
    return args.inner;
}

static void write_values(nester *self, const hr_column *values, hr_slots slots, hr_column *column) {
    hr_chunk *all = hr_chunk_new(1, self->levels.entries);
    if (!hr_scope_note(self->scope, all ? HR_OK : hr_no_memory(self->scope->err)) || !all) {
        hr_chunk_free(all);
        return;
    }
    all->columns[0] = hr_column_share(values);
    all->columns[0].heap = (hr_span){0}; /* every value is kept, so the heap is too */
    hr_buffer_release(values->heap.buffer);
    hr_chunk *kept = slots.entries ? hr_chunk_gather(self->scope, all, slots.entries, slots.count) : NULL;
    *column = hr_column_share((kept ? kept : all)->columns);
    column->heap = (hr_span){hr_buffer_retain(values->heap.buffer), values->heap.offset};
    hr_chunk_free(kept);
    hr_chunk_free(all);
}

/* A column chunk that has other rows than its row group is for Polars to judge, unless it has too few. */
static void check_rows(hr_load *load, size_t column, const u32 *rows_by_extent) {
    for (size_t i = 0; i < load->request->piece_count && load->scope.status == HR_OK; i++) {
        const hr_extent *extent = hr_load_extent(load, i, column);
        int64_t found = rows_by_extent[extent - load->extents];
        if (found < extent->rows)
            hr_scope_note(&load->scope,
                          hr_extent_fail(extent, HR_CORRUPT, "ends before its last row", load->scope.err));
        else if (found > extent->rows)
            hr_scope_note(&load->scope,
                          hr_extent_fail(extent, HR_UNSUPPORTED, "has more rows than its group", load->scope.err));
    }
}

void hr_nest_leaf(hr_load *load, size_t column, int64_t entries, const u8 *repetitions, const u8 *definitions,
                  const u32 *rows_by_extent) {
    hr_decoded_column *out = hr_load_output(load, column);
    const hr_extent *first = hr_load_extent(load, 0, column);
    const hr_field *path[HR_MOST_NESTING + 1];
    size_t depth = hr_path_to(first->field, path);
    if (repetitions) check_rows(load, column, rows_by_extent);
    hr_scope work = hr_inner_scope_open(&load->scope);
    nester self = {&work, {repetitions, definitions, entries, load->failure, (u32)(first - load->extents)}};
    hr_column values = out->column, leaf = {0}, *next = &leaf;
    int64_t rows = load->request->rows, held = 0;
    for (size_t i = 0; i < load->request->piece_count; i++) held += hr_load_extent(load, i, column)->rows;
    if (repetitions && (held > rows || first->piece->first))
        hr_column_skip(&values, keep_rows(&self, first->skipped_rows, rows));
    hr_slots slots = repetitions ? find_slots(&self, 0, 0) : (hr_slots){.count = rows};
    for (size_t i = 0; next && i + 1 < depth; i++) {
        slots = write_group(&self, path[i], slots, next);
        next = add_child(&work, next, slots.count);
    }
    if (next) write_values(&self, &values, slots, next);
    hr_column_release(&out->column);
    *out = (hr_decoded_column){
        leaf, (double)hr_bytes_of_children(leaf.children, leaf.children ? leaf.children->rows : 0) / (double)rows,
        rows};
    hr_inner_scope_close(&load->scope, &work);
}

/* ---- Putting leaves together ---- */

typedef struct {
    hr_column column;
    const size_t *path; /* the child that it is under, at each depth from here */
} leaf_cursor;

static hr_span struct_ranges(hr_scope *scope, const hr_column *column) {
    hr_span ranges = {0};
    hr_number_structs(scope, column->children ? column->children->rows : 0, &ranges);
    ranges.offset = column->values.offset;
    return ranges;
}

/* The first leaf gives the rows of a list or a struct. `leaves` are in order, and are moved one depth down. False if
 * they do not agree. */
static bool join(hr_scope *scope, hr_type type, leaf_cursor *leaves, size_t count, hr_column *out) {
    hr_column model = leaves->column;
    if (hr_type_is_flat(type)) {
        *out = hr_column_share(&model);
        return true;
    }
    int64_t rows = model.children ? model.children->rows : 0;
    *out = hr_column_share(&(hr_column){type, model.values, model.valid});
    if (!model.values.buffer) out->values = struct_ranges(scope, &model);
    for (size_t i = 0; i < count; i++) {
        const hr_chunk *children = leaves[i].column.children;
        if ((children ? children->rows : 0) != rows) return false;
        if (children) leaves[i].column = children->columns[0];
    }
    if (rows == 0) return true;
    if (!(out->children = hr_chunk_new(hr_type_child_count(type), rows)))
        return !hr_scope_note(scope, hr_no_memory(scope->err));
    for (size_t child = 0, first = 0, end = 0; child < out->children->column_count; child++, first = end) {
        hr_column *made = &out->children->columns[child];
        made->type = hr_type_child(type, child);
        for (; end < count && *leaves[end].path == child; end++) leaves[end].path++;
        if (end > first && !join(scope, made->type, leaves + first, end - first, made)) return false;
    }
    return true;
}

/* Some of a cached leaf's rows, with just their own children, so that they line up with any other leaf's. */
static void line_up(hr_scope *scope, hr_column *column, int64_t rows) {
    if (!column->children) return;
    hr_chunk *all = column->children;
    int64_t first = column->values.offset / (int64_t)sizeof(hr_range), count = rows;
    if (column->values.buffer) {
        hr_scope work = hr_inner_scope_open(scope);
        hr_span ranges = column->values;
        hr_children_args args = {hr_scope_pin_column(&work, column).values, .rows = rows};
        hr_range ends[2] = {0};
        for (int64_t i = 0; i < 2 && args.ranges; i++)
            hr_scope_download(&work, &ends[i], args.ranges + i * (rows - 1), sizeof *ends);
        first = (u32)ends[0];
        count = (int64_t)(ends[1] >> 32) - first;
        args.first = 0 - (u32)first;
        column->values = (hr_span){0};
        hr_range *own = hr_scope_alloc(&work, rows * (int64_t)sizeof *own, &column->values.buffer);
        hr_scope_copy(&work, own, args.ranges, rows * (int64_t)sizeof *own);
        args.ranges = own;
        HR_LAUNCH(&work, hr_renumber_children, rows, args);
        hr_inner_scope_close(scope, &work);
        hr_buffer_release(ranges.buffer);
    }
    column->values.offset = 0;
    column->children = count && scope->status == HR_OK ? hr_chunk_slice(all, first, count) : NULL;
    if (count && !column->children) hr_scope_note(scope, hr_no_memory(scope->err));
    if (column->children) line_up(scope, column->children->columns, count);
    hr_chunk_free(all);
}

void hr_join_leaves(hr_scope *scope, const hr_survey *survey, size_t column, const hr_decoded_column *leaves,
                    int64_t rows, const char *path, hr_column *out) {
    const hr_leaves *used = &survey->leaves[column];
    leaf_cursor *cursors = calloc(used->count, sizeof *cursors + sizeof(hr_column));
    if (!hr_scope_note(scope, cursors ? HR_OK : hr_no_memory(scope->err)) || !cursors) {
        free(cursors);
        return;
    }
    hr_column *own = (hr_column *)(cursors + used->count);
    for (size_t i = 0; i < used->count; i++) {
        const hr_decoded_column *leaf = &leaves[used->items[i].column];
        own[i] = hr_column_share(&leaf->column);
        if (leaf->nested_rows != rows && used->count > 1) line_up(scope, &own[i], rows);
        cursors[i] = (leaf_cursor){own[i], used->items[i].path};
    }
    const hr_scan_column *wanted = &survey->asked->columns[column];
    if (scope->status == HR_OK && !join(scope, wanted->type, cursors, used->count, out))
        hr_scope_note(scope, hr_fail(scope->err, HR_CORRUPT, "%s: the fields of column '%s' differ in their lengths",
                                     path, wanted->name));
    for (size_t i = 0; i < used->count; i++) hr_column_release(&own[i]);
    free(cursors);
}
