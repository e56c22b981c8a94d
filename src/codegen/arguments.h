/* The layout of a generated kernel's arguments, on which both tiers and its launches must agree. */
#pragma once

#include "codegen/draft.h"
#include "kernels/operators/pipeline_abi.h"

enum { HR_MAX_ARGUMENT_BYTES = 4000 };

static inline size_t hr_parameter_items(const hr_parameter *parameter) {
    return parameter->kind == HR_PARAMETER_COLUMNS ? parameter->size / sizeof(hr_column) : 1;
}

static inline size_t hr_parameter_size(const hr_parameter *parameter) {
    if (parameter->kind == HR_PARAMETER_COLUMNS || parameter->kind == HR_PARAMETER_CHILD)
        return hr_parameter_items(parameter) * sizeof(hr_device_column);
    return parameter->kind == HR_PARAMETER_TEXT ? sizeof(str) : parameter->size;
}

static inline u32 hr_operand_at(const hr_value *value, u32 place) {
    return (u32)hr_shape_of(value->type) | (value->facts.nullable ? HR_OPERAND_NULLABLE : 0) |
           place << HR_OPERAND_PLACE_SHIFT;
}

/* Whether a null in that argument makes the value null, without its operation. */
static inline bool hr_is_checked(const hr_value *value, size_t arg) {
    return value->function.nulls == HR_NULL_IF_ANY && value->args[arg]->facts.nullable;
}

static inline size_t hr_arguments_size(const hr_generated *generated) {
    size_t size = sizeof(hr_launch_head);
    for (size_t i = 0; i < generated->parameters.count; i++) size += hr_parameter_size(generated->parameters.items[i]);
    return size;
}
