/* Group-by and unique where a key, or a value that is picked, is a list or a struct. */
#pragma once

#include "plan/plan.h"

bool hr_groups_nested_values(const hr_group_by *wanted);
const hr_plan *hr_group_nested_values(hr_builder *builder, const hr_plan *input, const hr_group_by *wanted,
                                      bool ordered);

/* The rows keep their order. */
const hr_plan *hr_unique_nested_values(hr_builder *builder, const hr_plan *input, const size_t *subset, size_t count,
                                       hr_keep keep);
