#include "harness.h"

#include "base/pages.h"

#include <sys/wait.h>
#include <unistd.h>

static hr_pages *filled_pages(int64_t size, int byte) {
    hr_pages *pages = hr_pages_new(size);
    assert_non_null(pages);
    assert_int_equal((uintptr_t)pages->bytes % 64, 0);
    hr_pages_prepare(pages, 0, size);
    memset(pages->bytes, byte, (size_t)size);
    return pages;
}

static int drop_idle_pages(void **state) {
    (void)state;
    hr_pages_sweep();
    return hr_pages_sweep() != 0;
}

static void freed_pages_are_split_and_joined_for_later_results(void **state) {
    (void)state;
    hr_pages *whole = filled_pages(24 * HR_MIB, 1), *parts[3];
    const uint8_t *start = whole->bytes;
    assert_true(whole->is_fresh);
    hr_pages_release(whole);
    for (int i = 0; i < 3; i++) {
        parts[i] = filled_pages(7 * HR_MIB, i);
        assert_ptr_equal(parts[i]->bytes, start + 8 * HR_MIB * i);
    }
    for (int i = 0; i < 3; i++) hr_pages_release(parts[2 * i % 3]);
    whole = hr_pages_new(23 * HR_MIB);
    assert_false(whole->is_fresh);
    assert_int_equal(whole->bytes[16 * HR_MIB], 2);
    hr_pages_release(whole);
}

static void only_pages_that_stay_idle_are_given_back(void **state) {
    (void)state;
    hr_pages *held = hr_pages_retain(filled_pages(4 * HR_MIB - 1, 7));
    hr_pages_release(held);
    hr_pages_release(filled_pages(0, 0));
    hr_pages_release(filled_pages(6 * HR_MIB, 0));
    assert_int_equal(hr_pages_sweep(), 6 * HR_MIB);
    assert_int_equal(hr_pages_sweep(), 0);
    assert_int_equal(held->bytes[4 * HR_MIB - 2], 7);
    hr_pages_release(held);
}

static void a_forked_child_keeps_results_but_no_idle_pages(void **state) {
    (void)state;
    hr_pages *held = filled_pages(4 * HR_MIB, 9);
    hr_pages_release(filled_pages(4 * HR_MIB, 0));
    pid_t child = fork();
    if (child == 0) _exit(hr_pages_sweep() == 0 && held->bytes[0] == 9 && hr_pages_new(4 * HR_MIB)->is_fresh ? 0 : 1);
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    hr_pages_release(held);
}

int main(void) {
    const test_case tests[] = {
        TEST_CASE_WITH(freed_pages_are_split_and_joined_for_later_results, NULL, drop_idle_pages),
        TEST_CASE_WITH(only_pages_that_stay_idle_are_given_back, NULL, drop_idle_pages),
        TEST_CASE_WITH(a_forked_child_keeps_results_but_no_idle_pages, NULL, drop_idle_pages),
    };
    return RUN_TESTS(tests, NULL, NULL);
}
