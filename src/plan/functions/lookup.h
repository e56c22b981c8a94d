/* Functions of a value and a list of constants. */
#pragma once

#include "plan/functions/functions.h"

/* Text, or a number as a plain column holds it. `bytes` is NULL for a null. */
typedef struct {
    const void *bytes;
    size_t size;
} hr_member;

typedef struct {
    hr_type type;
    const hr_member *items;
    size_t count;
} hr_members;

/* "is_in", "index_in" or "choose". It copies the members. */
const hr_expr *hr_look_up(hr_builder *builder, const char *name, const hr_expr *input, const hr_members *members);
