/* What lane 0 may ask of the coordinator beside it. */
#pragma once

#include "cluster/cluster.h"

/* A node of the latest orders, by its id; NULL if they have none such. */
const hr_plan *hr_coordinator_node(const hr_coordinator *self, size_t id);
