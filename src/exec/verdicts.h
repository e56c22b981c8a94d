/* Testing a condition on a column of repeated text once for each entry of its dictionary, instead of once for each row.
 */
#pragma once

#include "exec/pipeline.h"

/* Whether `condition` holds for the pipeline's row. NULL if it is not of that kind, and should be bound as usual.
 * Otherwise the caller's binder is no longer the latest. */
HR_MUST_CHECK hr_status hr_look_up_verdict(hr_pipeline *pipeline, const hr_expr *condition, hr_value **out,
                                           hr_error *err);
