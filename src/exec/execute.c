/* Running a plan: whole, or through a cursor. */
#include "base/trace.h"
#include "exec/attempts.h"
#include "exec/lower.h"

#include <stdlib.h>
#include <string.h>

static hr_control control_for(hr_context *context, const hr_terms *terms) {
    return (hr_control){context->joins, .state_bytes = &context->state_bytes, .watch.watcher = terms->watcher,
                        .terms = *terms, .accounts.awaited = terms->times_exactly ? context->run.backend : NULL};
}

static hr_terms watched_by(const hr_watcher *watcher) {
    return (hr_terms){watcher ? *watcher : (hr_watcher){0}};
}

/* Before the query closes. */
static void close_accounts(hr_control *control, hr_table *table) {
    hr_accounts_charge(&control->accounts, NULL);
    hr_writer_free(&table->operators);
    hr_accounts_write(&control->accounts, &table->operators);
}

static hr_status new_result(hr_context *context, const hr_plan *plan, hr_table **out, hr_error *err) {
    if (!context || !plan) return hr_fail(err, HR_INVALID, "there is no context, or no plan; see hr_builder_status");
    return hr_table_new(context, plan, out, err);
}

static hr_status fill_table(hr_table *table, const hr_plan *plan, const hr_terms *terms, hr_error *err) {
    hr_status status = HR_OK;
    int64_t start = hr_trace_begin();
    hr_control control = control_for(table->context, terms);
    hr_query query;
    hr_source *result;
    HR_TRY(hr_query_open(&query, &table->run, &control, plan, false, err));
    HR_TRY(hr_lower_root(&query, &result, err));
    memcpy(table->facts, result->facts, table->column_count * sizeof *table->facts);
    HR_TRY(hr_chunk_list_drain(&table->chunks, &query, result, err));
    HR_TRY(hr_backend_wait(table->run.backend, err)); /* any thread may read the table next */
    table->watch = control.watch;
    close_accounts(&control, table);
    if (table->operators.failed) status = hr_no_memory(err);
done:
    hr_query_close(&query);
    HR_TRACE_END(start, "query");
    return status;
}

hr_status hr_execute_on_terms(hr_context *context, const hr_plan *plan, const hr_terms *terms, hr_table **out,
                              hr_error *err) {
    hr_table *table;
    *out = NULL;
    HR_CHECK(new_result(context, plan, &table, err));
    hr_status status;
    hr_attempts attempts = hr_attempts_for(table, plan, &terms->watcher);
    do {
        status = hr_attempt_start(&attempts, err);
        hr_attempt_plan(&attempts);
        if (status == HR_OK) status = fill_table(table, plan, terms, err);
        if (status != HR_OK) hr_chunk_list_free(&table->chunks);
    } while (hr_attempt_end(&attempts, status));
    if (status == HR_OK)
        *out = table;
    else
        hr_table_free(table);
    return status;
}

hr_status hr_execute_watched(hr_context *context, const hr_plan *plan, const hr_watcher *watcher, hr_table **out,
                             hr_error *err) {
    hr_terms terms = watched_by(watcher);
    return hr_execute_on_terms(context, plan, &terms, out, err);
}

hr_status hr_execute(hr_context *context, const hr_plan *plan, hr_table **out, hr_error *err) {
    return hr_execute_watched(context, plan, NULL, out, err);
}

struct hr_cursor {
    hr_table *totals; /* it has no rows, but holds the context and the counters */
    hr_control control;
    hr_attempts attempts;
    hr_query query;
    hr_source *result;
    bool ended;
    hr_status status;
    hr_error error; /* operators keep its address from one call to the next */
};

