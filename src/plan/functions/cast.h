/* The two shapes of a cast. `value` and `condition` are dialect expressions, and may be NULL after a failure. */
#pragma once

#include "plan/expr.h"

const hr_expr *hr_cast_always(hr_builder *builder, const hr_expr *input, hr_type type, const char *value);

/* A row that does not meet `condition` fails a strict cast, and is otherwise null. */
const hr_expr *hr_cast_where(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode,
                             const char *condition, const char *value);

/* `type` holds every value of `input` as it is held now. */
const hr_expr *hr_cast_keeping_value(hr_builder *builder, const hr_expr *input, hr_type type);
