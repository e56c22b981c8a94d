/* The pool, its buffers, and spilling. */
#include "folders.h"

#include "base/control_groups.h"
#include "base/files.h"
#include "base/host_memory.h"
#include "memory/pool.h"

enum { UNIT = 64 * 1024 };

static harness *open_with(int64_t device_bytes, int64_t host_bytes, const char *spill_dir) {
    return harness_open(harness_target(), &(hr_limits){device_bytes, host_bytes, spill_dir});
}

static u8 pattern(int64_t at, size_t seed) {
    return (u8)(at + at / 251 + 37 * (int64_t)seed);
}

/* The buffer is left unpinned. */
static hr_status try_make(const hr_run *run, int64_t bytes, size_t seed, hr_buffer **out, hr_error *err) {
    u8 *host = calloc(1, (size_t)bytes + 1);
    for (int64_t at = 0; at < bytes; at++) host[at] = pattern(at, seed);
    hr_scope scope = hr_scope_open(run, err);
    hr_scope_upload(&scope, hr_scope_alloc(&scope, bytes, out), host, bytes);
    hr_scope_wait(&scope);
    free(host);
    return hr_scope_close(&scope);
}

static hr_status try_verify(const hr_run *run, hr_buffer *buffer, size_t seed, hr_error *err) {
    int64_t bytes = hr_buffer_size(buffer);
    u8 *host = malloc((size_t)bytes + 1);
    hr_scope scope = hr_scope_open(run, err);
    hr_scope_download(&scope, host, hr_scope_pin(&scope, buffer), bytes);
    for (int64_t at = 0; at < bytes && scope.status == HR_OK; at++)
        if (host[at] != pattern(at, seed))
            hr_scope_note(&scope, hr_fail(err, HR_CORRUPT, "byte %lld changed", (long long)at));
    free(host);
    return hr_scope_close(&scope);
}

static hr_buffer *make(harness *test, int64_t bytes, size_t seed) {
    hr_buffer *buffer;
    ASSERT_OK(try_make(&test->run, bytes, seed, &buffer, &test->err), &test->err);
    return buffer;
}

static void verify(harness *test, hr_buffer *buffer, size_t seed) {
    ASSERT_OK(try_verify(&test->run, buffer, seed, &test->err), &test->err);
}

static void close_with(harness *test, hr_buffer **buffers, size_t count) {
    for (size_t i = 0; i < count; i++) hr_buffer_release(buffers[i]);
    harness_close(test);
}

static void the_pool_counts_aligned_bytes_and_pins(void **state) {
    (void)state;
    harness *test = open_with(UNIT, 0, NULL);
    hr_buffer *buffers[] = {make(test, 0, 0), make(test, 1, 1), make(test, 257, 2)};
    assert_int_equal(hr_pool_used(test->run.pool), 768);
    assert_int_equal(hr_pool_room(test->run.pool), UNIT);
    hr_scope scope = harness_scope(test);
    for (int i = 0; i < 3 * HR_SCOPE_INLINE_HOLDS; i++)
        assert_int_equal((uintptr_t)hr_scope_pin(&scope, buffers[2]) % 256, 0);
    assert_int_equal(hr_pool_room(test->run.pool), UNIT - 512);
    ASSERT_OK(hr_scope_close(&scope), &test->err);
    assert_int_equal(hr_pool_room(test->run.pool), UNIT);
    assert_int_equal(test->counters.peak_device_bytes, 768);
    close_with(test, buffers, HR_COUNT_OF(buffers));
}

static void what_pins_leave_no_room_for_is_refused(void **state) {
    (void)state;
    harness *test = open_with(2 * UNIT, HR_GIB, NULL);
    hr_buffer *idle = make(test, UNIT, 0), *refused;
    hr_scope scope = harness_scope(test);
    assert_non_null(hr_scope_scratch(&scope, UNIT));
    assert_null(hr_scope_alloc(&scope, UNIT + 1, &refused));
    assert_null(refused);
    assert_null(hr_scope_scratch(&scope, 1));
    ASSERT_FAILS(hr_scope_close(&scope), HR_NO_MEMORY, &test->err, "raise device_limit");
    assert_int_equal(test->counters.bytes_spilled, 0);
    void *device;
    assert_int_equal(hr_buffer_new(test->run.pool, NULL, -1, &refused, &device, &test->err), HR_NO_MEMORY);
    assert_int_equal(hr_buffer_new(test->run.pool, NULL, INT64_MAX, &refused, &device, &test->err), HR_NO_MEMORY);
    close_with(test, &idle, 1);
}

