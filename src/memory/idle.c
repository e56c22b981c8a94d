#include "memory/idle.h"

#include "base/process.h"

#include <stdlib.h>
#include <unistd.h>

enum { LEAST_RETURNED_BYTES = 32 << 20, REST_NANOSECONDS = 250000000, POLL_NANOSECONDS = 10000000 };

/* The driver shuts down after this library's exit handler, which is registered later. No thread may be calling it then.
 */
static pthread_mutex_t exit_lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_exiting;
static pid_t guarded_process;

static void note_exit(void) {
    if (guarded_process != getpid()) return;
    pthread_mutex_lock(&exit_lock);
    is_exiting = true;
    pthread_mutex_unlock(&exit_lock);
}

static void guard_exit(void) {
    guarded_process = getpid();
    is_exiting = atexit(note_exit) != 0;
}

/* A failure is left for the next query to meet. */
static void trim(hr_pool *pool) {
    pthread_mutex_lock(&exit_lock);
    hr_status failure = is_exiting ? HR_OK : hr_backend_trim(pool->backend, NULL);
    (void)failure;
    pthread_mutex_unlock(&exit_lock);
}

static void return_when_idle(void *data) {
    hr_pool *pool = data;
    pthread_mutex_lock(&pool->lock);
    for (int64_t seen = -1, rested = 0; !pool->idle.must_stop;) {
        if (pool->idle.freed_bytes < LEAST_RETURNED_BYTES) {
            pthread_cond_wait(&pool->idle.called, &pool->lock);
            continue;
        }
        rested = seen == pool->clock && pool->pinned == pool->lent ? rested + POLL_NANOSECONDS : 0;
        seen = pool->clock;
        if (rested >= REST_NANOSECONDS) pool->idle.freed_bytes = 0;
        pthread_mutex_unlock(&pool->lock);
        if (rested < REST_NANOSECONDS) {
            hr_sleep(POLL_NANOSECONDS);
        } else {
            trim(pool);
            rested = 0;
        }
        pthread_mutex_lock(&pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
}

void hr_pool_note_freed(hr_pool *pool, int64_t bytes) {
    int64_t before = pool->idle.freed_bytes;
    pool->idle.freed_bytes += bytes;
    if (before >= LEAST_RETURNED_BYTES || before + bytes < LEAST_RETURNED_BYTES) return;
    if (hr_backend_facts(pool->backend)->target != HR_TARGET_CUDA) return;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_exit);
    if (!pool->idle.job && hr_job_start(pool->workers, return_when_idle, pool, &pool->idle.job, NULL) != HR_OK)
        pool->idle.freed_bytes = 0; /* so that it is tried again */
    pthread_cond_signal(&pool->idle.called);
}

void hr_pool_stop_returning(hr_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->idle.must_stop = true;
    pthread_cond_signal(&pool->idle.called);
    pthread_mutex_unlock(&pool->lock);
    hr_job_join(pool->idle.job);
}
