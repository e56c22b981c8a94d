#include "checks.h"

#include <setjmp.h>

static jmp_buf test_exit;

void skip(void) {
    longjmp(test_exit, 1);
}

static void run_test(const test_case *test, void **state) {
    (void)fprintf(stderr, "%s\n", test->name);
    assert_true(!test->set_up || test->set_up(state) == 0);
    if (setjmp(test_exit) == 0)
        test->run(state);
    else
        (void)fprintf(stderr, "  was skipped\n");
    assert_true(!test->tear_down || test->tear_down(state) == 0);
}

int run_tests(const test_case *tests, size_t count, test_fixture set_up, test_fixture tear_down) {
    void *shared = NULL;
    assert_true(!set_up || set_up(&shared) == 0);
    for (size_t i = 0; i < count; i++) run_test(&tests[i], &(void *){shared});
    return tear_down ? tear_down(&shared) : 0;
}
