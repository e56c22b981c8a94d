/* The data of an explode node. */
#pragma once

#include "headrace.h"

typedef struct {
    const hr_expr *const *lists;
    const hr_type *item_types;
    size_t count;
} hr_explosion;
