/* Splits dialect text into its top-level definitions. It reads only as much C as that takes. */
#pragma once

#include "backend/compile/names.h"
#include "base/error.h"

typedef struct {
    hr_name text;
    HR_LIST(hr_name) names; /* that it defines */
    const char *file;
    bool is_kernel;
} hr_definition;

typedef HR_LIST(hr_definition) hr_definitions;

/* Appends to `out`, which borrows `file` and `text`. False when memory runs out. */
bool hr_split_definitions(hr_arena *arena, const char *file, const char *text, hr_definitions *out);

/* Moves past a word, a number, quoted text, an arrow or one character. It is empty at the end of the text. */
hr_name hr_next_token(const char **cursor);

/* Moves `*at` past the next identifier before `end` that is not a member's name. False if there is none. */
bool hr_next_reference(const char **at, const char *end, hr_name *name);
