/* The values that look a pipeline's rows up in a join's table. */
#pragma once

#include "exec/demand.h"
#include "exec/join/table.h"

/* The row id that represents `keys` in the table, or null. Unless `wants_row`, only its being null means anything. */
hr_value *hr_join_probe(hr_graph *graph, const hr_join_table *table, hr_value *const *keys, bool wants_row);

void hr_apply_key_filter(hr_pipeline *pipeline, const hr_early_filter *filter);
