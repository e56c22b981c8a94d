/* Compiles patterns, in the syntax of Rust's regex crate, into the automata of kernels/functions/regex_abi.h.
 *
 * Each function gives a literal, or NULL with the failure remembered by the builder. A pattern that is malformed, too
 * large, or uses syntax that is not implemented is HR_UNSUPPORTED. */
#pragma once

#include "plan/expr.h"

typedef enum {
    HR_REGEX_TEST,  /* whether there is a match */
    HR_REGEX_LOCATE /* where matches and their groups lie */
} hr_regex_purpose;

/* `pattern` is a text literal. If it `may_be_plain` and spells one fixed text, it gets no automaton (regex_abi.h); for
 * HR_REGEX_LOCATE only if it has no anchor. */
const hr_expr *hr_regex_compile(hr_builder *builder, const hr_expr *pattern, hr_regex_purpose purpose,
                                bool may_be_plain);

/* An automaton that tests for any of the text literals `words`. */
const hr_expr *hr_regex_of_words(hr_builder *builder, const hr_expr *const *words, size_t count,
                                 bool ignore_ascii_case);
