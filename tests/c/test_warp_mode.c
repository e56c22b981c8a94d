/* Warp mode shows the faults that otherwise only a GPU would. */
#include "harness.h"

enum { BLOCKS = 4, THREADS = 128, WORDS = BLOCKS * THREADS };

#define KERNEL(body)                                                                                                   \
    "typedef struct { u32 *words; u32 flag; } probe_args;\n"                                                           \
    "HR_KERNEL(probe, probe_args) {\n" body "}\n"

static int open_warps(void **state) {
    *state = harness_open(HR_TARGET_WARPS, NULL);
    return 0;
}

static hr_status run(harness *test, const char *source, u32 flag, u32 words[WORDS]) {
    hr_scope scope = harness_scope(test);
    struct {
        u32 *words, flag;
    } args = {hr_scope_zeros(&scope, WORDS * sizeof(u32)), flag};
    hr_scope_launch(&scope, hr_scope_kernel(&scope, "probe", source), BLOCKS, &args, sizeof args);
    hr_scope_download(&scope, words, args.words, WORDS * sizeof(u32));
    HR_CHECK(hr_scope_close(&scope));
    return hr_backend_wait(test->run.backend, &test->err);
}

/* The kernel writes 1 for each thread that sees what it should, and takes its precaution only if `flag` is set. */
static void assert_needs_precaution(harness *test, const char *source) {
    for (u32 flag = 0; flag <= 1; flag++) {
        u32 words[WORDS], right = 0;
        ASSERT_OK(run(test, source, flag, words), &test->err);
        for (int i = 0; i < WORDS; i++) right += words[i] == 1;
        assert_int_equal(right == WORDS, flag);
    }
}

static void assert_faults(harness *test, const char *source, const char *message) {
    u32 words[WORDS];
    ASSERT_FAILS(run(test, source, 0, words), HR_DEVICE, &test->err, message);
}

static void a_missing_barrier_gives_a_wrong_answer(void **state) {
    assert_needs_precaution(*state, KERNEL("HR_SHARED u32 total;\n"
                                           "if (hr_thread() == 0) total = 7;\n"
                                           "if (args->flag) hr_barrier();\n"
                                           "args->words[hr_grid_thread()] = total == 7;\n"));
}

static void so_does_a_missing_barrier_before_reuse(void **state) {
    assert_needs_precaution(*state, KERNEL("HR_SHARED u32 tile[HR_BLOCK];\n"
                                           "u32 right = 1;\n"
                                           "for (u32 round = 0; round < 2; round++) {\n"
                                           "    tile[hr_thread()] = round;\n"
                                           "    hr_barrier();\n"
                                           "    right &= tile[hr_thread() ^ 32] == round;\n"
                                           "    if (args->flag) hr_barrier();\n"
                                           "}\n"
                                           "args->words[hr_grid_thread()] = right;\n"));
}

static void so_does_trusting_lanes_to_run_in_step(void **state) {
    assert_needs_precaution(*state, KERNEL("HR_SHARED u32 tile[HR_BLOCK];\n"
                                           "tile[hr_thread()] = 7;\n"
                                           "if (args->flag) hr_warp_barrier();\n"
                                           "args->words[hr_grid_thread()] = tile[hr_thread() - hr_lane()] == 7;\n"));
}

static void blocks_run_out_of_order(void **state) {
    harness *test = *state;
    u32 words[WORDS], in_order = 0, rounds = 8;
    for (u32 round = 0; round < rounds; round++) {
        ASSERT_OK(run(test,
                      KERNEL("if (!hr_thread()) args->words[1 + hr_block()] = hr_atomic_add_u32(args->words, 1);\n"), 0,
                      words),
                  &test->err);
        assert_int_equal(words[0], BLOCKS);
        in_order += words[1] < words[2] && words[2] < words[3] && words[3] < words[4];
    }
    assert_true(in_order < rounds);
}

static void a_divergent_shuffle_is_an_error(void **state) {
    assert_faults(*state, KERNEL("if (hr_lane() < 20) args->words[0] = hr_shuffle_u32(1, 0);\n"),
                  "waits at a shuffle in `if (hr_lane() < 20) args->words[0] = hr_shuffle_u32(1, 0);`, but thread");
}