static void the_least_recently_used_goes_and_is_copied_once(void **state) {
    (void)state;
    harness *test = open_with(2 * UNIT, HR_GIB, NULL);
    hr_buffer *buffers[3];
    buffers[0] = make(test, UNIT, 0);
    buffers[1] = make(test, UNIT, 1);
    verify(test, buffers[0], 0);
    buffers[2] = make(test, UNIT, 2);
    verify(test, buffers[0], 0);
    assert_int_equal(test->counters.bytes_to_device, 3 * UNIT);
    for (size_t i = 0; i < 12; i++) verify(test, buffers[i % 3], i % 3);
    assert_int_equal(test->counters.bytes_spilled, 3 * UNIT);
    assert_int_equal(test->counters.peak_device_bytes, 2 * UNIT);
    close_with(test, buffers, HR_COUNT_OF(buffers));
}

static void past_the_host_limit_buffers_go_to_a_nameless_file(void **state) {
    (void)state;
    test_path folder = folder_new(), spill = path_in(folder.text, "made/when/needed");
    int64_t bytes = HR_STAGE_BYTES + 1001;
    harness *test = open_with(2 * bytes - 1, bytes, spill.text);
    hr_buffer *buffers[4];
    for (size_t i = 0; i < HR_COUNT_OF(buffers); i++) {
        buffers[i] = make(test, bytes, i);
        assert_int_equal(folder_entries(spill.text), i < 2 ? -1 : 0);
    }
    for (size_t i = 0; i < HR_COUNT_OF(buffers); i++) verify(test, buffers[i], i);
    close_with(test, buffers, HR_COUNT_OF(buffers));
    folder_remove(folder.text);
}

static void a_failed_spill_loses_nothing(void **state) {
    (void)state;
    test_path folder = folder_new(), file = path_in(folder.text, "file");
    assert_true(hr_save_file(file.text, "", 0));
    harness *test = open_with(UNIT, 0, file.text);
    hr_buffer *kept = make(test, UNIT, 5), *refused;
    ASSERT_FAILS(try_make(&test->run, UNIT, 0, &refused, &test->err), HR_IO, &test->err, "set spill_dir");
    verify(test, kept, 5);
    close_with(test, &kept, 1);
    folder_remove(folder.text);
}

static void cached_buffers_go_first_and_for_nothing(void **state) {
    (void)state;
    harness *test = open_with(2 * UNIT, HR_GIB, NULL);
    hr_buffer *buffers[3];
    buffers[0] = make(test, UNIT, 0);
    buffers[1] = make(test, UNIT, 1);
    hr_buffer_set_droppable(buffers[1], true);
    buffers[2] = make(test, UNIT, 2);
    assert_int_equal(test->counters.bytes_spilled, 0);
    assert_false(hr_buffer_try_retain(buffers[1]));
    ASSERT_FAILS(try_verify(&test->run, buffers[1], 1, &test->err), HR_INVALID, &test->err, "dropped");
    close_with(test, buffers, HR_COUNT_OF(buffers));
}

static void a_cached_buffer_keeps_its_bytes_while_shared(void **state) {
    (void)state;
    harness *test = open_with(UNIT, HR_GIB, NULL);
    hr_buffer *cached = make(test, UNIT, 0);
    hr_buffer_set_droppable(cached, true);
    assert_true(hr_buffer_try_retain(cached));
    hr_buffer *other = make(test, UNIT, 1);
    verify(test, cached, 0);
    verify(test, other, 1);
    hr_buffer_release(cached);
    assert_false(hr_buffer_try_retain(cached));
    close_with(test, (hr_buffer *[]){cached, other}, 2);
}

static void a_buffer_that_leaves_the_cache_is_its_readers(void **state) {
    (void)state;
    harness *test = open_with(UNIT, HR_GIB, NULL);
    hr_buffer *cached = make(test, UNIT, 0);
    hr_buffer_set_droppable(cached, true);
    assert_true(hr_buffer_try_retain(cached));
    hr_buffer_set_droppable(cached, false);
    hr_buffer_release(cached);
    hr_buffer *other = make(test, UNIT, 1);
    verify(test, cached, 0);
    close_with(test, (hr_buffer *[]){cached, other}, 2);
}

/* Sizes of every kind, so that batches mix both tiers, pieces split buffers, and freed blocks are taken out of order.
 */
