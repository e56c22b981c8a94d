/* Assertions and a runner for the C tests. They need only libc, so the tests run wherever the library builds. The first
 * failure aborts the program, from any thread, which is also how a fuzzer learns of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define fail_msg(...)                                                                                                  \
    ((void)fprintf(stderr, "%s:%d: ", __FILE__, __LINE__), (void)fprintf(stderr, __VA_ARGS__),                         \
     (void)fputc('\n', stderr), abort())

_Noreturn static inline void check_failed(const char *text, const char *file, int line) {
    (void)fprintf(stderr, "%s:%d: expected %s\n", file, line, text);
    abort();
}

static inline void check_range(intmax_t value, intmax_t low, intmax_t high, const char *text, const char *file,
                               int line) {
    if (value >= low && value <= high) return;
    (void)fprintf(stderr, "%jd is not from %jd to %jd\n", value, low, high);
    check_failed(text, file, line);
}

static inline void check_equal(intmax_t value, intmax_t wanted, const char *text, const char *file, int line) {
    check_range(value, wanted, wanted, text, file, line);
}

#define assert_true(value) ((value) ? (void)0 : check_failed(#value, __FILE__, __LINE__))
#define assert_false(value) assert_true(!(value))
#define assert_null(pointer) assert_true(!(pointer))
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_ptr_equal(a, b) assert_true((const void *)(a) == (const void *)(b))
#define assert_ptr_not_equal(a, b) assert_true((const void *)(a) != (const void *)(b))
#define assert_int_not_equal(a, b) assert_true((intmax_t)(a) != (intmax_t)(b))
#define assert_string_equal(a, b) assert_true(strcmp(a, b) == 0)
#define assert_memory_equal(a, b, size) assert_true((size) == 0 || memcmp(a, b, size) == 0)
#define assert_int_equal(a, b) check_equal((intmax_t)(a), (intmax_t)(b), #a " == " #b, __FILE__, __LINE__)
#define assert_in_range(value, low, high)                                                                              \
    check_range((intmax_t)(value), (intmax_t)(low), (intmax_t)(high), #value " in range", __FILE__, __LINE__)

/* It gives zero if it succeeds, and may be NULL. */
typedef int (*test_fixture)(void **state);

typedef struct {
    const char *name;
    void (*run)(void **state);
    test_fixture set_up, tear_down;
} test_case;

#define TEST_CASE(name) TEST_CASE_WITH(name, NULL, NULL)
#define TEST_CASE_WITH(name, set_up, tear_down)                                                                        \
    { #name, name, set_up, tear_down }

/* Ends the test that is running, on its own thread. */
_Noreturn void skip(void);

int run_tests(const test_case *tests, size_t count, test_fixture set_up, test_fixture tear_down);

#define RUN_TESTS(tests, set_up, tear_down) run_tests(tests, sizeof(tests) / sizeof *(tests), set_up, tear_down)
