/* Choosing the order of inner joins. */
#pragma once

#include "exec/query.h"

/* Sets `reordered` on the top join of each tree that another order would make far cheaper. Every node has its estimate.
 */
void hr_order_joins(hr_query *query);
