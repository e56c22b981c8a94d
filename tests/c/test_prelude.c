/* Every name that a prelude promises means the same on each target. */
#include "harness.h"

enum { BLOCKS = 3, WORDS = 16 };

/* A failed check leaves its line in the first word. */
#define CHECKING_KERNEL(body)                                                                                          \
    "typedef struct { u64 *words; u64 zero; } check_args;\n"                                                           \
    "#define CHECK(condition) if (!(condition)) hr_atomic_max_u64(args->words, __LINE__)\n"                            \
    "HR_KERNEL(check, check_args) {\n" body "}\n"

static void run_checks(harness *test, const char *source, u64 words[WORDS]) {
    hr_scope scope = harness_scope(test);
    struct {
        u64 *words, zero;
    } args = {hr_scope_zeros(&scope, WORDS * sizeof(u64)), 0};
    hr_scope_launch(&scope, hr_scope_kernel(&scope, "check", source), BLOCKS, &args, sizeof args);
    hr_scope_download(&scope, words, args.words, WORDS * sizeof(u64));
    ASSERT_OK(hr_scope_close(&scope), &test->err);
    assert_int_equal(words[0], 0);
}

static void lanes_exchange_values(void **state) {
    u64 words[WORDS];
    run_checks(*state,
               CHECKING_KERNEL("u32 lane = hr_lane(), all = 0xFFFFFFFFu >> (32 - HR_WARP);\n"
                               "u64 wide = (u64)lane << 40;\n"
                               "CHECK(hr_thread() == hr_warp() * HR_WARP + lane);\n"
                               "CHECK(hr_grid_thread() == hr_block() * HR_BLOCK + hr_thread());\n"
                               "CHECK(hr_blocks() == 3 && hr_grid_size() == 3 * HR_BLOCK);\n"
                               "CHECK(hr_ballot(lane % 2 == 0) == (0x55555555u & all));\n"
                               "CHECK(hr_match_u32(lane / 4) == ((0xFu << lane / 4 * 4) & all));\n"
                               "CHECK(hr_shuffle_u32(lane, HR_WARP - 1) == HR_WARP - 1);\n"
                               "CHECK(hr_shuffle_u64(wide, HR_WARP - 1) == (u64)(HR_WARP - 1) << 40);\n"
                               "CHECK(hr_shuffle_up_u32(lane, 2) == (lane < 2 ? lane : lane - 2));\n"
                               "CHECK(hr_shuffle_up_u64(wide, 1) == (u64)(lane ? lane - 1 : 0) << 40);\n"
                               "CHECK(hr_shuffle_xor_u32(lane, HR_WARP / 2) == (lane ^ HR_WARP / 2));\n"
                               "CHECK(hr_shuffle_xor_u64(wide, HR_WARP / 2) == (u64)(lane ^ HR_WARP / 2) << 40);\n"
                               "HR_SHARED u32 threads[HR_BLOCK];\n"
                               "threads[hr_thread()] = hr_thread();\n"
                               "hr_warp_barrier();\n"
                               "CHECK(threads[hr_thread() - lane] == hr_thread() - lane);\n"
                               "hr_barrier();\n"
                               "CHECK(threads[HR_BLOCK - 1 - hr_thread()] == HR_BLOCK - 1 - hr_thread());\n"),
               words);
}

