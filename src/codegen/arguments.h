/* The layout of a generated kernel's arguments, on which its text and its launches must agree. */
#pragma once

#include "codegen/draft.h"
#include "kernels/operators/pipeline_abi.h"

enum { HR_MAX_ARGUMENT_BYTES = 4000 };

static inline size_t hr_parameter_size(const hr_parameter *parameter) {
    if (parameter->kind == HR_PARAMETER_COLUMN) return sizeof(hr_device_column);
    return parameter->kind == HR_PARAMETER_TEXT ? sizeof(str) : parameter->size;
}

static inline size_t hr_arguments_size(const hr_generated *generated) {
    size_t size = sizeof(hr_launch_head);
    for (size_t i = 0; i < generated->parameters.count; i++) size += hr_parameter_size(generated->parameters.items[i]);
    return size;
}
