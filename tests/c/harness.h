/* Opens a device for a test. HEADRACE_TEST_DEVICE=cuda chooses the GPU, and HEADRACE_WARP_MODE=1 warp mode.
 *
 *     return RUN_TESTS(tests, harness_setup, harness_teardown);
 *
 * gives each test a `harness *` in *state. */
#pragma once

#include "checks.h"

#include "base/environment.h"
#include "base/numbers.h"
#include "base/process.h"
#include "memory/chunk.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    hr_run run;
    hr_counters counters;
    hr_error err;
} harness;

/* Fails the test with the error's message. */
#define ASSERT_OK(call, err)                                                                                           \
    do {                                                                                                               \
        if ((call) != HR_OK) fail_msg("%s", (err)->message);                                                           \
    } while (0)

#define ASSERT_FAILS(call, status, err, words)                                                                         \
    do {                                                                                                               \
        assert_int_equal(call, status);                                                                                \
        if (!strstr((err)->message, words)) fail_msg("'%s' is not in: %s", words, (err)->message);                     \
    } while (0)

static inline hr_target harness_target(void) {
    const char *device = hr_setting("HEADRACE_TEST_DEVICE");
    if (device && strcmp(device, "cuda") == 0) return HR_TARGET_CUDA;
    return hr_setting_is_on("HEADRACE_WARP_MODE") ? HR_TARGET_WARPS : HR_TARGET_CPU;
}

/* NULL `limits` gives a gibibyte of each kind of memory. */
static inline harness *harness_open(hr_target target, const hr_limits *limits) {
    static const hr_limits roomy = {.device_bytes = HR_GIB, .host_bytes = HR_GIB};
    harness *test = calloc(1, sizeof *test);
    assert_non_null(test);
    test->run = (hr_run){.counters = &test->counters, .chunk_bytes = 16 * HR_MIB};
    ASSERT_OK(hr_backend_open(target, 0, &test->run.backend, &test->err), &test->err);
    ASSERT_OK(hr_pool_new(test->run.backend, limits ? limits : &roomy, &test->run.pool, &test->err), &test->err);
    ASSERT_OK(hr_workers_new(&test->run.workers, &test->err), &test->err);
    return test;
}

/* Also checks that no device memory leaked. */
static inline void harness_close(harness *test) {
    int64_t leaked = hr_pool_used(test->run.pool);
    hr_workers_free(test->run.workers);
    hr_pool_free(test->run.pool);
    hr_backend_close(test->run.backend);
    free(test);
    assert_int_equal(leaked, 0);
}

static inline hr_scope harness_scope(harness *test) {
    return hr_scope_open(&test->run, &test->err);
}

static inline int harness_setup(void **state) {
    *state = harness_open(harness_target(), NULL);
    return 0;
}

static inline int harness_teardown(void **state) {
    if (*state) harness_close(*state);
    return 0;
}
