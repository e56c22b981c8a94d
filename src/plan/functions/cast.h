/* The two shapes of a cast. */
#pragma once

#include "plan/expr.h"

const hr_expr *hr_cast_always(hr_builder *builder, const hr_expr *input, hr_type type, hr_function function);

/* A row on which the operation fails makes a strict cast fail, and is otherwise null. */
const hr_expr *hr_cast_where(hr_builder *builder, const hr_expr *input, hr_type type, hr_cast_mode mode,
                             hr_function function);

/* `type` holds every value of `input` as it is held now. */
const hr_expr *hr_cast_keeping_value(hr_builder *builder, const hr_expr *input, hr_type type);