static void buffers_are_saved_ahead_and_restored_together(void **state) {
    (void)state;
    static const int64_t sizes[] = {0, 1, 16384, 700001, 40000, 3 * HR_STAGE_BYTES / 2, 255};
    harness *test = open_with(16 * HR_MIB, 12 * HR_MIB, NULL);
    hr_pool *pool = test->run.pool;
    hr_buffer *buffers[12 * HR_COUNT_OF(sizes)];
    for (size_t i = 0; i < HR_COUNT_OF(buffers); i++) {
        buffers[i] = make(test, sizes[i % HR_COUNT_OF(sizes)], i);
        if (i % 5 != 4) continue;
        hr_buffer_release(buffers[i / 2]);
        buffers[i / 2] = make(test, sizes[i % HR_COUNT_OF(sizes)], i / 2);
    }
    assert_non_null(pool->saver.job);
    assert_true(pool->spill.file >= 0 && hr_pool_has_spilled(pool));
    for (size_t first = 0; first < HR_COUNT_OF(buffers); first += HR_COUNT_OF(sizes)) {
        hr_pool_restore(pool, buffers + first, HR_COUNT_OF(sizes), &test->counters);
        int64_t restored = test->counters.bytes_to_device;
        for (size_t i = first; i < first + HR_COUNT_OF(sizes); i++) verify(test, buffers[i], i);
        if (first == 0) assert_int_equal(test->counters.bytes_to_device, restored);
    }
    for (size_t i = 0; i < HR_COUNT_OF(buffers); i++) hr_buffer_release(buffers[i]);
    assert_true(pool->host.used == 0 && !pool->host.slabs_with_room && pool->spill.end == 0);
    assert_in_range(test->counters.peak_device_bytes, 1, 16 * HR_MIB);
    harness_close(test);
}

static void write_under(const char *root, const char *folder, const char *name, const char *text) {
    test_path parent = path_in(root, folder);
    assert_true(hr_make_folders(parent.text) && hr_save_file(path_in(parent.text, name).text, text, strlen(text)));
}

static void assert_host_memory(const char *root, int64_t total, int64_t available) {
    hr_host_memory memory = hr_host_memory_under(root);
    assert_int_equal(memory.total, total);
    assert_int_equal(memory.available, available);
}

