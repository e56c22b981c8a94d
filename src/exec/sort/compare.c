#include "exec/sort/compare.h"

#include "base/numbers.h"

#include <stdlib.h>

enum { ONE_PASS_ROWS = 256, FIRST_RUN_ROWS = 128, LARGE_MERGE_WAYS = 4, MAX_TEAM = 32 };

int64_t hr_most_compared_rows(const hr_run *run) {
    const hr_device_facts *device = hr_backend_facts(run->backend);
    return hr_max((int64_t)device->resident_blocks * device->block_threads / LARGE_MERGE_WAYS, HR_SMALL_SORT_ROWS);
}

static hr_sort_kind kind_of(hr_type type) {
    if (hr_type_is_text(type)) return HR_SORT_TEXT;
    if (hr_type_is_float(type)) return HR_SORT_FLOAT;
    return hr_type_is_unsigned(type) || type.id == HR_BOOLEAN ? HR_SORT_UNSIGNED : HR_SORT_SIGNED;
}

hr_sort_fields hr_pin_sort_keys(hr_scope *scope, const hr_chunk *chunk, const hr_sort_column *keys, size_t key_count) {
    hr_sort_fields pinned = {.count = (u32)key_count};
    if (scope->status != HR_OK || key_count == 0) return pinned;
    hr_sort_field *fields = calloc(key_count, sizeof *fields);
    if (!fields) {
        hr_scope_note(scope, hr_no_memory(scope->err));
        return pinned;
    }
    for (size_t i = 0; i < key_count; i++) {
        const hr_column *column = &chunk->columns[keys[i].column];
        hr_device_column device = hr_scope_pin_column(scope, column);
        fields[i] = (hr_sort_field){.values = device.values,
                                    .valid = device.valid,
                                    .heap = device.heap,
                                    .kind = (u8)kind_of(column->type),
                                    .width = (u8)hr_type_width(column->type),
                                    .descending = keys[i].descending,
                                    .nulls_last = keys[i].nulls_last};
    }
    pinned.fields = hr_scope_put(scope, fields, (int64_t)(key_count * sizeof *fields));
    free(fields);
    return pinned;
}

/* Few rows leave the device idle, so they trade comparisons for launches. */
static u32 ways_to_merge(int64_t count, int64_t run_rows) {
    if (count > HR_SMALL_SORT_ROWS) return LARGE_MERGE_WAYS;
    if (count > ONE_PASS_ROWS && run_rows == 1) return FIRST_RUN_ROWS;
    return (u32)hr_next_power_of_two(hr_divide_up(count, run_rows));
}

static int count_passes(int64_t count) {
    int passes = 1;
    for (int64_t run_rows = ways_to_merge(count, 1); run_rows < count; run_rows *= ways_to_merge(count, run_rows))
        passes++;
    return passes;
}

void hr_merge_sort(hr_scope *scope, hr_sort_fields keys, const u32 *rows, int64_t count, u32 *sorted) {
    if (count == 0) return;
    int passes = count_passes(count);
    u32 *outputs[2] = {sorted, passes > 1 ? hr_scratch_rows(scope, count) : NULL};
    hr_merge_args args = {.keys = keys, .rows = rows, .count = count, .run_rows = 1};
    while (passes-- > 0) {
        args.ways = ways_to_merge(count, args.run_rows);
        args.merged = outputs[passes % 2];
        HR_LAUNCH(scope, hr_merge_runs, count * hr_min(args.ways, MAX_TEAM), args);
        args.rows = args.merged;
        args.run_rows *= args.ways;
    }
}
