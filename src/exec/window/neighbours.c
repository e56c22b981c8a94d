#include "exec/window/neighbours.h"

#include "exec/sort/compare.h"
#include "primitives/primitives.h"

static void compare_rows(hr_scope *scope, hr_order_survey *survey, const hr_chunk *chunk, hr_row_order order,
                         hr_run_flags flags) {
    const hr_row_layout *layout = &survey->layout;
    hr_scope work = hr_inner_scope_open(scope);
    u32 breaks[HR_BREAK_KINDS] = {0};
    hr_neighbours_args args = {.fields = hr_pin_sort_keys(&work, chunk, layout->columns, layout->count),
                               .order = {order.rows, order.tiles, (u32)chunk->rows},
                               .key_count = (u32)layout->key_count,
                               .starts_partition = flags.partitions,
                               .starts_peers = flags.peers,
                               .breaks = hr_scope_zeros(&work, sizeof breaks)};
    if (survey->last_row) args.previous = hr_pin_sort_keys(&work, survey->last_row, layout->columns, layout->count);
    HR_LAUNCH_BLOCKS(&work, hr_window_neighbours, hr_tour_blocks(&work, args.order), args);
    hr_scope_download(&work, breaks, args.breaks, sizeof breaks);
    for (int kind = 0; kind < HR_BREAK_KINDS; kind++) survey->breaks[kind] |= breaks[kind] != 0;
    hr_inner_scope_close(scope, &work);
}

void hr_survey_rows(hr_scope *scope, hr_order_survey *survey, const hr_chunk *chunk, hr_row_order order,
                    hr_run_flags flags) {
    bool has_no_order = survey->layout.key_count == survey->layout.count;
    bool knows_all = survey->breaks[HR_LAYOUT_BREAKS] && (survey->breaks[HR_ORDER_BREAKS] || has_no_order);
    if (scope->status != HR_OK || survey->layout.count == 0 || (knows_all && !flags.partitions && !flags.peers)) return;
    compare_rows(scope, survey, chunk, order, flags);
    hr_survey_free(survey);
    if (order.rows) return; /* those are all the rows */
    survey->last_row = hr_chunk_slice(chunk, chunk->rows - 1, 1);
    if (!survey->last_row) hr_scope_note(scope, hr_no_memory(scope->err));
}

void hr_survey_free(hr_order_survey *survey) {
    hr_chunk_free(survey->last_row);
    survey->last_row = NULL;
}

size_t hr_columns_to_sort(const hr_order_survey *survey) {
    if (!survey->breaks[HR_LAYOUT_BREAKS]) return 0;
    return survey->breaks[HR_ORDER_BREAKS] ? survey->layout.count : survey->layout.key_count;
}
