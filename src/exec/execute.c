/* Running a plan, and explaining one. */
#include "base/numbers.h"
#include "exec/lower.h"
#include "exec/table.h"

#include <string.h>

static hr_status fill_table(hr_table *table, const hr_plan *plan, hr_error *err) {
    hr_status status = HR_OK;
    hr_query query;
    hr_source *result;
    HR_TRY(hr_query_open(&query, &table->run, plan, false, err));
    HR_TRY(hr_lower_root(&query, &result, err));
    memcpy(table->facts, result->facts, table->column_count * sizeof *table->facts);
    HR_TRY(hr_chunk_list_drain(&table->chunks, &query, result, err));
    HR_TRY(hr_backend_wait(table->run.backend, err)); /* any thread may read the table next */
done:
    hr_query_close(&query);
    return status;
}

hr_status hr_execute(hr_context *context, const hr_plan *plan, hr_table **out, hr_error *err) {
    *out = NULL;
    if (!context || !plan) return hr_fail(err, HR_INVALID, "there is no context, or no plan; see hr_builder_status");
    hr_table *table;
    HR_CHECK(hr_table_new(context, plan, &table, err));
    hr_status status = fill_table(table, plan, err);
    if (status == HR_OK)
        *out = table;
    else
        hr_table_free(table);
    return status;
}

hr_status hr_explain(const hr_option *options, size_t count, const hr_plan *plan, char **out, hr_error *err) {
    hr_status status = HR_OK;
    hr_options parsed;
    *out = NULL;
    if (!plan) return hr_fail(err, HR_INVALID, "there is no plan; see hr_builder_status");
    HR_CHECK(hr_options_parse(options, count, &parsed, err));
    hr_counters counters = {0};
    hr_run run = hr_run_for(&parsed, parsed.device_limit.bytes ? parsed.device_limit.bytes : INT64_MAX);
    run.counters = &counters;
    HR_CHECK(hr_workers_new(&run.workers, err));

    hr_query query;
    hr_writer text = {0};
    hr_source *result;
    HR_TRY(hr_query_open(&query, &run, plan, true, err));
    query.explanation = &text;
    HR_TRY(hr_lower_root(&query, &result, err));
    if (text.failed) HR_TRY(hr_no_memory(err));
    *out = text.text;
    text.text = NULL;
done:
    hr_writer_free(&text);
    hr_query_close(&query);
    hr_workers_free(run.workers);
    return status;
}
