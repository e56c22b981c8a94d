/* Comparisons as dialect expressions. NULL on failure. */
#pragma once

#include "plan/functions/functions.h"

/* Whether argument `left` of a call equals argument `right`. Both have `type`. */
const char *hr_spell_equal(hr_builder *builder, hr_type type, size_t left, size_t right);
