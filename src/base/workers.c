#include "base/workers.h"

#include "base/process.h"

#include <stdlib.h>

/* One call of hr_parallel_for. It is in the queue while it has tasks left to start. */
typedef struct batch {
    struct batch *next;
    hr_task task;
    void *shared;
    size_t count, started, running, failed_index;
    hr_status status;
    hr_error *err;
    pthread_cond_t ended;
} batch;

/* A job is the thread that runs it. `work` is set from its start to its end. */
struct hr_job {
    hr_workers *workers;
    hr_job *next, *next_idle;
    pthread_t thread;
    pthread_cond_t changed;
    void (*work)(void *);
    void *data;
};

struct hr_workers {
    pthread_mutex_t lock;
    pthread_cond_t has_tasks;
    batch *queue;
    hr_job *jobs, *idle_jobs;
    unsigned fork_count;
    bool stopping;
    int count, started;
    cpu_set_t cores; /* empty for any */
    pthread_t threads[];
};

hr_status hr_workers_new(hr_workers **out, hr_error *err) {
    int count = hr_core_count();
    hr_workers *workers = *out = calloc(1, sizeof *workers + (size_t)count * sizeof(pthread_t));
    if (!workers) return hr_no_memory(err);
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->has_tasks, NULL);
    workers->count = count;
    workers->fork_count = hr_fork_count();
    return HR_OK;
}

static hr_status check_process(const hr_workers *workers, hr_error *err) {
    if (workers->fork_count == hr_fork_count()) return HR_OK;
    return hr_fail(err, HR_DEVICE, "an engine cannot be used across a fork: start processes with the 'spawn' method");
}

void hr_workers_free(hr_workers *workers) {
    if (!workers || check_process(workers, NULL) != HR_OK) return;
    pthread_mutex_lock(&workers->lock);
    workers->stopping = true;
    pthread_cond_broadcast(&workers->has_tasks);
    for (hr_job *job = workers->jobs; job; job = job->next) pthread_cond_broadcast(&job->changed);
    pthread_mutex_unlock(&workers->lock);
    for (int i = 0; i < workers->started; i++) pthread_join(workers->threads[i], NULL);
    while (workers->jobs) {
        hr_job *job = workers->jobs;
        workers->jobs = job->next;
        pthread_join(job->thread, NULL);
        pthread_cond_destroy(&job->changed);
        free(job);
    }
    pthread_cond_destroy(&workers->has_tasks);
    pthread_mutex_destroy(&workers->lock);
    free(workers);
}

void hr_workers_keep_to(hr_workers *workers, const cpu_set_t *cores) {
    workers->cores = *cores;
    if (CPU_COUNT(cores) && CPU_COUNT(cores) < workers->count) workers->count = CPU_COUNT(cores);
}

/* Cores that the process may no longer use only cost it locality. */
static void go_to_own_cores(const hr_workers *workers) {
    if (CPU_COUNT(&workers->cores)) (void)sched_setaffinity(0, sizeof workers->cores, &workers->cores);
}

int hr_workers_count(const hr_workers *workers) {
    return workers->count;
}

static void start_no_more(hr_workers *workers, batch *tasks) {
    tasks->started = tasks->count;
    batch **link = &workers->queue;
    while (*link && *link != tasks) link = &(*link)->next;
    if (*link) *link = tasks->next;
}

/* Holds the lock, except while the task runs. */
static void run_next_task(hr_workers *workers, batch *tasks) {
    size_t index = tasks->started++;
    if (tasks->started == tasks->count) start_no_more(workers, tasks);
    tasks->running++;
    pthread_mutex_unlock(&workers->lock);
    hr_error err;
    err.message[0] = '\0';
    hr_status status = tasks->task(tasks->shared, index, &err);
    pthread_mutex_lock(&workers->lock);
    if (status != HR_OK && index < tasks->failed_index) {
        tasks->failed_index = index;
        tasks->status = hr_fail(tasks->err, status, "%s", err.message);
        start_no_more(workers, tasks);
    }
    if (--tasks->running == 0 && tasks->started == tasks->count) pthread_cond_signal(&tasks->ended);
}

