/* The kernels' matcher, compiled as host code so that the sanitizers see it. */
#pragma once

#include "harness.h"

#include "plan/regex/regex.h"

#define HR_FN static inline
#define HR_SLOW_FN static inline
#define HR_UNROLL
#define hr_popcount_u64(value) ((u32)__builtin_popcountll(value))
#define hr_trailing_zeros_u64(value) ((u32)__builtin_ctzll(value))
#define hr_leading_zeros_u32(value) ((u32)__builtin_clz(value))
#define hr_byte_swap_u64 __builtin_bswap64
#define hr_bits_of_f64(value) ((u64)(value))
#define hr_load_relaxed_u64(at) (*(at))
#define hr_atomic_add_u64(at, value) __atomic_fetch_add(at, value, __ATOMIC_RELAXED)
#define hr_atomic_max_u64(at, value) (*(at) = (value) > *(at) ? (value) : *(at))
#include "kernels/functions/regex_match.h"

/* A copy that starts `skew` bytes into a word, and ends with its last word, as on a device. */
static inline str padded_copy(const void *bytes, size_t size, size_t skew) {
    u8 *copy = calloc((skew + size + 7) / 8 + (skew + size == 0), 8);
    assert_non_null(copy);
    memcpy(copy + skew, bytes, size);
    return hr_str(copy + skew, (u32)size);
}

static inline void free_copy(str text, size_t skew) {
    free((void *)(text.bytes - skew));
}

/* Gives no bytes if the pattern is declined, and then says why in `err`. */
static inline str compile(const char *pattern, size_t size, hr_regex_purpose purpose, hr_error *err) {
    hr_builder *builder = hr_builder_new();
    assert_non_null(builder);
    const hr_expr *source = hr_expr_literal(builder, HR_TYPE(HR_STRING), pattern, size);
    const hr_expr *compiled = hr_regex_compile(builder, source, purpose, NULL);
    assert_int_equal(hr_builder_status(builder, err), compiled ? HR_OK : HR_UNSUPPORTED);
    str copy = compiled ? padded_copy(compiled->literal.bytes, compiled->literal.size, 0) : hr_str(NULL, 0);
    hr_builder_free(builder);
    return copy;
}

/* False if the pattern is declined. Otherwise its two automata must agree on the text, which need not be UTF-8. */
static inline bool check_automata_agree(const char *pattern, size_t size, const char *bytes, size_t text_size,
                                        size_t skew) {
    hr_error err;
    str tester = compile(pattern, size, HR_REGEX_TEST, &err), locator = compile(pattern, size, HR_REGEX_LOCATE, &err);
    str text = padded_copy(bytes, text_size, skew);
    bool compiled = tester.bytes && locator.bytes;
    if (compiled) assert_int_equal(hr_regex_matches(text, tester), hr_regex_count(text, locator) > 0);
    free_copy(text, skew);
    free((void *)tester.bytes);
    free((void *)locator.bytes);
    return compiled;
}
