#include "exec/selector.h"

#include "base/numbers.h"
#include "exec/emit.h"
#include "exec/primitives/primitives.h"

hr_status hr_selector_open(hr_selector *selector, hr_pipeline *pipeline, hr_error *err) {
    hr_graph *graph = &pipeline->query->graph;
    selector->pipeline = pipeline;
    hr_draft draft = hr_draft_new(graph);
    hr_draft_steps(&draft, &pipeline->steps);
    hr_parameter *flags =
        hr_parameter_new(graph, HR_PARAMETER_BYTES, "u8 *", (const void *)&selector->flags, sizeof(u8 *));
    hr_line(&draft.after_row, "%s[item] = passed;", hr_draft_parameter(&draft, flags));
    return hr_pipeline_compile(pipeline, &draft, "pipeline_select", &selector->kernel, err);
}

/* One launch takes every row, unless the text that the filter computes does not fit. */
static hr_status flag_rows(hr_selector *selector, u8 *flags, int64_t rows, hr_error *err) {
    for (int64_t first = 0, most = rows; first < rows;) {
        hr_row_set window = {NULL, first, hr_min(most, rows - first)};
        hr_scope scope = hr_scope_open(selector->pipeline->query->run, err);
        selector->flags = flags + first;
        hr_generated_launch(&scope, &selector->kernel, window, NULL);
        if (hr_scope_close(&scope) == HR_OK) {
            first += window.count;
            continue;
        }
        if (scope.status != HR_NO_MEMORY || !selector->kernel.uses_scratch || window.count == 1) return scope.status;
        most = hr_max(window.count / HR_WINDOW_SHRINKAGE, 1);
        selector->kernel.scratch_bytes = 0;
    }
    return HR_OK;
}

hr_row_set hr_selector_list(hr_selector *selector, hr_scope *scope) {
    int64_t rows = selector->pipeline->chunk->rows;
    hr_row_set passed = {0};
    hr_scope launch = hr_inner_scope_open(scope);
    u8 *flags = hr_scope_scratch(&launch, rows);
    if (hr_scope_note(scope, launch.status) && hr_scope_note(scope, flag_rows(selector, flags, rows, scope->err)))
        passed.count = hr_select_rows(scope, flags, rows, &passed.rows);
    hr_scope_close(&launch);
    return passed;
}
