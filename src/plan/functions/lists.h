/* The resolvers in list_map.c. */
#pragma once

#include "plan/functions/text.h"

const hr_expr *hr_resolve_list_item(const hr_call *call);
const hr_expr *hr_resolve_list_map(const hr_call *call);
