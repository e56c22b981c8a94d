/* Which fields of a scan's structs a query uses. */
#pragma once

#include "exec/query.h"

/* Sets `used_parts` of each Parquet scan that has a struct. Every node's `needed` is known. */
void hr_find_used_fields(hr_query *query);

bool hr_scans_structs(const hr_plan *plan);
