/* The CUDA backend's own logic, against a stand-in for the driver. Kernels are compiled by the real NVRTC. */
#include "harness.h"

#include "backend/cuda/driver.h"
#include "backend/cuda/nvrtc.h"
#include "backend/loader.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/host_memory.h"
#include "base/trace.h"
#include "exec/context.h"
#include "interop/device/loan.h"
#include "memory/crates.h"
#include "stand_in/steering.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static stand_in_driver *driver, pristine;
static bool has_nvrtc;

static const char SOURCE[] = "typedef struct { u64 *word; } store_args;\n"
                             "HR_KERNEL(store, store_args) { *args->word = 1; }\n";

/* The stand-in is built beside this program, and comes before any real driver. */
static int load_stand_in(void **state) {
    (void)state;
    char program[PATH_MAX] = "", folders[2 * PATH_MAX];
    const char *others = hr_setting("HEADRACE_LIBRARY_PATH");
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) return -1;
    (void)snprintf(folders, sizeof folders, "%s/stand_in:%s", dirname(program), others ? others : "");
    (void)setenv("HEADRACE_LIBRARY_PATH", folders, 1);
    void *library = hr_load_library("libcuda.so.1", NULL);
    driver = library ? dlsym(library, "stand_in") : NULL;
    if (!driver) return -1;
    pristine = *driver;
    hr_compiler *nvrtc;
    has_nvrtc = hr_nvrtc_open(driver->version, driver->architecture, &nvrtc, NULL) == HR_OK;
    hr_compiler_close(nvrtc);
    return 0;
}

static harness *open_device(void) {
    if (!has_nvrtc) skip();
    return harness_open(HR_TARGET_CUDA, NULL);
}

static int check_and_reset(void **state) {
    (void)state;
    stand_in_driver after = *driver;
    *driver = pristine;
    if (after.misuse) fail_msg("%s", after.misuse);
    assert_int_equal(after.live_objects, 0);
    return 0;
}

static void inject(stand_in_call call, int countdown, hr_cu_result failure) {
    driver->failing = call;
    driver->countdown = countdown;
    driver->failure = failure;
}

