/* Making chains of rows. */
#include "plan/rows/rows.h"

#include "base/numbers.h"

#include <string.h>

static hr_rows *new_link(hr_builder *builder, hr_rows_kind kind, const hr_rows *parent, const hr_expr *const *operands,
                         size_t count) {
    if (!hr_builder_accepts(builder, parent)) return NULL;
    hr_rows *rows = hr_builder_alloc(builder, 1, sizeof *rows);
    if (!rows) return NULL;
    *rows = (hr_rows){kind,
                      parent,
                      rows,
                      parent->anchor,
                      parent->length + 1,
                      parent->depth,
                      parent->may_empty_groups,
                      parent->keys,
                      parent->key_count,
                      parent->order,
                      parent->order_count,
                      hr_builder_copy(builder, operands, count, sizeof(const hr_expr *)),
                      count};
    rows->memo = hr_builder_alloc(builder, 1, sizeof *rows->memo);
    for (size_t i = 0; i < count && rows->operands && hr_builder_accepts(builder, operands[i]); i++)
        rows->depth = (uint32_t)hr_max(rows->depth, operands[i]->depth);
    if (++rows->depth > HR_MOST_DEPTH)
        hr_builder_fail(builder, HR_UNSUPPORTED, "an expression nested more than %d deep", HR_MOST_DEPTH);
    return builder->status == HR_OK ? rows : NULL;
}

/* Only a filter can leave the order for later. */
static hr_rows *new_step(hr_builder *builder, hr_rows_kind kind, const hr_rows *parent, const hr_expr *const *operands,
                         size_t count) {
    hr_rows *rows =
        new_link(builder, kind, kind == HR_ROWS_FILTER ? parent : hr_rows_sorted(builder, parent), operands, count);
    if (rows) rows->may_empty_groups |= kind != HR_ROWS_SORT && kind != HR_ROWS_UNIQUE && kind != HR_ROWS_IN_ORDER;
    return rows;
}

static const hr_rows *making(hr_builder *builder, hr_rows *rows, const hr_type *types, size_t count) {
    if (!rows || !(rows->made = hr_builder_alloc(builder, count, sizeof(const hr_expr *)))) return NULL;
    rows->made_count = count;
    for (size_t i = 0; i < count; i++)
        rows->made[i] = hr_expr_across(builder, types[i], (hr_across){HR_ACROSS_MADE, rows, rows}, NULL, 0);
    return rows;
}

static void *joined(hr_builder *builder, const void *first, size_t first_count, const void *second, size_t second_count,
                    size_t size) {
    char *both = hr_builder_alloc(builder, first_count + second_count, size);
    if (!both || (first_count && !hr_builder_accepts(builder, first)) ||
        (second_count && !hr_builder_accepts(builder, second)))
        return NULL;
    if (first_count) memcpy(both, first, first_count * size);
    if (second_count) memcpy(both + first_count * size, second, second_count * size);
    return both;
}

static const hr_expr **values_of(hr_builder *builder, const hr_sort_key *keys, size_t count) {
    const hr_expr **values = hr_builder_alloc(builder, count, sizeof(const hr_expr *));
    for (size_t i = 0; values && i < count && hr_builder_accepts(builder, keys); i++) values[i] = keys[i].value;
    return values;
}

static hr_rows *with_sort_keys(hr_builder *builder, hr_rows *rows, const hr_sort_key *keys) {
    if (rows) rows->sort_keys = hr_builder_copy(builder, keys, rows->operand_count, sizeof *keys);
    return rows && rows->sort_keys ? rows : NULL;
}

static hr_rows *anchored(hr_rows *rows, const hr_expr *const *keys, size_t key_count) {
    if (!rows || !keys) return NULL;
    rows->anchor = rows;
    rows->may_empty_groups = false;
    rows->keys = keys;
    rows->key_count = key_count;
    if (rows->kind == HR_ROWS_OVER) rows->level = rows->parent->level;
    return rows;
}

const hr_rows *hr_rows_of(hr_builder *builder, const hr_plan *plan) {
    hr_rows *rows =
        hr_builder_accepts(builder, plan) ? new_link(builder, HR_ROWS_OF_PLAN, &(hr_rows){0}, NULL, 0) : NULL;
    if (!rows) return NULL;
    rows->parent = NULL;
    rows->anchor = rows;
    rows->plan = plan;
    return rows;
}

