/* The sink that writes a pipeline's rows out as chunks, in order. */
#pragma once

#include "exec/emit.h"

/* A source of `values`, one column each. It closes the pipeline when it ends or is closed. */
HR_MUST_CHECK hr_status hr_materialize(hr_pipeline *pipeline, hr_values values, hr_layout layout, hr_source **out,
                                       hr_error *err);

/* Ends `*pipeline` with a sink for the values that `slots` point at, and replaces both with a new pipeline that has no
 * steps and its loads of them. A slot may hold NULL. */
HR_MUST_CHECK hr_status hr_pipeline_cut(hr_pipeline **pipeline, hr_value **const *slots, size_t count, hr_error *err);
