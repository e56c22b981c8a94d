#include "base/waits.h"

#include "base/process.h"

typedef struct {
    hr_task task;
    void *shared;
    pthread_mutex_t lock; /* over all below */
    size_t next, end;     /* after a failure, the end is the lowest index that failed */
    hr_status status;
    hr_error *err;
} waits;

static void *take_tasks(void *data) {
    waits *self = data;
    pthread_mutex_lock(&self->lock);
    while (self->next < self->end) {
        size_t index = self->next++;
        pthread_mutex_unlock(&self->lock);
        hr_error err;
        hr_status status = self->task(self->shared, index, &err);
        pthread_mutex_lock(&self->lock);
        if (status == HR_OK || index >= self->end) continue;
        self->end = index;
        self->status = hr_fail(self->err, status, "%s", err.message);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

hr_status hr_parallel_waits(size_t count, size_t width, hr_task task, void *shared, hr_error *err) {
    waits self = {task, shared, PTHREAD_MUTEX_INITIALIZER, .end = count, .err = err};
    pthread_t threads[HR_MOST_WAITS];
    size_t started = 0;
    for (hr_error ignored; started < count && started < width && started < HR_MOST_WAITS; started++) {
        hr_status status = hr_thread_start(&threads[started], take_tasks, &self, started ? &ignored : err);
        if (status != HR_OK && !started) return status;
        if (status != HR_OK) break;
    }
    while (started) pthread_join(threads[--started], NULL);
    return self.status;
}
