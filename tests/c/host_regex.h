/* The kernels' matcher, compiled as host code. */
#pragma once

#include "host_functions.h"

#include "kernels/functions/regex_match.h"
#include "plan/regex/regex.h"

/* Gives no bytes if the pattern is declined, and then says why in `err`. */
static inline str compile(const char *pattern, size_t size, hr_regex_purpose purpose, hr_error *err) {
    hr_builder *builder = hr_builder_new();
    assert_non_null(builder);
    const hr_expr *source = hr_expr_literal(builder, HR_TYPE(HR_STRING), pattern, size);
    const hr_expr *compiled = hr_regex_compile(builder, source, purpose, false);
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
