/* Computing a function of a repetitive column once for each entry of its dictionary, and not for each row. */
#pragma once

#include "exec/pipeline.h"

/* Whether `condition` holds for the pipeline's row. NULL if it is not of that kind, and should be bound as usual.
 * Otherwise the caller's binder is no longer the latest. */
HR_MUST_CHECK hr_status hr_look_up_verdict(hr_pipeline *pipeline, const hr_expr *condition, hr_value **out,
                                           hr_error *err);

/* A binder that looks up the long functions of that kind among the `needed` expressions, and their parts. */
HR_MUST_CHECK hr_status hr_binder_with_lookups(hr_pipeline *pipeline, const hr_expr *const *exprs, const bool *needed,
                                               size_t count, hr_binder *out, hr_error *err);
