#include "exec/attempts.h"

#include "base/trace.h"
#include "base/watch.h"
#include "plan/plan.h"

#include <stdlib.h>

enum { MAX_ATTEMPTS = 6, SMALL_CHUNKS_IN_CHUNK = 8, POLL_NANOSECONDS = 1000000 };

/* Inputs have lower ids than their readers, so one pass down the ids finds every node. */
static bool can_run_twice(const hr_plan *root) {
    const hr_plan **nodes = (const hr_plan **)calloc(root->id + 1, sizeof(const hr_plan *));
    if (!nodes) return false;
    nodes[root->id] = root;
    bool can = true;
    for (size_t id = root->id + 1; id-- > 0 && can;) {
        const hr_plan *plan = nodes[id];
        if (!plan) continue;
        can = plan->kind != HR_PLAN_SOURCE || plan->source.kind->is_rereadable;
        for (size_t i = 0; i < plan->input_count; i++)
            if (plan->inputs[i]->id < id) nodes[plan->inputs[i]->id] = plan->inputs[i];
    }
    free((void *)nodes);
    return can;
}

hr_attempts hr_attempts_for(hr_table *table, const hr_plan *plan, const hr_watcher *watcher) {
    bool can = can_run_twice(plan);
    return (hr_attempts){table, watcher ? *watcher : (hr_watcher){0}, .takes_turns = can, .may_repeat = can};
}

void hr_attempt_plan(hr_attempts *attempts) {
    hr_run *run = &attempts->table->run;
    run->trusts_statistics = attempts->may_repeat && !attempts->doubts_statistics;
    hr_pool_refresh_limit(run->pool);
    attempts->limit = hr_pool_limit(run->pool);
    run->chunk_bytes = hr_chunk_bytes_within(attempts->table->context->run.chunk_bytes, attempts->limit);
    if (attempts->has_small_chunks)
        run->chunk_bytes = hr_chunk_bytes_within(run->chunk_bytes / SMALL_CHUNKS_IN_CHUNK, attempts->limit);
}

/* The context's `turns` is twice the number of running queries, plus one while a query is or waits to be alone. */
enum { ALONE = 1, ONE_QUERY = 2 };

static bool try_to_add(_Atomic int *turns, int amount) {
    for (int seen = *turns; !(seen & ALONE);)
        if (atomic_compare_exchange_weak(turns, &seen, seen + amount)) return true;
    return false;
}

static hr_status doze(hr_watch *watch, hr_error *err) {
    hr_sleep(POLL_NANOSECONDS);
    return hr_watch_report(watch, err);
}

hr_status hr_attempt_start(hr_attempts *attempts, hr_error *err) {
    hr_context *context = attempts->table->context;
    HR_CHECK(hr_backend_check_process(context->run.backend, err));
    if (!attempts->takes_turns) return HR_OK;
    hr_watch watch = {attempts->watcher};
    while (!try_to_add(&context->turns, attempts->wants_to_be_alone ? ALONE : ONE_QUERY)) HR_CHECK(doze(&watch, err));
    attempts->is_running = true;
    while (attempts->wants_to_be_alone && context->turns != ALONE) HR_CHECK(doze(&watch, err));
    attempts->starts = ++context->starts;
    attempts->had_company = context->turns >= 2 * ONE_QUERY;
    return HR_OK;
}

/* NULL if nothing would be different next time. */
static const char *choose_remedy(hr_attempts *attempts) {
    hr_table *table = attempts->table;
    hr_error ignored;
    if (hr_pool_give_way(table->run.pool, &table->counters, &ignored) != HR_OK) return NULL;
    if (hr_pool_limit(table->run.pool) != attempts->limit) return "with a new limit";
    if (!attempts->wants_to_be_alone && (attempts->had_company || table->context->starts != attempts->starts)) {
        attempts->wants_to_be_alone = true;
        return "alone";
    }
    if (attempts->has_small_chunks) return NULL;
    attempts->has_small_chunks = true;
    return "in smaller chunks";
}

bool hr_attempt_end(hr_attempts *attempts, hr_status status) {
    if (attempts->is_running) attempts->table->context->turns -= attempts->wants_to_be_alone ? ALONE : ONE_QUERY;
    attempts->is_running = false;
    if (status == HR_CORRUPT && attempts->table->run.trusts_statistics) {
        attempts->doubts_statistics = true;
        return true;
    }
    if (status != HR_NO_MEMORY) return false;
    int64_t start = hr_trace_begin();
    const char *remedy = choose_remedy(attempts);
    if (!remedy || !attempts->may_repeat || ++attempts->count == MAX_ATTEMPTS) return false;
    HR_TRACE_END(start, "out of memory: run the query again %s", remedy);
    return true;
}