static void *serve_tasks(void *data) {
    hr_workers *workers = data;
    go_to_own_cores(workers);
    pthread_mutex_lock(&workers->lock);
    while (!workers->stopping) {
        if (workers->queue)
            run_next_task(workers, workers->queue);
        else
            pthread_cond_wait(&workers->has_tasks, &workers->lock);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

/* A thread that cannot start only makes the work slower, since callers run their own tasks. */
static void call_helpers(hr_workers *workers, size_t wanted) {
    while (workers->started < workers->count &&
           hr_thread_start(&workers->threads[workers->started], serve_tasks, workers, NULL) == HR_OK)
        workers->started++;
    if (wanted >= (size_t)workers->count)
        pthread_cond_broadcast(&workers->has_tasks);
    else
        for (size_t i = 0; i < wanted; i++) pthread_cond_signal(&workers->has_tasks);
}

hr_status hr_parallel_for(hr_workers *workers, size_t count, hr_task task, void *shared, hr_error *err) {
    HR_CHECK(check_process(workers, err));
    if (count <= 1) return count ? task(shared, 0, err) : HR_OK;
    batch tasks = {.task = task, .shared = shared, .count = count, .failed_index = count, .err = err};
    pthread_cond_init(&tasks.ended, NULL);
    pthread_mutex_lock(&workers->lock);
    batch **last = &workers->queue;
    while (*last) last = &(*last)->next;
    *last = &tasks;
    call_helpers(workers, count - 1);
    while (tasks.started < count) run_next_task(workers, &tasks);
    while (tasks.running) pthread_cond_wait(&tasks.ended, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_destroy(&tasks.ended);
    return tasks.status;
}

static void *serve_job(void *data) {
    hr_job *job = data;
    hr_workers *workers = job->workers;
    go_to_own_cores(workers);
    pthread_mutex_lock(&workers->lock);
    while (job->work || !workers->stopping) {
        if (!job->work) {
            pthread_cond_wait(&job->changed, &workers->lock);
            continue;
        }
        pthread_mutex_unlock(&workers->lock);
        job->work(job->data);
        pthread_mutex_lock(&workers->lock);
        job->work = NULL;
        pthread_cond_broadcast(&job->changed);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

static hr_status add_idle_job(hr_workers *workers, hr_error *err) {
    hr_job *job = calloc(1, sizeof *job);
    if (!job) return hr_no_memory(err);
    job->workers = workers;
    pthread_cond_init(&job->changed, NULL);
    hr_status status = hr_thread_start(&job->thread, serve_job, job, err);
    if (status != HR_OK) {
        pthread_cond_destroy(&job->changed);
        free(job);
        return status;
    }
    job->next = workers->jobs;
    workers->jobs = workers->idle_jobs = job;
    return HR_OK;
}

hr_status hr_job_start(hr_workers *workers, void (*work)(void *), void *data, hr_job **out, hr_error *err) {
    *out = NULL;
    HR_CHECK(check_process(workers, err));
    pthread_mutex_lock(&workers->lock);
    hr_status status = workers->idle_jobs ? HR_OK : add_idle_job(workers, err);
    if (status == HR_OK) {
        hr_job *job = *out = workers->idle_jobs;
        workers->idle_jobs = job->next_idle;
        job->work = work;
        job->data = data;
        pthread_cond_broadcast(&job->changed);
    }
    pthread_mutex_unlock(&workers->lock);
    return status;
}

void hr_job_join(hr_job *job) {
    if (!job || check_process(job->workers, NULL) != HR_OK) return;
    hr_workers *workers = job->workers;
    pthread_mutex_lock(&workers->lock);
    while (job->work) pthread_cond_wait(&job->changed, &workers->lock);
    job->next_idle = workers->idle_jobs;
    workers->idle_jobs = job;
    pthread_mutex_unlock(&workers->lock);
}
