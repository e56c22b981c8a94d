/* The sink that runs a pipeline into an aggregation's tables. */
#pragma once

#include "exec/group/overflow.h"

/* It closes the pipeline, and every table but that of the groups. *overflow is NULL if that took every group. */
HR_MUST_CHECK hr_status hr_aggregation_fill(const hr_aggregation *aggregation, hr_pipeline *pipeline,
                                            hr_group_overflow **overflow, hr_error *err);
