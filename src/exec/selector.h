/* Listing the rows of a pipeline's current chunk that pass its steps, so that a later kernel has no idle lanes. */
#pragma once

#include "exec/pipeline.h"
#include "kernels/operators/pipeline_abi.h"

typedef struct {
    hr_pipeline *pipeline;
    hr_generated kernel;
    hr_output flags;
} hr_selector;

/* The kernel refers to `selector`, which must stay where it is. */
HR_MUST_CHECK hr_status hr_selector_open(hr_selector *selector, hr_pipeline *pipeline, hr_error *err);

/* The rows are in order, and `scope` holds their list. */
hr_row_set hr_selector_list(hr_selector *selector, hr_scope *scope);
