#include "exec/selector.h"

#include "base/numbers.h"
#include "exec/emit.h"
#include "primitives/primitives.h"

hr_status hr_selector_open(hr_selector *selector, hr_pipeline *pipeline, hr_error *err) {
    hr_graph *graph = &pipeline->query->graph;
    selector->pipeline = pipeline;
    hr_draft draft = {graph};
    hr_parameter *flags = HR_PARAMETER(graph, hr_output, &selector->flags);
    hr_draft_run(&draft, HR_VALUE(graph, HR_TYPE(HR_BOOLEAN), {HR_OP("flag", false)}, HR_PARAMETERS(flags)));
    hr_draft_steps(&draft, &pipeline->steps);
    hr_draft_run(&draft, HR_VALUE(graph, HR_TYPE(HR_BOOLEAN), {HR_OP("flag", true)}, HR_PARAMETERS(flags)));
    return hr_draft_finish(&draft, pipeline->query->run, "pipeline_select", &selector->kernel, err);
}

/* One launch takes every row, unless the text that the filter computes does not fit. */
static hr_status flag_rows(hr_selector *selector, u8 *flags, int64_t rows, hr_error *err) {
    for (int64_t first = 0, most = rows; first < rows;) {
        hr_row_set window = {NULL, first, hr_min(most, rows - first)};
        hr_scope scope = hr_scope_open(selector->pipeline->query->run, err);
        selector->flags.values = flags + first;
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
