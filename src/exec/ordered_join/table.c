#include "exec/ordered_join/table.h"

#include "base/numbers.h"
#include "exec/sort/compare.h"
#include "exec/window/neighbours.h"
#include "kernels/window/asof_abi.h"
#include "primitives/primitives.h"

enum { ROWS_BETWEEN_BOUNDS = 16, MOST_BOUNDS = 1 << 16 };

static u32 *new_numbers(hr_scope *scope, hr_asof_table *table, int64_t count, hr_column *column) {
    table->bytes += count * (int64_t)sizeof(u32);
    return hr_scope_new_column(scope, HR_TYPE(HR_UINT32), count, false, column).values;
}

/* Some rows of the columns from `first` on. NULL on failure. */
static hr_chunk *pick(hr_scope *scope, const hr_chunk *chunk, size_t first, const u32 *rows, int64_t count) {
    hr_chunk *columns = hr_chunk_new(chunk->column_count - first, chunk->rows);
    if (!columns) hr_scope_note(scope, hr_no_memory(scope->err));
    for (size_t i = 0; columns && i < columns->column_count; i++)
        columns->columns[i] = hr_column_share(&chunk->columns[first + i]);
    hr_chunk *picked = columns && scope->status == HR_OK ? hr_chunk_gather(scope, columns, rows, count) : NULL;
    hr_chunk_free(columns);
    return picked;
}

static void keep_keys(hr_scope *scope, hr_asof_table *table, const hr_chunk *keys, hr_sort_column *layout) {
    for (size_t i = 0; i < keys->column_count; i++) {
        table->keys[i] = hr_column_share(&keys->columns[i]);
        layout[i].column = i;
    }
    table->bytes += hr_chunk_bytes(keys);
    int64_t slots = 2;
    while (slots < 2 * keys->rows) slots *= 2;
    table->sizes.slot_mask = (u64)slots - 1;
    hr_asof_slots_args args = {hr_pin_sort_keys(scope, keys, layout, keys->column_count),
                               new_numbers(scope, table, slots, &table->slots), (u32)table->sizes.slot_mask,
                               (u32)keys->rows};
    hr_scope_fill(scope, args.slots, 0, slots * (int64_t)sizeof(u32));
    HR_LAUNCH(scope, hr_asof_fill_slots, keys->rows, args);
}

/* It overwrites the layout. */
static void list_groups(hr_scope *scope, hr_asof_table *table, const hr_chunk *rows, hr_sort_column *layout,
                        hr_row_order order) {
    hr_order_survey survey = {{layout, table->search.key_count, table->search.key_count}};
    hr_scope work = hr_inner_scope_open(scope);
    u8 *flags = hr_scope_scratch(&work, rows->rows);
    hr_survey_rows(&work, &survey, rows, order, (hr_run_flags){flags});
    hr_survey_free(&survey);
    hr_group_starts_args args = {.order = order.rows};
    args.count = hr_select_rows(&work, flags, rows->rows, &args.picks);
    args.starts = new_numbers(&work, table, args.count, &table->starts);
    args.rows = hr_scratch_rows(&work, args.count);
    HR_LAUNCH(&work, hr_list_group_starts, args.count, args);
    table->sizes.group_count = (u64)args.count;
    hr_chunk *keys = pick(&work, rows, table->on + 1, args.rows, args.count);
    if (keys) keep_keys(&work, table, keys, layout);
    hr_chunk_free(keys);
    hr_inner_scope_close(scope, &work);
}

/* `rows` is sorted, and ends with the value. */
static void make_guide(hr_scope *scope, hr_asof_table *table, const hr_chunk *rows) {
    int64_t groups = (int64_t)table->sizes.group_count,
            count = hr_min(rows->rows / ROWS_BETWEEN_BOUNDS / groups, MOST_BOUNDS);
    if (count == 0) return;
    hr_scope work = hr_inner_scope_open(scope);
    hr_asof_sample_args sample = {hr_scratch_rows(&work, count), (u32)rows->rows, (u32)count};
    HR_LAUNCH(&work, hr_asof_sample, count, sample);
    hr_chunk *bounds = pick(&work, rows, table->on, sample.sample, count);
    if (bounds) {
        hr_sort_column only = {0}, value = {table->on};
        hr_arrange_rows(&work, bounds, hr_order_rows(&work, bounds, &only, 1), NULL);
        table->bounds = hr_column_share(bounds->columns);
        table->sizes.bound_count = (u64)count;
        table->bytes += hr_chunk_bytes(bounds);
        hr_asof_guide_args args = {hr_pin_sort_keys(&work, rows, &value, 1),
                                   hr_pin_sort_keys(&work, bounds, &only, 1),
                                   hr_scope_pin_column(&work, &table->starts).values,
                                   new_numbers(&work, table, count * groups, &table->guide),
                                   (u32)rows->rows,
                                   (u32)groups,
                                   (u32)count};
        HR_LAUNCH(&work, hr_asof_fill_guide, count * groups, args);
    }
    hr_chunk_free(bounds);
    hr_inner_scope_close(scope, &work);
}

static void arrange(hr_scope *scope, hr_asof_table *table, hr_chunk *rows, hr_sort_column *layout) {
    size_t key_count = table->search.key_count, on = table->on;
    for (size_t i = 0; i <= key_count; i++) layout[i].column = i < key_count ? on + 1 + i : on;
    hr_order_survey survey = {{layout, key_count, key_count + 1}};
    hr_scope work = hr_inner_scope_open(scope);
    hr_survey_rows(&work, &survey, rows, (hr_row_order){0}, (hr_run_flags){0});
    hr_survey_free(&survey);
    hr_row_order order = hr_order_rows(&work, rows, layout, hr_columns_to_sort(&survey));
    if (key_count) list_groups(&work, table, rows, layout, order);
    while (rows->column_count > on + 1) hr_column_release(&rows->columns[--rows->column_count]);
    if (order.rows) hr_arrange_rows(&work, rows, order, NULL);
    if (!hr_inner_scope_close(scope, &work)) return;
    if (key_count) make_guide(scope, table, rows);
    for (size_t i = 0; i <= on; i++) table->columns[i] = hr_column_share(&rows->columns[i]);
    table->sizes.row_count = (u64)rows->rows;
    table->bytes += hr_chunk_bytes(rows);
}

void hr_asof_table_build(hr_scope *scope, hr_graph *graph, hr_asof_table *table, hr_chunk *rows) {
    hr_sort_column *layout = HR_GRAPH_NEW(graph, hr_sort_column, table->search.key_count + 1);
    table->columns = HR_GRAPH_NEW(graph, hr_column, table->on + 1);
    table->keys = HR_GRAPH_NEW(graph, hr_column, table->search.key_count + 1);
    if (!layout || !table->columns || !table->keys)
        hr_scope_note(scope, hr_no_memory(scope->err));
    else if (rows)
        arrange(scope, table, rows, layout);
    hr_chunk_free(rows);
}

void hr_asof_table_free(hr_asof_table *table) {
    for (size_t i = 0; table->columns && i <= table->on; i++) hr_column_release(&table->columns[i]);
    for (size_t i = 0; table->keys && i < table->search.key_count; i++) hr_column_release(&table->keys[i]);
    hr_column *others[] = {&table->starts, &table->slots, &table->bounds, &table->guide};
    for (size_t i = 0; i < HR_COUNT_OF(others); i++) hr_column_release(others[i]);
}