hr_status hr_cursor_open_on_terms(hr_context *context, const hr_plan *plan, const hr_terms *terms, hr_cursor **out,
                                  hr_error *err) {
    hr_table *totals;
    *out = NULL;
    HR_CHECK(new_result(context, plan, &totals, err));
    hr_cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor) {
        hr_table_free(totals);
        return hr_no_memory(err);
    }
    *cursor = (hr_cursor){totals, control_for(context, terms), hr_attempts_for(totals, plan, &terms->watcher)};
    cursor->attempts.doubts_statistics = true; /* it may learn better only after giving rows */
    hr_attempt_plan(&cursor->attempts);
    hr_status status = hr_query_open(&cursor->query, &totals->run, &cursor->control, plan, false, &cursor->error);
    if (status == HR_OK) {
        *out = cursor;
        return HR_OK;
    }
    if (err) *err = cursor->error;
    hr_cursor_close(cursor);
    return status;
}

hr_status hr_cursor_open(hr_context *context, const hr_plan *plan, const hr_watcher *watcher, hr_cursor **out,
                         hr_error *err) {
    hr_terms terms = watched_by(watcher);
    return hr_cursor_open_on_terms(context, plan, &terms, out, err);
}

static hr_status advance(hr_cursor *cursor, hr_table **out, hr_error *err) {
    hr_chunk *chunk;
    if (!cursor->result) HR_CHECK(hr_lower_root(&cursor->query, &cursor->result, err));
    HR_CHECK(cursor->result->next(cursor->result, &chunk, err));
    if (!chunk) return HR_OK;
    hr_status status = hr_table_new(cursor->totals->context, cursor->query.root, out, err);
    if (status != HR_OK) {
        hr_chunk_free(chunk);
        return status;
    }
    memcpy((*out)->facts, cursor->result->facts, (*out)->column_count * sizeof *(*out)->facts);
    HR_CHECK(hr_chunk_list_add(&(*out)->chunks, chunk, err));
    return hr_backend_wait(cursor->totals->run.backend, err);
}

static void end_query(hr_cursor *cursor) {
    if (cursor->ended) return;
    cursor->ended = true;
    close_accounts(&cursor->control, cursor->totals);
    hr_source_close(cursor->result);
    hr_query_close(&cursor->query);
}

static hr_status start_again(hr_cursor *cursor, const hr_plan *plan) {
    cursor->ended = false;
    cursor->result = NULL;
    cursor->control.terms.rival_threads = 0; /* it has been chosen */
    cursor->control = control_for(cursor->totals->context, &cursor->control.terms);
    hr_attempt_plan(&cursor->attempts);
    return hr_query_open(&cursor->query, &cursor->totals->run, &cursor->control, plan, false, &cursor->error);
}

/* A query can start again only until it has given rows. */
static hr_status advance_or_repeat(hr_cursor *cursor, hr_table **out) {
    hr_status status;
    const hr_plan *plan = cursor->query.root;
    do {
        status = hr_attempt_start(&cursor->attempts, &cursor->error);
        if (status == HR_OK && cursor->ended) status = start_again(cursor, plan);
        if (status == HR_OK) status = advance(cursor, out, &cursor->error);
        if (*out) cursor->attempts.may_repeat = false;
        if (status != HR_OK) end_query(cursor);
    } while (hr_attempt_end(&cursor->attempts, status));
    return status;
}

hr_status hr_cursor_next(hr_cursor *cursor, hr_table **out, hr_error *err) {
    *out = NULL;
    if (!cursor->ended) cursor->status = advance_or_repeat(cursor, out);
    if (cursor->status != HR_OK) {
        hr_table_free(*out);
        *out = NULL;
        if (err) *err = cursor->error;
    }
    if (!*out) end_query(cursor);
    hr_accounts_charge(&cursor->control.accounts, NULL);
    return cursor->status;
}

void hr_cursor_statistics(const hr_cursor *cursor, hr_statistics *out) {
    hr_table_statistics(cursor->totals, out);
}

const char *hr_cursor_operators(const hr_cursor *cursor) {
    return hr_table_operators(cursor->totals);
}

void hr_cursor_close(hr_cursor *cursor) {
    if (!cursor) return;
    end_query(cursor);
    hr_table_free(cursor->totals);
    free(cursor);
}