static void control_groups_bound_the_cores(void **state) {
    (void)state;
    test_path folder = folder_new();
    const char *root = folder.text;
    write_under(root, "proc/self", "cgroup", "0::/pod/job\n");
    write_under(root, "sys/fs/cgroup/pod/job", "cpu.max", "max 100000\n");
    assert_int_equal(hr_cores_by_quota(root), INT32_MAX);
    write_under(root, "sys/fs/cgroup/pod", "cpu.max", "250000 100000\n");
    assert_int_equal(hr_cores_by_quota(root), 3);

    write_under(root, "proc/self", "cgroup", "6:cpuset:/other\n5:cpuacct,cpu:/job\n");
    write_under(root, "sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "-1\n");
    write_under(root, "sys/fs/cgroup/cpu/job", "cpu.cfs_quota_us", "100000\n");
    write_under(root, "sys/fs/cgroup/cpu/job", "cpu.cfs_period_us", "50000\n");
    assert_int_equal(hr_cores_by_quota(root), 2);
    folder_remove(root);
}

static void control_groups_bound_the_available_memory(void **state) {
    (void)state;
    test_path folder = folder_new();
    const char *root = folder.text;
    write_under(root, "proc", "meminfo", "MemTotal:   100 kB\nMemFree:  1 kB\nMemAvailable:   60 kB\n");
    assert_host_memory(root, 102400, 61440);

    write_under(root, "proc/self", "cgroup", "0::/pod/job\n");
    write_under(root, "sys/fs/cgroup/pod/job", "memory.max", "max\n");
    write_under(root, "sys/fs/cgroup/pod", "memory.max", "50000\n");
    write_under(root, "sys/fs/cgroup/pod", "memory.current", "45000\n");
    write_under(root, "sys/fs/cgroup/pod", "memory.stat", "anon 15000\ninactive_file 20000\nactive_file 10000\n");
    assert_host_memory(root, 50000, 35000);
    write_under(root, "sys/fs/cgroup/pod/job", "memory.high", "30000\n");
    assert_host_memory(root, 30000, 30000);

    write_under(root, "proc/self", "cgroup", "5:cpu:/\n4:memory:/hidden/by/the/container\n");
    write_under(root, "sys/fs/cgroup/memory", "memory.limit_in_bytes", "9000\n");
    write_under(root, "sys/fs/cgroup/memory", "memory.usage_in_bytes", "8000\n");
    write_under(root, "sys/fs/cgroup/memory", "memory.stat", "cache 1\ntotal_inactive_file 500\n");
    assert_host_memory(root, 9000, 1500);
    folder_remove(root);
}

enum { SHARED_BUFFERS = 48, THREADS = 4, ROUNDS = 60, SMALL = 4096 };

typedef struct {
    const hr_run *run;
    hr_buffer **buffers;
    size_t seed;
    hr_status status;
    hr_error err;
} churn;

static void churn_pool(void *data) {
    churn *self = data;
    for (size_t round = 0; round < ROUNDS && self->status == HR_OK; round++) {
        size_t chosen = (round * 7 + self->seed / 2) % SHARED_BUFFERS;
        hr_buffer *own;
        self->status = try_make(self->run, SMALL, round, &own, &self->err);
        if (self->status == HR_OK) self->status = try_verify(self->run, self->buffers[chosen], chosen, &self->err);
        if (self->status == HR_OK) self->status = try_verify(self->run, own, round, &self->err);
        hr_buffer_release(own);
    }
}

static void threads_share_a_pool_that_is_too_small(void **state) {
    (void)state;
    harness *test = open_with((THREADS + 1) * SMALL, 10 * SMALL, NULL);
    hr_buffer *buffers[SHARED_BUFFERS];
    churn threads[THREADS];
    hr_job *jobs[THREADS];
    for (size_t i = 0; i < SHARED_BUFFERS; i++) buffers[i] = make(test, SMALL, i);
    for (size_t i = 0; i < THREADS; i++) {
        threads[i] = (churn){&test->run, buffers, i};
        ASSERT_OK(hr_job_start(test->run.workers, churn_pool, &threads[i], &jobs[i], &test->err), &test->err);
    }
    for (size_t i = 0; i < THREADS; i++) hr_job_join(jobs[i]);
    for (size_t i = 0; i < THREADS; i++) ASSERT_OK(threads[i].status, &threads[i].err);
    assert_true(test->counters.peak_device_bytes <= (THREADS + 1) * SMALL);
    close_with(test, buffers, SHARED_BUFFERS);
}

static void the_ring_grows_when_every_slot_is_held(void **state) {
    (void)state;
    harness *test = open_with(UNIT, 0, NULL);
    size_t count = 3 * (size_t)hr_core_count() + 2;
    hr_stage **stages = (hr_stage **)calloc(count, sizeof *stages);
    for (size_t i = 0; i < count; i++) {
        ASSERT_OK(hr_stage_take(test->run.backend, &stages[i], &test->err), &test->err);
        if (i) assert_ptr_not_equal(stages[i]->bytes, stages[i - 1]->bytes);
    }
    ASSERT_FAILS(hr_stage_send(test->run.backend, stages[0], NULL, HR_STAGE_BYTES + 1, &test->err), HR_INVALID,
                 &test->err, "do not fit");
    for (size_t i = 1; i < count; i++) hr_stage_return(test->run.backend, stages[i]);
    free((void *)stages);
    harness_close(test);
}

int main(void) {
    const test_case tests[] = {
        TEST_CASE(the_pool_counts_aligned_bytes_and_pins),
        TEST_CASE(what_pins_leave_no_room_for_is_refused),
        TEST_CASE(the_least_recently_used_goes_and_is_copied_once),
        TEST_CASE(past_the_host_limit_buffers_go_to_a_nameless_file),
        TEST_CASE(a_failed_spill_loses_nothing),
        TEST_CASE(cached_buffers_go_first_and_for_nothing),
        TEST_CASE(a_cached_buffer_keeps_its_bytes_while_shared),
        TEST_CASE(a_buffer_that_leaves_the_cache_is_its_readers),
        TEST_CASE(buffers_are_saved_ahead_and_restored_together),
        TEST_CASE(control_groups_bound_the_cores),
        TEST_CASE(control_groups_bound_the_available_memory),
        TEST_CASE(threads_share_a_pool_that_is_too_small),
        TEST_CASE(the_ring_grows_when_every_slot_is_held),
    };
    return RUN_TESTS(tests, NULL, NULL);
}
