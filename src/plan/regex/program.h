/* A pattern as a nondeterministic automaton, whose forks list the preferred way first. */
#pragma once

#include "plan/regex/syntax.h"

typedef enum {
    HR_STEP_MATCH,
    HR_STEP_CHARS,  /* takes a character of the set `value` */
    HR_STEP_ANY,    /* takes any character */
    HR_STEP_ASSERT, /* `value` is an hr_assertion */
    HR_STEP_MARK,   /* `value` is 2g where group g starts, and 2g + 1 where it ends */
    HR_STEP_FORK    /* `value` is the second choice */
} hr_step_kind;

typedef struct {
    hr_step_kind kind;
    uint32_t value, next;
} hr_regex_step;

typedef struct {
    HR_LIST(hr_regex_step) steps;
    uint32_t start; /* a match may begin here or at any later character */
} hr_regex_program;

/* `program` starts zeroed. Groups are marked only if `marks_groups`. */
bool hr_make_program(hr_regex_job *job, const hr_syntax *syntax, bool marks_groups, hr_regex_program *program);
