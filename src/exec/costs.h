/* About how long a query would take on a GPU, and in an engine on the host's cores. It knows kinds of node, of call and
 * of source, and no query. docs/options.md gives the rates' origin. */
#pragma once

#include "exec/query.h"

/* For a query that has been studied, and has run nothing. Check its status afterwards. */
hr_costs hr_query_costs(hr_query *query);