static void atomics_count_every_thread(void **state) {
    harness *test = *state;
    u64 words[WORDS], threads = (u64)BLOCKS * hr_backend_facts(test->run.backend)->block_threads;
    run_checks(test,
               CHECKING_KERNEL("u64 *words = args->words, self = (u64)hr_grid_thread();\n"
                               "hr_atomic_add_u64(words + 1, 1ull << 33);\n"
                               "hr_atomic_add_u32((u32 *)(words + 2), 2);\n"
                               "hr_atomic_max_u32((u32 *)(words + 3), (u32)self);\n"
                               "hr_atomic_add_f64((f64 *)(words + 4), 0.5);\n"
                               "while (hr_atomic_cas_u64(words + 5, 0, 1) != 0) hr_pause();\n"
                               "hr_fence();\n"
                               "hr_store_release_u64(words + 6, hr_load_acquire_u64(words + 6) + 1);\n"
                               "hr_store_release_u64(words + 5, 0);\n"
                               "if (self) return;\n"
                               "HR_SHARED u32 small;\n"
                               "small = 12;\n"
                               "CHECK(hr_atomic_or_u32(&small, 3) == 12 && hr_atomic_and_u32(&small, 6) == 15);\n"
                               "CHECK(hr_atomic_min_u32(&small, 4) == 6 && hr_atomic_exchange_u32(&small, 9) == 4);\n"
                               "CHECK(hr_atomic_cas_u32(&small, 8, 1) == 9 && hr_load_relaxed_u32(&small) == 9);\n"
                               "u64 *large = words + 7;\n"
                               "CHECK(hr_atomic_or_u64(large, ~0ull) == 0 && hr_atomic_and_u64(large, 6) == ~0ull);\n"
                               "CHECK(hr_atomic_min_u64(large, 4) == 6 && hr_atomic_exchange_u64(large, 9) == 4);\n"
                               "CHECK(hr_load_relaxed_u64(large) == 9);\n"),
               words);
    f64 halves;
    memcpy(&halves, &words[4], sizeof halves);
    assert_int_equal(words[1], threads << 33);
    assert_int_equal(words[2], 2 * threads);
    assert_int_equal(words[3], threads - 1);
    assert_true(halves == 0.5 * (f64)threads);
    assert_int_equal(words[6], threads);
}

static void bits_and_maths(void **state) {
    u64 words[WORDS];
    run_checks(*state,
               "HR_TABLE u64 tens[] = {1, 10, 100};\n"
               "HR_SLOW_FN i128 divide(i128 a, i128 b) { return a / b; }\n" CHECKING_KERNEL(
                   "u64 zero = args->zero, one = zero + 1, sum = 0;\n"
                   "HR_UNROLL for (u32 i = 0; i < 3; i++) sum += tens[i + zero];\n"
                   "CHECK(sum == 111 && divide((i128)one << 100, (i128)one << 98) == 4);\n"
                   "CHECK(hr_popcount_u32((u32)~zero) == 32 && hr_popcount_u64(~zero) == 64);\n"
                   "CHECK(hr_leading_zeros_u32((u32)zero) == 32 && hr_leading_zeros_u64(zero) == 64);\n"
                   "CHECK(hr_trailing_zeros_u32((u32)zero) == 32 && hr_trailing_zeros_u64(zero) == 64);\n"
                   "CHECK(hr_leading_zeros_u64(one) == 63 && hr_trailing_zeros_u64(one << 40) == 40);\n"
                   "CHECK(hr_mul_high_u64(~zero, 16) == 15);\n"
                   "CHECK(hr_byte_swap_u64(zero + 0x0102030405060708ull) == 0x0807060504030201ull);\n"
                   "CHECK(hr_bits_of_f32((f32)one) == 0x3F800000u && hr_f32_of_bits(0x3F800000u) == 1.0f);\n"
                   "CHECK(hr_f64_of_bits(hr_bits_of_f64((f64)one) + (one << 52)) == 2.0);\n"
                   "CHECK(sqrt(16.0 * one) == 4 && floor(-0.5 * one) == -1 && sinf((f32)zero) == 0);\n"
                   "CHECK(fabs(pow(2.0 * one, 10.0) - 1024) < 1e-9 && exp((f64)zero) == 1 && isnan(0.0 / (f64)zero));\n"
                   "f64 near = one + 1.0 / (1 << 30);\n"
                   "CHECK(near * near - (one + 1.0 / (1 << 29)) == 0);\n"
                   "CHECK(hr_str_equal(hr_str(NULL, 0), hr_str((const u8 *)tens, 0)));\n"),
               words);
}

int main(void) {
    const test_case tests[] = {TEST_CASE(lanes_exchange_values), TEST_CASE(atomics_count_every_thread),
                               TEST_CASE(bits_and_maths)};
    return RUN_TESTS(tests, harness_setup, harness_teardown);
}
