/* Batches wait in a queue, in order. Each lane is a thread, with a device queue of its own, that takes the first
 * waiting batch and sees it through.
 *
 * 1. The queue's batches claim at most the budget, but for the last one planned.
 * 2. A batch that no lane has started when its turn comes is loaded by the consumer, so there is always progress.
 * 3. Once a lane runs out of memory, lanes start nothing more, and the consumer tries that batch again alone. */
#include "scan/read_ahead.h"

#include "base/environment.h"
#include "base/numbers.h"
#include "base/process.h"
#include "base/trace.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_LANES = 6, MAX_LANES = 32, MAX_QUEUED = 256, LARGE_SCAN_BYTES = 64 << 20 };

/* The budget is the larger of these parts: of the limit, and of what the rest of the pool leaves of it. A batch takes
 * milliseconds however small it is, so a scan's speed is in proportion to its budget until the link is full. */
static const double SHARE_OF_LIMIT = 0.25, SHARE_OF_REST = 0.4;

typedef enum { WAITING, LOADING, ENDED } progress;

typedef struct entry {
    struct entry *next;
    progress state;
    int64_t claim;
    hr_status status;
    hr_error err;
    _Alignas(max_align_t) hr_batch_head batch; /* and the rest of the format's */
} entry;

struct hr_read_ahead {
    const hr_run *run;
    const hr_batch_format *format;
    pthread_mutex_t lock; /* over all below */
    pthread_cond_t has_work, has_ended;
    void *scan;
    entry *first, **last;
    int queued, waiting, loading;
    int64_t claimed;
    bool has_started, is_starved, has_failed, is_closing;
    int lane_count, idle_lanes, most_lanes;
    hr_job *lanes[MAX_LANES];
};

hr_read_ahead *hr_read_ahead_new(const hr_run *run, const hr_batch_format *format, void *scan) {
    hr_read_ahead *ahead = calloc(1, sizeof *ahead);
    if (!ahead) return NULL;
    const char *setting = hr_setting("HEADRACE_SCAN_LANES");
    bool is_cuda = hr_backend_facts(run->backend)->target == HR_TARGET_CUDA;
    int64_t usual = is_cuda ? USUAL_LANES : hr_min(hr_workers_count(run->workers), USUAL_LANES);
    *ahead = (hr_read_ahead){run, format, .scan = scan, .last = &ahead->first};
    ahead->most_lanes = (int)hr_clamp(setting ? strtol(setting, NULL, 10) : usual, 0, MAX_LANES);
    pthread_mutex_init(&ahead->lock, NULL);
    pthread_cond_init(&ahead->has_work, NULL);
    pthread_cond_init(&ahead->has_ended, NULL);
    return ahead;
}

static int64_t budget_of(const hr_read_ahead *ahead) {
    const hr_pool *pool = ahead->run->pool;
    int64_t limit = hr_pool_limit(pool), others = hr_max(hr_pool_used(pool) - ahead->claimed, 0);
    return hr_max((int64_t)(SHARE_OF_LIMIT * (double)limit), (int64_t)(SHARE_OF_REST * (double)(limit - others)));
}

static void end_entry(hr_read_ahead *ahead, entry *item) {
    item->state = ENDED;
    ahead->claimed += item->batch.loaded_bytes - item->claim;
    item->claim = item->batch.loaded_bytes;
    ahead->has_failed |= item->status != HR_OK;
}

/* Plans no further than lanes could start on, since the cache's columns are held from then. */
static void plan_batches(hr_read_ahead *ahead) {
    while (!ahead->format->is_done(ahead->scan) && !ahead->has_failed &&
           (!ahead->first || (ahead->claimed < budget_of(ahead) && ahead->queued < MAX_QUEUED && !ahead->is_starved &&
                              ahead->waiting + ahead->loading <= ahead->most_lanes))) {
        entry *item = calloc(1, sizeof *item + ahead->format->batch_size);
        if (!item) return;
        item->status = ahead->format->plan(ahead->scan, &item->batch, &item->err);
        ahead->claimed += item->claim = item->batch.working_bytes;
        if (item->status != HR_OK || !item->batch.needs_loading) end_entry(ahead, item);
        ahead->waiting += item->state == WAITING;
        ahead->queued++;
        *ahead->last = item;
        ahead->last = &item->next;
    }
}

/* Lets go of the lock meanwhile. */
static void load_entry(hr_read_ahead *ahead, entry *item, bool may_retry) {
    item->state = LOADING;
    ahead->waiting--;
    ahead->loading++;
    pthread_mutex_unlock(&ahead->lock);
    int64_t start = hr_trace_begin();
    hr_status status = ahead->format->load(ahead->scan, &item->batch, &item->err);
    HR_TRACE_END(start, "batch of %lld rows from %s", (long long)item->batch.rows, item->batch.path);
    pthread_mutex_lock(&ahead->lock);
    ahead->loading--;
    if (status == HR_NO_MEMORY && may_retry) {
        ahead->is_starved = true;
        item->state = WAITING;
        ahead->waiting++;
    } else {
        item->status = status;
        end_entry(ahead, item);
    }
    pthread_cond_broadcast(&ahead->has_ended);
}

