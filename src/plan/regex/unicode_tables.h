/* What text functions and regular expressions know of Unicode, laid out as kernels/functions/unicode_abi.h says. */
#pragma once

#include "kernels/functions/unicode_abi.h"

#include <stddef.h>

typedef struct {
    const void *entries;
    size_t size; /* in bytes */
} hr_unicode_table;

/* Two letters for each general category. */
extern const char hr_unicode_category_names[];

/* Of u32 runs. */
extern const hr_unicode_table hr_unicode_properties;

/* Of hr_case_run. Folding leads round a cycle of the characters that differ only in case. */
extern const hr_unicode_table hr_unicode_upper, hr_unicode_lower, hr_unicode_title, hr_unicode_folding;

/* Of u32 runs. */
extern const hr_unicode_table hr_unicode_graphemes, hr_unicode_classes;

/* Of a character and one of those that it decomposes to, in order. The second has only those that differ from the
 * first. */
extern const hr_unicode_table hr_unicode_canonical, hr_unicode_compatible;

/* Of two characters and their composite, in order. */
extern const hr_unicode_table hr_unicode_compositions;
