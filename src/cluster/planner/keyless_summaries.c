/* Reducing each lane to two rows that have the same effect on a running window as all of its own. A float sum needs
 * both: what was rounded off travels in the second, so that the running sum is still rounded once. */
#include "cluster/planner/keyless.h"

/* Whether the frame has each other lane whole, or not at all. */
static bool takes_whole_lanes(const hr_frame *frame) {
    if (frame->kind != HR_FRAME_ROWS) return false;
    if (frame->first == HR_FRAME_START) return frame->last == HR_FRAME_END || frame->last == 0 || frame->last == -1;
    return frame->last == HR_FRAME_END && (frame->first == 0 || frame->first == 1);
}

static bool find_aggregate(hr_window_kind window, hr_aggregate_kind *out) {
    for (hr_aggregate_kind kind = 0; hr_aggregate_definition_of(kind); kind++) {
        const hr_aggregate_definition *definition = hr_aggregate_definition_of(*out = kind);
        if ((definition->traits & (HR_HAS_A_WINDOW | HR_READS_THE_COUNT)) == HR_HAS_A_WINDOW &&
            definition->window == window)
            return true;
    }
    return false;
}

bool hr_can_be_carried(const hr_window_function *function) {
    hr_aggregate_kind unused;
    return takes_whole_lanes(&function->frame) && function->min_count <= 1 && !function->keeps_nans &&
           find_aggregate(function->kind, &unused);
}

/* A count becomes a sum of ones, to which a summary can add more than one. */
static hr_window_function without_counting(hr_planner *planner, hr_window_function function) {
    if (!hr_window_has(&function, HR_GIVES_COUNT)) return function;
    const hr_expr *one = hr_int64(planner, 1);
    if (function.input)
        one = hr_expr_only_if(planner->builder, HR_CALL_OF(planner->builder, "is_not_null", function.input), one);
    return (hr_window_function){HR_WINDOW_SUM, one, .frame = function.frame};
}

typedef HR_LIST(hr_aggregate) aggregates;

static const hr_expr *aggregated(hr_planner *planner, aggregates *list, hr_aggregate aggregate) {
    if (!aggregate.input) return NULL;
    HR_PLANNER_PUSH(planner, *list, aggregate);
    return hr_expr_body_column(planner->builder, hr_aggregate_type(&aggregate), list->count - 1);
}

/* Sets the function's value in each of the two rows. */
static void summarise(hr_planner *planner, aggregates *list, const hr_window_function *function,
                      const hr_expr *values[2]) {
    hr_builder *builder = planner->builder;
    const hr_expr *input = function->input;
    hr_aggregate aggregate = {.input = input};
    find_aggregate(function->kind, &aggregate.kind);
    if (function->skips_nulls) aggregate.filter = HR_CALL_OF(builder, "is_not_null", input);
    values[0] = values[1] = aggregated(planner, list, aggregate);
    if (!values[0] || aggregate.kind != HR_AGG_SUM) return;
    const hr_expr *count = aggregated(planner, list, (hr_aggregate){HR_AGG_COUNT, .input = input});
    values[0] = hr_expr_only_if(builder, HR_CALL_OF(builder, "gt", count, hr_int64(planner, 0)), values[0]);
    values[1] = hr_type_is_float(input->type)
                    ? hr_expr_only_if(builder, HR_CALL_OF(builder, "is_finite", values[0]),
                                      aggregated(planner, list, (hr_aggregate){HR_AGG_SUM_ERROR, .input = input}))
                    : hr_expr_literal(builder, input->type, NULL, 0);
}

const hr_cut *hr_keep_summaries(hr_window_pass *pass) {
    hr_planner *planner = pass->planner;
    hr_builder *builder = planner->builder;
    const hr_plan *own = pass->rows.plan;
    size_t count = pass->windows.column_count, first = own->column_count - 1, width = first + count + 1;
    hr_window_column *functions = HR_PLANNER_NEW(planner, hr_window_column, count);
    const hr_expr **columns = HR_PLANNER_NEW(planner, const hr_expr *, 3 * width);
    const bool *none = HR_PLANNER_NEW(planner, bool, first);
    if (!functions || !columns || !none) return NULL;
    const hr_expr **summaries[] = {columns + width, columns + 2 * width};
    for (size_t i = 0; i < first; i++) {
        columns[i] = hr_expr_column(builder, own, i);
        summaries[0][i] = summaries[1][i] = hr_expr_literal(builder, own->types[i], NULL, 0);
    }
    aggregates list = {0};
    for (size_t i = 0; i < count && builder->status == HR_OK; i++) {
        hr_window_function *function = &functions[i].function;
        const hr_expr *values[2];
        *function = without_counting(planner, pass->windows.columns[i].function);
        summarise(planner, &list, function, values);
        if (!values[0]) return NULL;
        for (size_t row = 0; row < 2; row++) summaries[row][first + i] = values[row];
        columns[first + i] = function->input;
        function->input = hr_expr_body_column(builder, function->input->type, first + i);
    }
    columns[width - 1] = hr_last_column(builder, own);
    summaries[0][width - 1] = summaries[1][width - 1] = pass->first;

    hr_placed totals = hr_placed_filter(planner, hr_placed_aggregated(planner, pass->rows, list.items, list.count),
                                        HR_CALL_OF(builder, "lt", pass->first, pass->end));
    hr_placed pair[] = {hr_placed_project(planner, totals, summaries[0], width),
                        hr_placed_project(planner, totals, summaries[1], width)};
    static const hr_window_order as_they_lie;
    pass->rows = hr_placed_project(planner, pass->rows, columns, width);
    pass->windows = (hr_windows){.orders = &as_they_lie, 1, functions, count};
    return hr_keep_rows(planner, hr_placed_concat(planner, pair, 2),
                        hr_needed_with_more(planner, none, first, count + 1));
}
