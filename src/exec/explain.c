/* What a plan would do, and cost. It is studied as for a run, which reads footers and no rows. */
#include "base/numbers.h"
#include "exec/context.h"
#include "exec/costs.h"
#include "exec/lower.h"

/* What is assumed of a device that has not been opened. */
static const int64_t USUAL_DEVICE_BYTES = 64 * HR_GIB;

typedef struct {
    hr_counters counters;
    hr_run run;
    hr_workers *own_workers;
    _Atomic int64_t state_bytes;
    hr_control control;
    hr_query query;
} dry_run;

/* `context` is optional, and lends its threads and its cache. Close the run even if this fails. */
static hr_status open_dry_run(dry_run *self, const hr_context *context, const hr_options *options, const hr_plan *plan,
                              hr_terms terms, hr_error *err) {
    if (!plan) return hr_fail(err, HR_INVALID, "there is no plan; see hr_builder_status");
    int64_t limit = options->device_limit.bytes;
    self->run = context ? context->run : hr_run_for(options, limit ? limit : INT64_MAX);
    self->run.counters = &self->counters;
    if (!context) {
        HR_CHECK(hr_workers_new(&self->own_workers, err));
        self->run.workers = self->own_workers;
    }
    self->control =
        (hr_control){options->joins, hr_amount_bytes(options->device_limit, USUAL_DEVICE_BYTES, USUAL_DEVICE_BYTES),
                     &self->state_bytes, .terms = terms};
    return hr_query_open(&self->query, &self->run, &self->control, plan, true, err);
}

static void close_dry_run(dry_run *self) {
    hr_query_close(&self->query);
    if (self->own_workers) hr_workers_free(self->own_workers);
}

hr_status hr_explain(const hr_option *options, size_t count, const hr_plan *plan, char **out, hr_error *err) {
    hr_status status = HR_OK;
    hr_options parsed;
    *out = NULL;
    HR_CHECK(hr_options_parse(options, count, &parsed, err));
    dry_run dry = {0};
    hr_writer text = {0};
    hr_source *result;
    HR_TRY(open_dry_run(&dry, NULL, &parsed, plan, (hr_terms){0}, err));
    dry.query.explanation = &text;
    HR_TRY(hr_lower_root(&dry.query, &result, err));
    if (text.failed) HR_TRY(hr_no_memory(err));
    *out = text.text;
    text.text = NULL;
done:
    hr_writer_free(&text);
    close_dry_run(&dry);
    return status;
}

hr_status hr_estimate_costs(hr_context *context, const hr_plan *plan, const hr_terms *terms, hr_costs *out,
                            hr_error *err) {
    hr_status status = HR_OK;
    hr_options usual;
    if (!terms || terms->rival_threads < 1) return hr_fail(err, HR_INVALID, "the rival has no threads");
    HR_CHECK(hr_options_parse(NULL, 0, &usual, err));
    dry_run dry = {0};
    HR_TRY(open_dry_run(&dry, context, &usual, plan, *terms, err));
    *out = hr_query_costs(&dry.query);
    status = hr_query_status(&dry.query, err);
done:
    close_dry_run(&dry);
    return status;
}