/* A process starts the driver once, so these run in a child. */
static void assert_child_cannot_open(const char *words) {
    pid_t child = fork();
    if (child == 0) {
        hr_backend *backend;
        hr_error err = {""};
        bool as_expected =
            hr_backend_open(HR_TARGET_CUDA, 0, &backend, &err) == HR_DEVICE && strstr(err.message, words);
        if (!as_expected) (void)fprintf(stderr, "'%s' is not in: %s\n", words, err.message);
        _exit(!as_expected);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    *driver = pristine;
}

static void a_driver_that_cannot_start_says_what_to_do(void **state) {
    (void)state;
    driver->version = 11080;
    assert_child_cannot_open("CUDA 11.8, which is too old: install NVIDIA's driver");
    driver->devices = 0;
    assert_child_cannot_open("CUDA_VISIBLE_DEVICES");
    inject(CALL_get_version, 1, HR_CUDA_ERROR_STUB_LIBRARY);
    assert_child_cannot_open("only a stub");
    inject(CALL_init, 1, 803);
    assert_child_cannot_open("check that nvidia-smi works");
    driver->architecture = 61;
    assert_child_cannot_open("compute capability 6.1");
    driver->architecture = 990;
    assert_child_cannot_open("pip install");
}

static void a_device_is_described(void **state) {
    (void)state;
    harness *test = open_device();
    const hr_device_facts *facts = hr_backend_facts(test->run.backend);
    assert_string_equal(facts->name, "cuda:0");
    assert_int_equal(facts->resident_blocks, 80);
    assert_int_equal(facts->free_bytes, HR_GIB);
    assert_true(driver->release_threshold == UINT64_MAX);

    char *text;
    ASSERT_OK(hr_describe_system(&text, &test->err), &test->err);
    assert_non_null(strstr(text, "GPU cuda:1\tfound\tSecond Stand-in, 1 GiB, compute capability 9.0, PCI 0000:3b:00.0, "
                                 "GPU-a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1\n"));
    assert_non_null(strstr(text, "CUDA driver\tfound\tfor CUDA 13.0\n"));
    hr_string_free(text);

    hr_backend *absent;
    ASSERT_FAILS(hr_backend_open(HR_TARGET_CUDA, 2, &absent, &test->err), HR_DEVICE, &test->err, "finds 2 GPUs");
    harness_close(test);
    assert_child_cannot_open("'spawn'");
}

static void assert_context_survives(hr_cu_context theirs) {
    hr_cu_context current;
    assert_int_equal(hr_cu.set_context(theirs), HR_CUDA_SUCCESS);
    harness *test = open_device();
    hr_scope scope = harness_scope(test);
    hr_scope_zeros(&scope, 8);
    ASSERT_OK(hr_scope_close(&scope), &test->err);
    harness_close(test);
    assert_int_equal(hr_cu.get_context(&current), HR_CUDA_SUCCESS);
    assert_ptr_equal(current, theirs);
}

/* CUDA's runtime takes its device from the current context, so leaving ours on a thread that had none would change it.
 */
static void the_callers_context_is_left_current(void **state) {
    (void)state;
    hr_cu_context theirs;
    harness_close(open_device());
    assert_int_equal(hr_cu.retain_context(&theirs, 1), HR_CUDA_SUCCESS);
    assert_context_survives(theirs);
    assert_context_survives(NULL);
}

static void an_integrated_gpu_leaves_the_host_half(void **state) {
    (void)state;
    hr_context *context;
    hr_error err;
    if (!has_nvrtc) skip();
    int64_t available = hr_host_memory_now().available;
    driver->is_integrated = true;
    driver->capacity = 4 * available;
    ASSERT_OK(hr_context_open(NULL, 0, &context, &err), &err);
    assert_in_range(hr_pool_limit(context->run.pool), available / 4, available / 2);
    hr_context_close(context);
}

static void idle_memory_goes_back_once_the_pool_has_rested(void **state) {
    (void)state;
    harness *test = open_device();
    hr_scope running = harness_scope(test), ended = harness_scope(test);
    hr_scope_scratch(&running, 1);
    hr_scope_scratch(&ended, 64 * HR_MIB);
    ASSERT_OK(hr_scope_close(&ended), &test->err);
    hr_sleep(400000000);
    assert_int_equal(__atomic_load_n(&driver->calls[CALL_trim_pool], __ATOMIC_RELAXED), 0);
    ASSERT_OK(hr_scope_close(&running), &test->err);
    for (int tries = 0; !__atomic_load_n(&driver->calls[CALL_trim_pool], __ATOMIC_RELAXED); tries++) {
        assert_true(tries < 3000);
        hr_sleep(10000000);
    }
    assert_in_range(driver->device_bytes, 0, HR_MIB);
    harness_close(test);
}

static void a_crate_is_plain_memory_that_stays_in_the_budget(void **state) {
    (void)state;
    hr_context *context;
    hr_error err;
    if (!has_nvrtc) skip();
    ASSERT_OK(hr_context_open((hr_option[]){{"device", "cuda"}, {"device_limit", "128MiB"}}, 2, &context, &err), &err);
    hr_pool *pool = context->run.pool;
    int64_t plain = driver->calls[CALL_alloc];
    hr_buffer *crates[2];
    void *device;
    for (int turn = 0; turn < 2; turn++) {
        for (int i = 0; i < 2; i++) ASSERT_OK(hr_crate_take(pool, NULL, &crates[i], &device, &err), &err);
        assert_ptr_not_equal(crates[0], crates[1]);
        for (int i = 0; i < 2; i++) hr_crate_give_back(crates[i]);
        ASSERT_OK(hr_pool_give_way(pool, NULL, &err), &err);
    }
    assert_int_equal(driver->calls[CALL_alloc], plain + 2);
    assert_int_equal(hr_pool_limit(pool), 126 * HR_MIB);
    assert_int_equal(hr_pool_room(pool), 126 * HR_MIB);

    hr_cu_context current;
    void *displaced = hr_backend_select(context->run.backend);
    assert_true(hr_cu.get_context(&current) == HR_CUDA_SUCCESS && current);
    hr_backend_deselect(context->run.backend, displaced);
    assert_true(hr_cu.get_context(&current) == HR_CUDA_SUCCESS && !current);
    hr_context_close(context);
}

static void a_loan_is_reused_only_after_its_holders_work(void **state) {
    (void)state;
    hr_context *context;
    hr_error err;
    hr_cu_stream theirs;
    if (!has_nvrtc) skip();
    ASSERT_OK(hr_context_open((hr_option[]){{"device", "cuda:1"}}, 1, &context, &err), &err);
    hr_scope scope = hr_scope_open(&context->run, &err);
    int64_t limit = hr_pool_limit(context->run.pool);
    hr_pages *loan = hr_loan_new(&scope, context, HR_MIB);
    assert_non_null(loan);
    assert_int_equal(hr_pool_limit(context->run.pool), limit - HR_MIB);
    assert_int_equal(hr_device_of(context).ordinal, 1);
    hr_context_close(context);

    hr_cu_context current;
    assert_int_equal(hr_cu.retain_context(&current, 1) | hr_cu.set_context(current), HR_CUDA_SUCCESS);
    assert_int_equal(hr_cu.create_stream(&theirs, HR_CU_STREAM_NON_BLOCKING), HR_CUDA_SUCCESS);
    assert_int_equal(hr_cu.fill((hr_cu_address)(uintptr_t)loan->bytes, 1, HR_MIB, theirs), HR_CUDA_SUCCESS);
    hr_pages_release(loan);
    assert_int_equal(hr_cu.query_stream(theirs), HR_CUDA_SUCCESS);
    assert_int_equal(hr_cu.destroy_stream(theirs) | hr_cu.set_context(NULL), HR_CUDA_SUCCESS);
}

static hr_status round_trip(const hr_run *run, int64_t words, u32 seed, hr_error *err) {
    int64_t bytes = words * (int64_t)sizeof(u32);
    u32 *host = calloc(1, (size_t)bytes);
    for (int64_t i = 0; i < words; i++) host[i] = seed + (u32)i;
    hr_scope scope = hr_scope_open(run, err);
    void *first = hr_scope_put(&scope, host, bytes), *second = hr_scope_zeros(&scope, bytes);
    memset(host, 0, (size_t)bytes);
    hr_scope_copy(&scope, second, first, bytes);
    hr_scope_download(&scope, host, second, bytes);
    for (int64_t i = 0; i < words && scope.status == HR_OK; i++)
        if (host[i] != seed + (u32)i)
            hr_scope_note(&scope, hr_fail(err, HR_CORRUPT, "word %lld changed", (long long)i));
    free(host);
    return hr_scope_close(&scope);
}

static hr_status round_trip_task(void *run, size_t index, hr_error *err) {
    static const int64_t words[] = {1, 8192, 8193, HR_STAGE_BYTES + 5};
    return round_trip(run, words[index % HR_COUNT_OF(words)], (u32)index, err);
}

static void threads_copy_side_by_side(void **state) {
    (void)state;
    for (int has_pools = 0; has_pools <= 1; has_pools++) {
        driver->has_pools = has_pools;
        harness *test = open_device();
        ASSERT_OK(hr_parallel_for(test->run.workers, 12, round_trip_task, &test->run, &test->err), &test->err);
        harness_close(test);
        assert_int_equal(driver->calls[CALL_queue_alloc] > 0, has_pools);
    }
}

static void the_ring_reuses_slots_and_events(void **state) {
    (void)state;
    harness *test = open_device();
    int64_t limit = 3 * (int64_t)hr_core_count();
    driver->capacity = INT64_MAX;
    ASSERT_OK(round_trip(&test->run, (limit + 8) * HR_STAGE_BYTES / 4, 0, &test->err), &test->err);
    assert_in_range(driver->calls[CALL_pin], 2, limit);
    assert_in_range(driver->calls[CALL_create_event], 2, limit);
    harness_close(test);
}

static void small_work_repeats_with_few_calls(void **state) {
    (void)state;
    harness *test = open_device();
    for (u32 i = 0; i < 100; i++) ASSERT_OK(round_trip(&test->run, 4, i, &test->err), &test->err);
    assert_int_equal(driver->calls[CALL_queue_alloc], 2);
    assert_int_equal(driver->calls[CALL_alloc_pinned], 1);
    assert_int_equal(driver->calls[CALL_await_stream], 100);
    for (u32 i = 1; i < 200; i++) ASSERT_OK(round_trip(&test->run, 4 * i, i, &test->err), &test->err);
    assert_true(driver->live_objects < 80);
    harness_close(test);
}

typedef struct {
    hr_backend *backend;
    void *word;
    hr_fence *fence;
    hr_status status;
} handover;

static void fill_and_place_fence(void *data) {
    handover *shared = data;
    shared->status = hr_backend_fill(shared->backend, shared->word, 1, 4, NULL);
    if (shared->status == HR_OK) shared->status = hr_fence_place(shared->backend, &shared->fence, NULL);
}

static void a_fence_orders_two_threads_streams(void **state) {
    (void)state;
    harness *test = open_device();
    hr_scope scope = harness_scope(test);
    handover shared = {test->run.backend, hr_scope_zeros(&scope, 4)};
    hr_job *job;
    u32 before, after;
    assert_true(hr_scope_wait(&scope));
    ASSERT_OK(hr_job_start(test->run.workers, fill_and_place_fence, &shared, &job, &test->err), &test->err);
    hr_job_join(job);
    assert_int_equal(shared.status, HR_OK);
    hr_scope_download(&scope, &before, shared.word, 4);
    hr_scope_note(&scope, hr_fence_follow(shared.backend, shared.fence, &test->err));
    hr_scope_download(&scope, &after, shared.word, 4);
    ASSERT_OK(hr_scope_close(&scope), &test->err);
    assert_int_equal(before, 0);
    assert_int_equal(after, 0x01010101);
    harness_close(test);
}

static void a_full_device_evicts_and_then_says_so(void **state) {
    (void)state;
    harness *test = open_device();
    driver->capacity = 3 * HR_MIB;
    hr_buffer *kept;
    hr_scope scope = harness_scope(test);
    hr_scope_fill(&scope, hr_scope_alloc(&scope, 2 * HR_MIB, &kept), 7, 2 * HR_MIB);
    ASSERT_OK(hr_scope_close(&scope), &test->err);
    assert_non_null(hr_scope_scratch(&scope, 2 * HR_MIB));
    assert_int_equal(test->counters.bytes_spilled, 2 * HR_MIB);
    assert_null(hr_scope_pin(&scope, kept));
    ASSERT_FAILS(hr_scope_close(&scope), HR_NO_MEMORY, &test->err, "stop what else is using it");

    u8 byte;
    scope = harness_scope(test);
    hr_scope_download(&scope, &byte, hr_scope_pin(&scope, kept), 1);
    ASSERT_OK(hr_scope_close(&scope), &test->err);
    assert_int_equal(byte, 7);
    hr_buffer_release(kept);
    harness_close(test);
}

static void the_limit_follows_what_other_programs_leave(void **state) {
    (void)state;
    if (!has_nvrtc) skip();
    driver->capacity = 100 * HR_MIB;
    harness *test = harness_open(HR_TARGET_CUDA, &(hr_limits){HR_AUTOMATIC_LIMIT, HR_GIB});
    hr_pool *pool = test->run.pool;
    assert_int_equal(hr_pool_limit(pool), 85 * HR_MIB);
    hr_buffer *buffers[12];
    for (size_t i = 0; i < HR_COUNT_OF(buffers); i++) {
        if (i == 4) driver->capacity = 20 * HR_MIB;
        hr_scope scope = harness_scope(test);
        hr_scope_fill(&scope, hr_scope_alloc(&scope, 4 * HR_MIB, &buffers[i]), (int)i, 4 * HR_MIB);
        ASSERT_OK(hr_scope_close(&scope), &test->err);
    }
    assert_int_equal(hr_pool_limit(pool), 17 * HR_MIB);
    for (size_t i = 0; i < HR_COUNT_OF(buffers); i++) {
        u8 last = 0;
        hr_scope scope = harness_scope(test);
        hr_scope_download(&scope, &last, (u8 *)hr_scope_pin(&scope, buffers[i]) + 4 * HR_MIB - 1, 1);
        ASSERT_OK(hr_scope_close(&scope), &test->err);
        assert_int_equal(last, i);
        hr_buffer_release(buffers[i]);
    }
    driver->capacity = 100 * HR_MIB;
    ASSERT_OK(hr_pool_give_way(pool, NULL, &test->err), &test->err);
    assert_int_equal(hr_pool_limit(pool), 85 * HR_MIB);
    harness_close(test);
}

static hr_status open_managed(hr_context **out, hr_error *err) {
    if (!has_nvrtc) skip();
    return hr_context_open((hr_option[]){{"device", "cuda:1"}, {"memory", "managed"}}, 2, out, err);
}

static void managed_memory_exceeds_the_card_and_is_prefetched(void **state) {
    (void)state;
    hr_context *context;
    hr_error err;
    hr_counters counters = {0};
    driver->capacity = HR_MIB;
    ASSERT_OK(open_managed(&context, &err), &err);
    hr_run run = context->run;
    run.counters = &counters;
    ASSERT_OK(round_trip(&run, HR_MIB, 0, &err), &err);
    assert_int_equal(counters.peak_device_bytes, 8 * HR_MIB);
    assert_int_equal(counters.bytes_spilled, 0);
    assert_int_equal(driver->calls[CALL_alloc_managed], 2);

    hr_buffer *read;
    hr_scope scope = hr_scope_open(&run, &err);
    hr_scope_alloc(&scope, 2 * HR_MIB, &read);
    hr_scope_scratch(&scope, 8);
    ASSERT_OK(hr_scope_close(&scope), &err);
    assert_true(driver->device_bytes == 0 && driver->managed_bytes >= 2 * HR_MIB);
    inject(CALL_prefetch, 1, 999); /* the kernel then fetches its pages itself */
    for (int i = 0; i < 2; i++) {
        void *address = hr_scope_pin(&scope, read);
        hr_scope_launch(&scope, hr_scope_kernel(&scope, "store", SOURCE), 1, (void *)&address, sizeof address);
        ASSERT_OK(hr_scope_close(&scope), &err);
        assert_int_equal(driver->prefetched == driver->first_argument, i);
    }
    assert_int_equal(driver->prefetched_to, 1);
    hr_buffer_release(read);
    hr_context_close(context);
}

static void managed_memory_fails_clearly(void **state) {
    (void)state;
    hr_context *context;
    hr_error err;
    driver->has_managed_access = false;
    ASSERT_FAILS(open_managed(&context, &err), HR_DEVICE, &err, "lacks concurrent managed access");
    driver->has_managed_access = true;
    ASSERT_OK(open_managed(&context, &err), &err);
    hr_run run = context->run;
    run.counters = &(hr_counters){0};
    inject(CALL_alloc_managed, 1, HR_CUDA_ERROR_OUT_OF_MEMORY);
    ASSERT_OK(round_trip(&run, 1 << 16, 0, &err), &err);
    inject(CALL_alloc_managed, 2, 999);
    ASSERT_FAILS(round_trip(&run, 1 << 16, 0, &err), HR_DEVICE, &err, "could not allocate memory");
    ASSERT_OK(round_trip(&run, 1 << 16, 0, &err), &err);
    hr_scope scope = hr_scope_open(&run, &err);
    hr_scope_scratch(&scope, HR_GIB << 20);
    ASSERT_FAILS(hr_scope_close(&scope), HR_NO_MEMORY, &err, "device_limit");
    hr_context_close(context);
}

static hr_status launch_and_wait(const hr_run *run, hr_error *err) {
    u64 word = 0x1234;
    hr_scope scope = hr_scope_open(run, err);
    hr_scope_launch(&scope, hr_scope_kernel(&scope, "store", SOURCE), 5, &word, sizeof word);
    hr_scope_wait(&scope);
    return hr_scope_close(&scope);
}

static void a_launch_is_traced_and_a_fault_names_it(void **state) {
    (void)state;
    if (!has_nvrtc) skip();
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/headrace-trace-XXXXXX", hr_temporary_folder());
    assert_int_equal(close(mkstemp(path)), 0);
    hr_trace_to(path);
    harness *test = open_device();
    for (int i = 0; i < 2; i++) ASSERT_OK(launch_and_wait(&test->run, &test->err), &test->err);
    assert_int_equal(driver->calls[CALL_load_module], 1);
    assert_true(driver->blocks == 5 && driver->threads == 256 && driver->first_argument == 0x1234);
    inject(CALL_await_stream, 1, HR_CUDA_ERROR_ILLEGAL_ADDRESS);
    ASSERT_FAILS(launch_and_wait(&test->run, &test->err), HR_DEVICE, &test->err, "latest was store-");
    harness_close(test);
    hr_trace_to(NULL);

    hr_writer trace = {0};
    assert_true(hr_load_file(path, &trace) && unlink(path) == 0);
    assert_non_null(strstr(trace.text, " 1.000 t0 kernel store-"));
    assert_non_null(strstr(trace.text, "has 32 registers"));
    hr_writer_free(&trace);
}

static hr_status use_everything(hr_error *err) {
    hr_status status;
    hr_counters counters = {0};
    hr_run run = {.counters = &counters};
    hr_fence *fence;
    HR_TRY(hr_backend_open(HR_TARGET_CUDA, 1, &run.backend, err));
    HR_TRY(hr_pool_new(run.backend, &(hr_limits){HR_GIB, HR_GIB}, &run.pool, err));
    HR_TRY(round_trip(&run, 2, 0, err));
    HR_TRY(round_trip(&run, 20000, 0, err));
    HR_TRY(hr_fence_place(run.backend, &fence, err));
    HR_TRY(hr_fence_follow(run.backend, fence, err));
    HR_TRY(launch_and_wait(&run, err));
done:
    hr_pool_free(run.pool);
    hr_backend_close(run.backend);
    return status;
}

static void any_call_may_fail_without_a_leak(void **state) {
    (void)state;
    if (!has_nvrtc) skip();
    hr_error err;
    int failures = 0;
    for (;; failures++) {
        inject(CALL_COUNT, failures + 1, 999);
        hr_status status = use_everything(&err);
        assert_int_equal(driver->live_objects, 0);
        if (driver->countdown) break;
        ASSERT_FAILS(status, HR_DEVICE, &err, "an injected failure (CUDA_ERROR_STAND_IN, 999)");
    }
    assert_true(failures > 20);
}

#define TEST(name) TEST_CASE_WITH(name, NULL, check_and_reset)

int main(void) {
    const test_case tests[] = {
        TEST(a_driver_that_cannot_start_says_what_to_do),
        TEST(a_device_is_described),
        TEST(the_callers_context_is_left_current),
        TEST(an_integrated_gpu_leaves_the_host_half),
        TEST(idle_memory_goes_back_once_the_pool_has_rested),
        TEST(a_crate_is_plain_memory_that_stays_in_the_budget),
        TEST(a_loan_is_reused_only_after_its_holders_work),
        TEST(threads_copy_side_by_side),
        TEST(the_ring_reuses_slots_and_events),
        TEST(small_work_repeats_with_few_calls),
        TEST(a_fence_orders_two_threads_streams),
        TEST(a_full_device_evicts_and_then_says_so),
        TEST(the_limit_follows_what_other_programs_leave),
        TEST(managed_memory_exceeds_the_card_and_is_prefetched),
        TEST(managed_memory_fails_clearly),
        TEST(a_launch_is_traced_and_a_fault_names_it),
        TEST(any_call_may_fail_without_a_leak),
    };
    return RUN_TESTS(tests, load_stand_in, NULL);
}