static entry *find_work(const hr_read_ahead *ahead) {
    int64_t claimed = 0;
    if (ahead->is_starved || ahead->has_failed || ahead->waiting == 0) return NULL;
    for (entry *item = ahead->first; item; item = item->next) {
        claimed += item->claim;
        if (item->state == WAITING) return claimed <= budget_of(ahead) ? item : NULL;
    }
    return NULL;
}

static void run_lane(void *data) {
    hr_read_ahead *ahead = data;
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->is_closing) {
        plan_batches(ahead);
        entry *item = find_work(ahead);
        if (item) {
            ahead->idle_lanes--;
            if (ahead->waiting > 1) pthread_cond_signal(&ahead->has_work);
            load_entry(ahead, item, true);
            ahead->idle_lanes++;
        } else if (ahead->waiting == 0 && ahead->format->is_done(ahead->scan)) {
            break;
        } else {
            pthread_cond_wait(&ahead->has_work, &ahead->lock);
        }
    }
    pthread_mutex_unlock(&ahead->lock);
}

/* Loading a kernel waits for those that are running, so a large scan first loads what it and any pipeline launch. */
static void prepare_device(hr_read_ahead *ahead) {
    static const char *const of_pipelines[] = {"hr_interpret_light", "hr_interpret_heavy", "hr_select_count",
                                               "hr_select_write"};
    const hr_run *run = ahead->run;
    ahead->has_started = true;
    if (hr_backend_facts(run->backend)->target != HR_TARGET_CUDA || ahead->claimed < LARGE_SCAN_BYTES) return;
    hr_stage_expect(run->backend, run->workers, ahead->claimed);
    hr_error ignored;
    hr_scope scope = hr_scope_open(run, &ignored);
    for (size_t i = 0; i < HR_COUNT_OF(of_pipelines); i++) hr_scope_kernel(&scope, of_pipelines[i], NULL);
    for (const char *const *name = ahead->format->kernels; *name; name++) hr_scope_kernel(&scope, *name, NULL);
    hr_scope_close(&scope);
}

/* `own` is how many of the waiting batches the caller will load itself. A lane that cannot start is done without. */
static void call_lanes(hr_read_ahead *ahead, int own) {
    if (ahead->waiting && !ahead->has_started) prepare_device(ahead);
    if (ahead->waiting <= own || !find_work(ahead)) return;
    hr_error ignored;
    while (ahead->idle_lanes < ahead->waiting - own && ahead->lane_count < ahead->most_lanes &&
           hr_job_start(ahead->run->workers, run_lane, ahead, &ahead->lanes[ahead->lane_count], &ignored) == HR_OK) {
        ahead->lane_count++;
        ahead->idle_lanes++;
    }
    pthread_cond_signal(&ahead->has_work);
}

void hr_read_ahead_start(hr_read_ahead *ahead) {
    pthread_mutex_lock(&ahead->lock);
    plan_batches(ahead);
    call_lanes(ahead, 0);
    pthread_mutex_unlock(&ahead->lock);
}

static void await_entry(hr_read_ahead *ahead, entry *item) {
    while (item->state != ENDED) {
        bool is_alone = ahead->loading == 0;
        if (item->state == WAITING && (is_alone || !ahead->is_starved))
            load_entry(ahead, item, !ahead->is_starved);
        else
            pthread_cond_wait(&ahead->has_ended, &ahead->lock);
    }
}

hr_status hr_read_ahead_take(hr_read_ahead *ahead, hr_batch_head *out, hr_error *err) {
    int64_t start = hr_trace_begin();
    memset(out, 0, ahead->format->batch_size);
    pthread_mutex_lock(&ahead->lock);
    plan_batches(ahead);
    entry *item = ahead->first;
    bool is_at_end = !item && ahead->format->is_done(ahead->scan) && !ahead->has_failed;
    if (item) {
        call_lanes(ahead, item->state == WAITING);
        await_entry(ahead, item);
        if (!(ahead->first = item->next)) ahead->last = &ahead->first;
        ahead->queued--;
        ahead->claimed -= item->claim;
        plan_batches(ahead);
        call_lanes(ahead, 0);
    }
    pthread_mutex_unlock(&ahead->lock);
    if (!item) return is_at_end ? HR_OK : hr_no_memory(err);
    HR_TRACE_IF_SLOW(start, 100, "wait for a batch");
    memcpy(out, (char *)item + offsetof(entry, batch), ahead->format->batch_size);
    hr_status status = item->status == HR_OK ? HR_OK : hr_fail(err, item->status, "%s", item->err.message);
    free(item);
    return status;
}

void hr_read_ahead_free(hr_read_ahead *ahead) {
    if (!ahead) return;
    pthread_mutex_lock(&ahead->lock);
    ahead->is_closing = true;
    pthread_cond_broadcast(&ahead->has_work);
    pthread_mutex_unlock(&ahead->lock);
    for (int i = 0; i < ahead->lane_count; i++) hr_job_join(ahead->lanes[i]);
    while (ahead->first) {
        entry *item = ahead->first;
        ahead->first = item->next;
        ahead->format->free(ahead->scan, &item->batch);
        free(item);
    }
    pthread_cond_destroy(&ahead->has_ended);
    pthread_cond_destroy(&ahead->has_work);
    pthread_mutex_destroy(&ahead->lock);
    free(ahead);
}