static void ballots_in_two_branches_are_an_error(void **state) {
    assert_faults(*state,
                  KERNEL("if (hr_lane() % 2) args->words[0] = hr_ballot(1);\n"
                         "else args->words[1] = hr_ballot(1);\n"),
                  "probe");
    assert_non_null(strstr(((harness *)*state)->err.message, "diverges"));
}

static void a_barrier_that_some_skip_is_an_error(void **state) {
    assert_faults(*state, KERNEL("if (hr_warp() == 2) return;\nhr_barrier();\n"), "but thread 64 has returned");
}

static void waiting_for_another_block_is_an_error(void **state) {
    assert_faults(*state,
                  KERNEL("if (hr_thread()) return;\n"
                         "hr_atomic_add_u32(args->words, 1);\n"
                         "while (hr_load_relaxed_u32(args->words) < hr_blocks()) hr_pause();\n"),
                  "spins without end");
}

static void a_misaligned_load_is_an_error(void **state) {
    assert_faults(*state, KERNEL("args->words[0] = (u32)*(u64 *)(args->words + 1);\n"), "misaligned");
}

static void indexing_past_a_shared_array_is_an_error(void **state) {
    assert_faults(*state, KERNEL("HR_SHARED u32 tile[100];\ntile[hr_thread()] = 1;\nargs->words[0] = tile[0];\n"),
                  "out of bounds");
}

static void a_shift_by_the_width_is_an_error(void **state) {
    assert_faults(*state, KERNEL("args->words[hr_thread()] = ~0u >> (32 - hr_lane());\n"), "shifts by the width");
}

static void signed_overflow_is_an_error(void **state) {
    assert_faults(*state, KERNEL("args->words[hr_thread()] = (u32)(2147483600 + (i32)hr_thread());\n"), "overflows");
}

static void writing_past_an_allocation_is_an_error(void **state) {
    assert_faults(*state, KERNEL("args->words[hr_grid_thread() + 1] = 1;\n"), "past the end of 2048 bytes");
}

typedef struct {
    hr_backend *backend;
    void *word;
    hr_fence *fence;
} handover;

static void fill_and_place_fence(void *data) {
    handover *shared = data;
    if (hr_backend_fill(shared->backend, shared->word, 1, sizeof(u32), NULL) == HR_OK &&
        hr_fence_place(shared->backend, &shared->fence, NULL) != HR_OK)
        shared->fence = NULL;
}

static void another_threads_work_is_seen_only_behind_its_fence(void **state) {
    harness *test = *state;
    hr_scope scope = harness_scope(test);
    handover shared = {test->run.backend, hr_scope_zeros(&scope, sizeof(u32))};
    hr_job *job;
    u32 before, after;
    assert_true(hr_scope_wait(&scope));
    ASSERT_OK(hr_job_start(test->run.workers, fill_and_place_fence, &shared, &job, &test->err), &test->err);
    hr_job_join(job);
    hr_scope_download(&scope, &before, shared.word, sizeof before);
    hr_scope_note(&scope, hr_fence_follow(shared.backend, shared.fence, &test->err));
    hr_scope_download(&scope, &after, shared.word, sizeof after);
    ASSERT_OK(hr_scope_close(&scope), &test->err);
    assert_int_equal(before, 0);
    assert_int_equal(after, 0x01010101);
}

#define TEST(name) TEST_CASE_WITH(name, open_warps, harness_teardown)

int main(void) {
    const test_case tests[] = {
        TEST(a_missing_barrier_gives_a_wrong_answer), TEST(so_does_a_missing_barrier_before_reuse),
        TEST(so_does_trusting_lanes_to_run_in_step),  TEST(blocks_run_out_of_order),
        TEST(a_divergent_shuffle_is_an_error),        TEST(ballots_in_two_branches_are_an_error),
        TEST(a_barrier_that_some_skip_is_an_error),   TEST(waiting_for_another_block_is_an_error),
        TEST(a_misaligned_load_is_an_error),          TEST(indexing_past_a_shared_array_is_an_error),
        TEST(a_shift_by_the_width_is_an_error),       TEST(signed_overflow_is_an_error),
        TEST(writing_past_an_allocation_is_an_error), TEST(another_threads_work_is_seen_only_behind_its_fence),
    };
    return RUN_TESTS(tests, NULL, NULL);
}
