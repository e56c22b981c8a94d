/* Parallel loops and background jobs. */
#include "harness.h"

#include <sys/wait.h>
#include <unistd.h>

enum { TASKS = 40, JOBS = 12 };

typedef struct {
    hr_workers *workers;
    atomic_int runs[TASKS];
} tally;

static int set_up(void **state) {
    tally *shared = *state = calloc(1, sizeof *shared);
    return !shared || hr_workers_new(&shared->workers, NULL) != HR_OK;
}

static int tear_down(void **state) {
    hr_workers_free(((tally *)*state)->workers);
    free(*state);
    return 0;
}

static hr_status count_run(void *shared, size_t index, hr_error *err) {
    (void)err;
    ((tally *)shared)->runs[index]++;
    return HR_OK;
}

static hr_status run_inner_loop(void *shared, size_t index, hr_error *err) {
    return hr_parallel_for(((tally *)shared)->workers, index, count_run, shared, err);
}

static void nested_loops_run_each_task_once(void **state) {
    tally *shared = *state;
    hr_error err;
    ASSERT_OK(hr_parallel_for(shared->workers, TASKS, run_inner_loop, shared, &err), &err);
    for (int i = 0; i < TASKS; i++) assert_int_equal(shared->runs[i], TASKS - 1 - i);
}

static hr_status fail_from_fifth(void *shared, size_t index, hr_error *err) {
    ((tally *)shared)->runs[0]++;
    if (index == 5) hr_sleep(2000000);
    return index < 5 ? HR_OK : hr_fail(err, HR_IO, "task %zu failed", index);
}

static void the_earliest_failure_wins_and_stops_the_rest(void **state) {
    tally *shared = *state;
    hr_error err;
    ASSERT_FAILS(hr_parallel_for(shared->workers, 100000, fail_from_fifth, shared, &err), HR_IO, &err, "task 5 failed");
    assert_in_range(shared->runs[0], 6, 6 + hr_workers_count(shared->workers));
}

static void meet_the_others(void *data) {
    (void)pthread_barrier_wait(data);
}

static void jobs_all_run_at_once(void **state) {
    tally *shared = *state;
    hr_error err;
    pthread_barrier_t meeting;
    hr_job *jobs[JOBS];
    assert_int_equal(pthread_barrier_init(&meeting, NULL, JOBS), 0);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < JOBS; i++)
            ASSERT_OK(hr_job_start(shared->workers, meet_the_others, &meeting, &jobs[i], &err), &err);
        for (int i = 0; i < JOBS; i++) hr_job_join(jobs[i]);
    }
    assert_int_equal(pthread_barrier_destroy(&meeting), 0);
}

static void a_forked_child_is_refused_rather_than_left_waiting(void **state) {
    tally *shared = *state;
    hr_error err;
    ASSERT_OK(hr_parallel_for(shared->workers, TASKS, count_run, shared, &err), &err);
    pid_t child = fork();
    if (child == 0)
        _exit(hr_parallel_for(shared->workers, TASKS, count_run, shared, &err) != HR_DEVICE ||
              !strstr(err.message, "'spawn'"));
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

#define TEST(name) TEST_CASE_WITH(name, set_up, tear_down)

int main(void) {
    const test_case tests[] = {TEST(nested_loops_run_each_task_once),
                               TEST(the_earliest_failure_wins_and_stops_the_rest), TEST(jobs_all_run_at_once),
                               TEST(a_forked_child_is_refused_rather_than_left_waiting)};
    return RUN_TESTS(tests, NULL, NULL);
}
