#pragma once

#include "exec/query.h"

/* The first `kept` of the input's columns, and the island's result for the others. NULL when memory runs out. */
hr_source *hr_island_open(hr_query *query, const hr_expr *call, hr_source *input, size_t kept,
                          const hr_column_facts *facts);