const hr_rows *hr_rows_over(hr_builder *builder, const hr_rows *parent, const hr_expr *const *keys, size_t key_count,
                            const hr_sort_key *order, size_t order_count) {
    size_t size = sizeof(const hr_expr *);
    const hr_expr *const *read = joined(builder, (const void *)keys, key_count,
                                        (const void *)values_of(builder, order, order_count), order_count, size);
    hr_rows *rows = new_link(builder, HR_ROWS_OVER, parent, read, key_count + order_count);
    if (!rows) return NULL;
    rows->order = joined(builder, order, order_count, parent->order, parent->order_count, sizeof *order);
    rows->order_count += order_count;
    const hr_expr *const *all =
        joined(builder, (const void *)parent->keys, parent->key_count, (const void *)keys, key_count, size);
    return rows->order ? anchored(rows, all, parent->key_count + key_count) : NULL;
}

const hr_rows *hr_rows_frames(hr_builder *builder, const hr_rows *parent, const hr_expr *time, const hr_frame *frame) {
    if (!hr_builder_accepts(builder, parent) || !hr_builder_accepts(builder, time) ||
        !hr_builder_accepts(builder, frame))
        return NULL;
    if (parent->order_count) return hr_builder_fail(builder, HR_UNSUPPORTED, "frames within groups that have an order");
    hr_window_order order = {hr_builder_copy(builder, &(hr_sort_key){time}, 1, sizeof(hr_sort_key)), 1, true};
    const hr_frame counted[] = {[HR_FRAME_POSITION] = {HR_FRAME_ROWS, HR_FRAME_START, -1},
                                [HR_FRAME_SKIPPED] = {frame->kind, HR_FRAME_START,
                                                      frame->first - (frame->first > HR_FRAME_START), NULL,
                                                      frame->first_base},
                                [HR_FRAME_LENGTH] = *frame};
    const hr_expr *operands[HR_FRAME_OPERANDS] = {[HR_FRAME_OWNER] = hr_expr_row_number(builder, parent)};
    for (size_t i = 0; i < HR_COUNT_OF(counted); i++)
        operands[i] =
            hr_expr_window_in(builder, parent, &(hr_window_function){HR_WINDOW_LEN, .frame = counted[i]}, order);
    hr_rows *rows = new_link(builder, HR_ROWS_FRAMES, parent, operands, HR_FRAME_OPERANDS);
    if (!making(builder, rows, &HR_TYPE(HR_INT64), 1)) return NULL;
    rows->frames.frame = *frame;
    rows->frames.time = order.keys;
    return anchored(rows, rows->made, 1);
}

const hr_rows *hr_rows_groups(hr_builder *builder, const hr_rows *rows) {
    if (!hr_builder_accepts(builder, rows)) return NULL;
    if (rows->anchor->memo->groups) return rows->anchor->memo->groups;
    hr_rows *groups = new_link(builder, HR_ROWS_GROUPS, rows->anchor, NULL, 0);
    if (groups) groups->order_count = 0;
    return rows->anchor->memo->groups = groups;
}

const hr_rows *hr_rows_sorted(hr_builder *builder, const hr_rows *rows) {
    if (!rows || !rows->order_count) return rows;
    if (rows->memo->sorted) return rows->memo->sorted;
    hr_rows *sorted =
        new_link(builder, HR_ROWS_SORT, rows, values_of(builder, rows->order, rows->order_count), rows->order_count);
    if (sorted) sorted->order_count = 0;
    return rows->memo->sorted = with_sort_keys(builder, sorted, rows->order);
}

const hr_rows *hr_rows_in_order(hr_builder *builder, const hr_rows *rows, const hr_sort_key *keys, size_t count) {
    return with_sort_keys(builder, new_step(builder, HR_ROWS_IN_ORDER, rows, values_of(builder, keys, count), count),
                          keys);
}

