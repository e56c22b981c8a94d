#pragma once

#include "codegen/draft.h"
#include "kernels/operators/pipeline_abi.h"

/* Launches the interpreter on an assembled kernel. `packed` is `size` bytes: the head, and then the parameters. */
void hr_launch_interpreter(hr_scope *scope, const hr_generated *generated, const hr_launch_head *packed, size_t size,
                           int64_t blocks);
