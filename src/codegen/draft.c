#include "codegen/draft.h"

#include "codegen/tiers.h"

/* NVRTC takes seconds for so many, but gigabytes and over a quarter of an hour for five times as many. */
enum { MOST_FUSED_STATEMENTS = 2500 };

void hr_draft_steps(hr_draft *draft, const hr_steps *steps) {
    for (size_t i = 0; i < steps->count; i++) HR_GRAPH_PUSH(draft->graph, draft->steps, steps->items[i]);
}

void hr_draft_filter(hr_draft *draft, hr_value *condition) {
    HR_GRAPH_PUSH(draft->graph, draft->steps, (hr_step){condition, .filters = true});
}

hr_value *hr_draft_run(hr_draft *draft, hr_value *value) {
    HR_GRAPH_PUSH(draft->graph, draft->steps, (hr_step){value});
    return value;
}

void hr_draft_prefetch(hr_draft *draft, hr_value *value) {
    HR_GRAPH_PUSH(draft->graph, draft->steps, (hr_step){value, .is_hint = true});
}

size_t hr_draft_counters(hr_draft *draft, size_t count) {
    draft->counter_count += count;
    return draft->counter_count - count;
}

hr_value *hr_draft_tally(hr_draft *draft, size_t counter) {
    hr_value *value = hr_value_variable(draft->graph, hr_value_constant(draft->graph, HR_TYPE(HR_UINT64), 0));
    HR_GRAPH_PUSH(draft->graph, draft->tallies, (hr_tally){value, counter});
    return value;
}

static bool has_inexact(hr_statements statements) {
    for (size_t i = 0; i < statements.count; i++)
        if (statements.items[i].kind == HR_EVALUATE && statements.items[i].value->operation->is_inexact) return true;
    return false;
}

hr_status hr_draft_finish(const hr_draft *draft, const hr_run *run, const char *entry, hr_generated *out,
                          hr_error *err) {
    hr_graph *graph = draft->graph;
    *out = (hr_generated){*draft};
    if (graph->failed) return hr_no_memory(err);
    if (!run->backend) return HR_OK;
    hr_statements statements = hr_schedule(out, true);
    if (graph->failed) return hr_no_memory(err);
    if (run->tier == HR_INTERPRETED || statements.count > MOST_FUSED_STATEMENTS) return HR_OK;
    bool is_inexact = has_inexact(statements);
    if (run->tier == HR_FUSED && is_inexact && !hr_compiler_rounds_as_shipped(run->backend)) return HR_OK;
    hr_writer source = {0};
    hr_write_fused(out, statements, entry, &source);
    hr_scope scope = hr_scope_open(run, err);
    if (source.failed)
        hr_scope_note(&scope, hr_no_memory(err));
    else if (run->tier == HR_FUSED)
        out->fused = hr_scope_kernel(&scope, entry, source.text);
    else
        hr_scope_note(&scope, hr_kernel_propose(run->backend, entry, source.text, is_inexact, &out->fused, err));
    HR_GRAPH_PUSH(graph, graph->kernels, out->fused);
    hr_writer_free(&source);
    return hr_scope_close(&scope);
}
