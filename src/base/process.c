#include "base/process.h"

#include "base/control_groups.h"
#include "base/environment.h"
#include "base/numbers.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { NANOSECONDS_PER_SECOND = 1000000000 };

static unsigned fork_count;
static pthread_key_t number_key;
static bool has_number_key;
static atomic_bool number_taken[HR_MAX_THREADS];
static _Thread_local int own_number = -1;

static void count_fork(void) {
    fork_count++;
}

static void give_number_back(void *taken) {
    own_number = -1;
    atomic_store((atomic_bool *)taken, false);
}

__attribute__((constructor)) static void watch_process(void) {
    (void)pthread_atfork(NULL, NULL, count_fork);
    has_number_key = pthread_key_create(&number_key, give_number_back) == 0;
}

__attribute__((destructor)) static void stop_watching_threads(void) {
    if (has_number_key) (void)pthread_key_delete(number_key);
}

unsigned hr_fork_count(void) {
    return fork_count;
}

int hr_thread_number(void) {
    for (int number = 0; own_number < 0 && number < HR_MAX_THREADS; number++) {
        if (atomic_exchange(&number_taken[number], true)) continue;
        own_number = number;
        if (has_number_key) (void)pthread_setspecific(number_key, &number_taken[number]);
    }
    return own_number;
}

int hr_core_count(void) {
    cpu_set_t allowed;
    int64_t cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)hr_clamp(cores, 1, hr_cores_by_quota(""));
}

int64_t hr_nanoseconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec + 1;
}

void hr_sleep(int64_t nanoseconds) {
    struct timespec span = {nanoseconds / NANOSECONDS_PER_SECOND, nanoseconds % NANOSECONDS_PER_SECOND};
    (void)nanosleep(&span, NULL);
}

typedef struct {
    void *(*work)(void *);
    void *data;
    char **environment;
} thread_start;

static void *run_thread(void *given) {
    thread_start start = *(thread_start *)given;
    free(given);
    hr_environment_use(start.environment);
    void *result = start.work(start.data);
    hr_environment_use(NULL);
    return result;
}

/* Gives an errno value. */
static int start_without_signals(pthread_t *thread, thread_start *start) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    sigset_t blocked, before;
    (void)sigfillset(&blocked);
    for (size_t i = 0; i < HR_COUNT_OF(faults); i++) (void)sigdelset(&blocked, faults[i]);
    (void)pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int failure = pthread_create(thread, NULL, run_thread, start);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

hr_status hr_thread_start(pthread_t *thread, void *(*work)(void *), void *data, hr_error *err) {
    thread_start *start = malloc(sizeof *start);
    char **environment = hr_environment_copy();
    if (start) *start = (thread_start){work, data, environment};
    int failure = start && environment ? start_without_signals(thread, start) : ENOMEM;
    if (!failure) return HR_OK;
    free((void *)environment);
    free(start);
    return hr_fail(err, HR_NO_MEMORY, "cannot start a thread: %s", strerror(failure));
}