const hr_rows *hr_rows_filter(hr_builder *builder, const hr_rows *rows, const hr_expr *condition) {
    if (condition && condition->type.id != HR_BOOLEAN)
        return hr_builder_fail(builder, HR_INVALID, "a filter is %s, not Boolean", hr_type_name(condition->type).text);
    return new_step(builder, HR_ROWS_FILTER, rows, &condition, 1);
}

const hr_rows *hr_rows_sort(hr_builder *builder, const hr_rows *rows, const hr_sort_key *keys, size_t count) {
    return with_sort_keys(builder, new_step(builder, HR_ROWS_SORT, rows, values_of(builder, keys, count), count), keys);
}

const hr_rows *hr_rows_reverse(hr_builder *builder, const hr_rows *rows) {
    rows = hr_rows_sorted(builder, rows);
    return hr_rows_sort(builder, rows, &(hr_sort_key){hr_expr_row_number(builder, rows), .descending = true}, 1);
}

static const hr_rows *slice_each_group(hr_builder *builder, const hr_rows *rows, int64_t offset, int64_t length) {
    const hr_expr *position = hr_expr_position(builder, rows);
    if (offset < 0)
        position =
            HR_CALL_OF(builder, "subtract", position, hr_expr_aggregate(builder, rows, &(hr_aggregate){HR_AGG_LEN}));
    int64_t end = offset > HR_ALL_ROWS - length ? HR_ALL_ROWS : offset + length;
    const hr_expr *has_started = HR_CALL_OF(builder, "ge", position, hr_expr_whole(builder, HR_TYPE(HR_INT64), offset));
    const hr_expr *goes_on = HR_CALL_OF(builder, "lt", position, hr_expr_whole(builder, HR_TYPE(HR_INT64), end));
    return hr_rows_filter(builder, rows, HR_CALL_OF(builder, "and", has_started, goes_on));
}

const hr_rows *hr_rows_slice(hr_builder *builder, const hr_rows *parent, int64_t offset, int64_t length) {
    if (length < 0) return hr_builder_fail(builder, HR_INVALID, "a slice's length is negative");
    if (parent && parent->key_count) return slice_each_group(builder, parent, offset, length);
    hr_rows *rows = new_step(builder, HR_ROWS_SLICE, parent, NULL, 0);
    if (!rows) return NULL;
    rows->slice.offset = offset;
    rows->slice.length = length;
    return rows;
}

const hr_rows *hr_rows_unique(hr_builder *builder, const hr_rows *parent, const hr_expr *const *values, size_t count,
                              bool ordered) {
    hr_rows *rows = new_step(builder, HR_ROWS_UNIQUE, parent, values, count);
    if (rows) rows->is_ordered = ordered;
    return rows;
}

const hr_rows *hr_rows_explode(hr_builder *builder, const hr_rows *parent, const hr_expr *const *lists, size_t count,
                               const hr_expr *times) {
    if (count == 0) return hr_builder_fail(builder, HR_INVALID, "there are no lists to explode");
    if (!times) times = hr_expr_call(builder, "list_len", lists, 1);
    const hr_expr *const *operands =
        joined(builder, (const void *)lists, count, (const void *)&times, 1, sizeof(const hr_expr *));
    hr_rows *rows = operands ? new_step(builder, HR_ROWS_EXPLODE, parent, operands, count + 1) : NULL;
    hr_type *types = hr_builder_alloc(builder, count, sizeof *types);
    if (!rows || !types) return NULL;
    for (size_t i = 0; i < count; i++) types[i] = hr_type_child(lists[i]->type, 0);
    return making(builder, rows, types, count);
}

const hr_rows *hr_rows_repeat(hr_builder *builder, const hr_rows *rows, const hr_expr *times) {
    return making(builder, new_step(builder, HR_ROWS_REPEAT, rows, &times, 1), &HR_TYPE(HR_INT64), 1);
}

const hr_rows *hr_rows_cross(hr_builder *builder, const hr_rows *parent, const hr_plan *table) {
    hr_rows *rows = hr_builder_accepts(builder, table) ? new_step(builder, HR_ROWS_CROSS, parent, NULL, 0) : NULL;
    if (!rows) return NULL;
    rows->plan = table;
    return making(builder, rows, table->types, table->column_count);
}
