/* Sets of characters. After a job fails, its sets are safe to use but mean nothing. */
#pragma once

#include "plan/regex/job.h"

enum { HR_LAST_CHAR = 0x10FFFF };

typedef struct {
    uint32_t first, last;
} hr_char_range;

/* Zeroed, it is empty. A tidy set's ranges ascend and do not touch. */
typedef HR_LIST(hr_char_range) hr_char_set;

/* These leave the set untidy. */
void hr_chars_add(hr_regex_job *job, hr_char_set *set, uint32_t first, uint32_t last);
void hr_chars_add_all(hr_regex_job *job, hr_char_set *set, hr_char_set more);

/* These leave, or give, a tidy set. */
void hr_chars_tidy(hr_char_set *set);
void hr_chars_fold_case(hr_regex_job *job, hr_char_set *set);
hr_char_set hr_chars_except(hr_regex_job *job, hr_char_set set);
hr_char_set hr_chars_in_both(hr_regex_job *job, hr_char_set a, hr_char_set b);

/* Those with any of the HR_CHAR_* `flags`, or in a general category whose name starts with `category`, if given. */
hr_char_set hr_chars_with(hr_regex_job *job, uint32_t flags, const char *category);

/* The set must be tidy. */
bool hr_chars_have(hr_char_set set, uint32_t code);
